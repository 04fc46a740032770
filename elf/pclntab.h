/* Go's table of functions, .gopclntab. The Go runtime needs it for its own tracebacks, so stripping leaves it in place.
 * For each function it has the name and, for each pc, the line, the inlined calls and the size of the frame.
 *
 * The formats are those of Go 1.16, 1.18, and 1.20 and later. Go's src/runtime/symtab.go defines them, as pcHeader,
 * moduledata and inlinedCall, with _func in runtime2.go. Of the older format only names and frame sizes are read,
 * because nothing in it tells which of several layouts its inline trees have. */
#pragma once

#include "elf/line_sink.h"
#include "elf/symbols.h"

struct pclntab;

struct go_function {
	uint64_t entry, end;  /* vaddrs; the end includes padding */
	const char *name;     /* in the file's memory */
	bool writes_sp;       /* it sets the stack pointer in a way that the frame sizes do not follow */
	struct cursor record; /* the rest of its _func, for pclntab.c */
};

/* Returns NULL if the file has no table of a known format. `file` must outlive the result. */
struct pclntab *pclntab_open(const struct elf_file *file);
void pclntab_free(struct pclntab *table);

/* The functions below take a NULL table as an empty one. */

/* Adds a symbol for each function, which yields to any other symbol at the same address. */
void pclntab_add_symbols(const struct pclntab *table, struct symbols *symbols);

/* Finds the Go function that holds an address. Returns 0 or -ENOENT. */
int pclntab_find(const struct pclntab *table, uint64_t vaddr, struct go_function *ret);

/* The distance from the stack pointer up to the return address when a function is at `vaddr`, or -1 if not known. */
int32_t pclntab_frame_bytes(const struct pclntab *table, const struct go_function *function, uint64_t vaddr);

/* Whether a function builds a frame anywhere. If it does, it also sets the frame pointer. */
bool pclntab_has_frame(const struct pclntab *table, const struct go_function *function);

/* Reports the lines and inlined calls of some code. Returns false if that is not a Go function's. */
bool pclntab_read_lines(const struct pclntab *table, const struct line_query *query, const struct line_sink *sink);
