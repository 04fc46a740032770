/* Where a reader of line information, such as elf/dwarf_lines.c, reports the source lines and inlining of some code.
 * The receiver interns what it is given and returns its own ids, which the reader only passes back; 0 means none.
 * Strings are valid during the call only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct debug_search;

/* The code to read lines for: one function, or a part of one. */
struct line_query {
	uint64_t vaddr;
	uint32_t size;
	uint32_t function; /* the id of the code's name */
	const char *name;  /* that name if it is a symbol's, which the outermost frames then have too; or NULL */
	const struct debug_search *search; /* finds the files of split DWARF; may be NULL */
	bool is_folded;                    /* the symbol of another function has the same address */
};

struct line_sink {
	void *context;
	/* `name` is demangled, or NULL for a function that has none. `signature` tells overloads apart if the name does
	 * not, and is otherwise "". */
	uint32_t (*intern_function)(void *context, const char *name, const char *signature);
	uint32_t (*intern_file)(void *context, const char *path);
	/* An inline frame is a line in a function. `caller` is the frame of the call that was inlined, or 0. */
	uint32_t (*intern_frame)(void *context, uint32_t function, uint32_t file, uint32_t line, uint32_t caller);
	/* From `offset` on, the code belongs to `frame`. Offsets arrive in rising order. */
	void (*add_line)(void *context, uint32_t offset, uint32_t frame);
};
