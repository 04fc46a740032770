/* Decodes one unit's line table, as section 6.2 of DWARF 5 defines it, for versions 2 to 5.
 *
 * A table is a list of sequences, each for one run of code. Sequences overlap where a linker has folded identical
 * functions or discarded unused ones. libdw sorts all rows into one list, in which those of different functions can no
 * longer be told apart, so it is not used here. */
#pragma once

#include "elf/lines/dwarf_sections.h"

/* From `vaddr` on, the code belongs to this line. */
struct line_row {
	uint64_t vaddr;
	uint32_t file, line;
};

struct line_sequence {
	uint64_t start, end;
	uint64_t reach;            /* the highest end of this sequence and those before it */
	size_t first_row, end_row; /* its rows, whose addresses do not decrease */
};

struct line_file {
	const char *name;
	uint64_t directory;
};

struct line_table {
	const char *unit_directory;
	VEC(struct line_file) directories, files;
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences; /* by their start */
};

/* Reads the table at an offset of .debug_line. `unit_directory` is DW_AT_comp_dir, or NULL; it and the sections must
 * outlive the table. Returns 0 or -EBADMSG. */
int line_table_read(const struct cursor sections[DEBUG_SECTION_COUNT], uint64_t offset, const char *unit_directory,
		    struct line_table *ret);
void line_table_clear(struct line_table *table);

/* The path of a file, for the caller to free, or NULL if there is no such file. */
char *line_table_path(const struct line_table *table, uint64_t file);

/* Goes through the sequences that cover a vaddr. `previous` is NULL for the first, and NULL follows the last. */
const struct line_sequence *line_table_next_covering(const struct line_table *table, uint64_t vaddr,
						     const struct line_sequence *previous);

/* The row that applies to a vaddr which the sequence covers. */
const struct line_row *line_table_row(const struct line_table *table, const struct line_sequence *sequence,
				      uint64_t vaddr);
