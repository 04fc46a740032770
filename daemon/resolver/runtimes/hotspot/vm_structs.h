/* Reads vmStructs: the tables in which libjvm.so gives the offsets and sizes of its own C++ structures, for debuggers
 * such as the JDK's Serviceability Agent. Also reads the JVM's -XX flags, which those tables lead to.
 *
 * Follows runtime/vmStructs.hpp and runtime/vmStructs.cpp. The format of the tables is the same from JDK 8 to 25. */
#pragma once

#include "daemon/resolver/process/process.h"

/* A field of one of HotSpot's structures, or a static variable. Its width in bytes is 0 if this JVM has no such
 * field. */
struct vm_field {
	uint64_t place; /* a field's offset in its structure, or a static variable's address */
	uint8_t width;
	bool is_signed;
};

/* The variables of libjvm.so that are found by their ELF symbols. vm_symbols_find() has their names. */
enum vm_symbol {
	VM_STRUCTS,
	VM_STRUCT_STRIDE,
	VM_STRUCT_TYPE,
	VM_STRUCT_FIELD,
	VM_STRUCT_FIELD_TYPE,
	VM_STRUCT_IS_STATIC,
	VM_STRUCT_OFFSET,
	VM_STRUCT_ADDRESS,
	VM_TYPES,
	VM_TYPE_STRIDE,
	VM_TYPE_NAME,
	VM_TYPE_SIZE,
	VM_TYPE_IS_UNSIGNED,
	VM_INTS,
	VM_INT_STRIDE,
	VM_INT_NAME,
	VM_INT_VALUE,
	VM_LONGS,
	VM_LONG_STRIDE,
	VM_LONG_NAME,
	VM_LONG_VALUE,
	/* The rest are only in .symtab, so a stripped libjvm.so lacks them. */
	VM_STUB_LIST,
	VM_VTABLE_STUBS,
	VM_SWEEP_COUNT,
	VM_ENDED_SWEEPS,
	VM_GC_EPOCH,
	VM_HAS_REDEFINED,
	VM_REDEFINITION_COUNT,
	VM_SYMBOL_COUNT,
};

struct vm_structs;

/* Gives the address in the process of each enum vm_symbol, or 0 for a missing one. `bias` is libjvm's load bias. */
void vm_symbols_find(const struct elf_file *libjvm, uint64_t bias, uint64_t ret[VM_SYMBOL_COUNT]);

/* Never returns NULL: tables that cannot be read give an index in which every lookup fails. */
struct vm_structs *vm_structs_read(const struct process *process, const uint64_t symbols[VM_SYMBOL_COUNT]);
void vm_structs_free(struct vm_structs *tables);
DEFINE_CLEANUP(struct vm_structs *, vm_structs_free)

/* Looks up a field. Fields move and are renamed between releases, so `names` is a space-separated list of
 * "Type::field", and the first that exists wins. The static that points to the Klass of a well-known Java class X has a
 * long name around "::X_klass_knum" that varies by release; ask for it as "class::X". */
struct vm_field vm_structs_field(const struct vm_structs *tables, const char *names);

/* The size of the first type that exists among the space-separated `names`, or 0. */
uint64_t vm_structs_size(const struct vm_structs *tables, const char *names);

/* The value of the first constant that exists among the space-separated `names`, such as "Deoptimization::Reason_none",
 * or `fallback`. */
int64_t vm_structs_constant(const struct vm_structs *tables, const char *names, int64_t fallback);

/* The address of a -XX flag's value, or 0 if this JVM has no flag of that name. */
uint64_t vm_structs_flag_address(const struct vm_structs *tables, const char *name);

/* The value of a boolean -XX flag, or `fallback` if this JVM has no flag of that name. */
bool vm_structs_flag(const struct vm_structs *tables, const char *name, bool fallback);

/* Takes a field from a local copy of a structure. Returns 0 if the field is missing or lies outside the copy. */
uint64_t vm_field_get(struct vm_field field, struct cursor copy);

/* Reads a field of the structure at an address in the process; for a static variable, pass address 0. Returns 0 if the
 * field is missing or cannot be read. */
uint64_t vm_field_read(const struct process *process, struct vm_field field, uint64_t address);

static inline uint64_t vm_read_word(const struct process *process, uint64_t address)
{
	return vm_field_read(process, (struct vm_field){ 0, sizeof(uint64_t), false }, address);
}

/* Reads a C string, cut to the buffer. Returns false if it is empty or cannot be read. */
bool vm_read_text(const struct process *process, uint64_t address, char *buffer, size_t size);
