/* jit-PID.dump: timed records of code that was loaded or moved, with its bytes and lines. */
#pragma once

#include "daemon/resolver/runtimes/jit/jit_table.h"

#define OLD_ELF_HEADER_BYTES 0x40

extern const struct jit_format jitdump_format;

bool jitdump_is_name(const char *path);

/* Also reads the records that the runtime has not flushed yet, which are those of its newest and hottest code; unless
 * that has been done since time_ns. */
void jitdump_read_pending(struct jit_table *table, struct process *process, uint64_t time_ns);

struct jitdump_lines {
	struct cursor table; /* the body of the record, after its count */
	uint64_t count;
	uint64_t code_address; /* where the code was loaded */
	const char *name;      /* of the code */
	bool is_swapped;
	int *bias; /* that the file's producer adds to addresses; -1 until a table has shown it */
};

/* Fills in a piece of code's lines, unless the table is unsound. */
void jitdump_lines_add(struct catalog *catalog, const struct jitdump_lines *lines, uint64_t code_size,
		       struct code *code);

/* Reads a number in the file's byte order. */
int jitdump_read(struct cursor *input, bool is_swapped, size_t width, uint64_t *ret);
