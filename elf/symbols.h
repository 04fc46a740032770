/* The functions and data of one ELF file, by address. */
#pragma once

#include "elf/elf_file.h"

struct symbol {
	uint64_t start;
	const char *name; /* mangled, in the file's memory */
	uint32_t size;
	uint8_t rank; /* among those that start together, the lowest is the name that people know */
	enum __attribute__((packed)) {
		SYMBOL_CODE,
		SYMBOL_RESOLVER,
		SYMBOL_PLT_STUB,
		SYMBOL_DATA,
		SYMBOL_GOT_SLOT
	} kind;
};

struct symbols {
	VEC(struct symbol) all;
	bool has_locals; /* there was a .symtab */
	bool is_damaged;
};

/* Adds the symbols of `from`, which is `file` or holds its debug information, and must outlive the table. */
void symbols_add_file(struct symbols *symbols, const struct elf_file *file, const struct elf_file *from);

/* Call it after adding, and before finding. */
void symbols_sort(struct symbols *symbols);

/* Adds the symbols of one sorted table to another, and empties it. */
void symbols_merge(struct symbols *symbols, struct symbols *more);

/* The innermost symbol whose size covers an address, or NULL. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t vaddr);

/* Narrows [*start, *end) to the gap between symbols that holds an address. */
void symbols_narrow_to_gap(const struct symbols *symbols, uint64_t vaddr, uint64_t *start, uint64_t *end);

/* The name for people. The caller frees it. */
char *symbol_display_name(const struct symbol *symbol);

/* Looks through a file's tables for several variables at once, whose names have three bytes or more, and sets the
 * address of each that it finds. */
void symbols_find_by_name(const struct elf_file *file, const char *const *names, size_t count, uint64_t *vaddrs);
