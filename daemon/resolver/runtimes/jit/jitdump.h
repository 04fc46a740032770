/* The jitdump format: a binary file jit-PID.dump with a timestamped record for each piece of code that was loaded or
 * moved, with its name, bytes and source lines. The specification is tools/perf/Documentation/jitdump-specification.txt
 * in Linux, and the names of records and fields here follow it.
 *
 * Both byte orders are read, and the header's version is ignored. JIT_CODE_UNWINDING_INFO and JIT_CODE_CLOSE are
 * skipped. Only CLOCK_MONOTONIC timestamps are used; with others, such as the CPU's cycle counter, records count from
 * when they appear in the file. jitdump_lines.c works around the quirks of some producers' line tables. */
#pragma once

#include "daemon/resolver/runtimes/jit/jit_table.h"

/* Old versions of "perf inject" put code at this offset in the ELF files that they made, so some producers add it to
 * the addresses in their line tables. */
#define OLD_ELF_HEADER_BYTES 0x40

extern const struct jit_format jitdump_format;

bool jitdump_is_name(const char *path);

/* Reads the records that are still in the JIT compiler's stdio buffer, which are those of its newest and often hottest
 * code. Does nothing if that has been done since time_ns. */
void jitdump_read_pending(struct jit_table *table, struct process *process, uint64_t time_ns);

/* A JIT_CODE_DEBUG_INFO record: the line table of one piece of code. */
struct jitdump_lines {
	struct cursor table; /* the body of the record, after its count */
	uint64_t count;
	uint64_t code_address; /* where the code was loaded */
	const char *name;      /* of the code */
	bool is_swapped;
	int *bias; /* what the producer adds to line addresses; -1 until a table has shown it */
};

/* Fills in a code's line table, unless the record is malformed. */
void jitdump_lines_add(struct catalog *catalog, const struct jitdump_lines *lines, uint64_t code_size,
		       struct code *code);

/* Reads an unsigned number of `width` bytes in the file's byte order. */
int jitdump_read(struct cursor *input, bool is_swapped, size_t width, uint64_t *ret);
