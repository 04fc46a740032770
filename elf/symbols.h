/* The symbol table of one ELF file: its functions and variables, from .symtab and .dynsym, sorted by address. Symbols
 * can nest, and several names (aliases) can share an address; a lookup picks the name that a programmer would know. */
#pragma once

#include "elf/elf_file.h"

/* A program's thread-local variables have no vaddr, but lie at fixed offsets from the thread pointer. The table has
 * them at those offsets from this number, which no address equals and no constant is likely to. */
#define THREAD_POINTER_VADDR UINT64_C(0xa7c5e19b00000000)

struct symbol {
	uint64_t start;
	const char *name; /* mangled, in the file's memory */
	uint32_t size;    /* 0 if the file states none; function_bounds.c then finds the end */
	uint8_t rank;     /* among aliases the lowest wins: global before local, and typed before untyped */
	enum __attribute__((packed)) {
		SYMBOL_CODE,
		SYMBOL_IFUNC,
		SYMBOL_PLT_STUB,
		SYMBOL_DATA,
		SYMBOL_GOT_SLOT
	} kind;
	bool is_verbatim; /* a name from Go, in which ".cold" or "@" is no addition of the toolchain */
};

struct symbols {
	VEC(struct symbol) all;
	bool has_locals;          /* there was a .symtab */
	bool has_local_functions; /* some are in it, which "strip --discard-all" would have removed */
	bool is_damaged;          /* a symbol table or the section headers could not be read */
};

/* Adds the symbols of `from`, which is `file` or holds its debug information, and must outlive the table. */
void symbols_add_file(struct symbols *symbols, const struct elf_file *file, const struct elf_file *from);

/* Sorts the table, which lookups need. Call it after the last symbols_add_file(). */
void symbols_sort(struct symbols *symbols);

/* Moves the symbols of `more` into `symbols`. Both must be sorted, and the result is sorted too. */
void symbols_merge(struct symbols *symbols, struct symbols *more);

/* The innermost symbol whose size covers an address, or else one without a size that starts there, or NULL. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t vaddr);

/* The name of another function with the same code, as a linker makes by folding identical ones, for the caller to free;
 * or NULL. */
char *symbols_folded_name(const struct symbols *symbols, const struct symbol *symbol);

/* The source file to which a static function is local. All zeroes stands for any other function. */
struct symbol_scope {
	const char *source_file;
	size_t index; /* tells apart source files of one name */
};

/* Searches the symbol table of `from`, in linear time. */
struct symbol_scope symbol_find_scope(const struct symbol *symbol, const struct elf_file *from);

/* Narrows [*start, *end) to the gap between symbols that holds an address. */
void symbols_narrow_to_gap(const struct symbols *symbols, uint64_t vaddr, uint64_t *start, uint64_t *end);

/* The demangled name, with "@plt" or "@got" added for an import. The caller frees it. */
char *symbol_display_name(const struct symbol *symbol);

/* Sets vaddrs[i] for each variable names[i] that the file defines, in one pass over its symbols. */
void symbols_find_by_name(const struct elf_file *file, const char *const *names, size_t count, uint64_t *vaddrs);
