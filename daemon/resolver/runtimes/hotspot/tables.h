/* The tables in which libjvm describes its own structures. */
#pragma once

#include "daemon/resolver/process/process.h"

/* A field of a structure, or a static variable. Its width is 0 if this JVM has none of that name. */
struct vm_field {
	uint64_t place; /* the offset; for a static, the address */
	uint8_t width;
	bool is_signed;
};

/* What libjvm's symbol tables give, as addresses in the process; 0 for what is missing. */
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
	/* These are not exported, and so are gone from a stripped library. */
	VM_STUB_LIST,
	VM_VTABLE_STUBS,
	VM_SWEEPS,
	VM_GC_EPOCH,
	VM_SYMBOL_COUNT,
};

struct vm_tables;

void vm_symbols_find(const struct elf_file *libjvm, uint64_t bias, uint64_t ret[VM_SYMBOL_COUNT]);

struct vm_tables *vm_tables_read(const struct process *process, const uint64_t symbols[VM_SYMBOL_COUNT]);
void vm_tables_free(struct vm_tables *tables);
DEFINE_CLEANUP(struct vm_tables *, vm_tables_free)

/* `names` is one or more "Type::field", apart by spaces, of which the first that exists counts. A static whose name
 * has "::X_klass_knum" in it goes by "class::X". */
struct vm_field vm_tables_field(const struct vm_tables *tables, const char *names);

/* The same for the names of types; 0 if there is none. */
uint64_t vm_tables_size(const struct vm_tables *tables, const char *names);

/* Whether a boolean -XX flag is on. */
bool vm_tables_flag(struct vm_tables *tables, const char *name, bool fallback);

/* A field of a structure that has been copied, or 0 if it is missing or outside the copy. */
uint64_t vm_field_get(struct vm_field field, struct cursor copy);

/* A field of the structure at an address, or with address 0 a static; 0 if it cannot be read. */
uint64_t vm_field_read(const struct process *process, struct vm_field field, uint64_t address);

static inline uint64_t vm_read_word(const struct process *process, uint64_t address)
{
	return vm_field_read(process, (struct vm_field){ 0, sizeof(uint64_t), false }, address);
}

/* Reads a C string, cut to the buffer. Returns false if it is empty or cannot be read. */
bool vm_read_text(const struct process *process, uint64_t address, char *buffer, size_t size);
