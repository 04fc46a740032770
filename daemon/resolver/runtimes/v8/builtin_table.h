/* The builtins of a file that holds V8: the routines that V8 generates when it is built, and embeds in its text as one
 * blob. They include the interpreter, which has a builtin called a handler for each bytecode.
 *
 * A stripped file has no symbols for them, but V8 keeps its own tables of their bounds and names, which are found by
 * their content. Follows src/snapshot/embedded/embedded-data.h and src/builtins/builtins.cc of V8. */
#pragma once

#include "elf/symbols.h"

#define BUILTIN_PREFIX "Builtins_"

/* What a builtin means to an unwinder. */
enum builtin_role {
	BUILTIN_ORDINARY,
	BUILTIN_HANDLER,     /* of a bytecode */
	BUILTIN_INTERPRETER, /* calls the handlers, in a frame that is the interpreted function's */
	BUILTIN_DEOPTIMIZER, /* takes its caller's frame apart */
};

struct builtin {
	uint64_t vaddr;
	const char *name; /* without BUILTIN_PREFIX, in the file's memory */
	uint32_t size;
	enum builtin_role role;
};

/* One allocation, for free(). */
struct builtin_table {
	struct vaddr_range blob;
	size_t count; /* 0 if none were found */
	struct builtin items[];
};

/* The result refers to the file and to those that the symbols came from. */
struct builtin_table *builtin_table_read(const struct elf_file *file, const struct symbols *symbols);

/* The builtin that holds a vaddr, or NULL. */
const struct builtin *builtin_table_find(const struct builtin_table *table, uint64_t vaddr);
