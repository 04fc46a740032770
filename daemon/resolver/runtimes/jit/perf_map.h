/* The perf map format: a text file /tmp/perf-PID.map with a line "START SIZE NAME" for each piece of code, with both
 * numbers in hexadecimal. The specification is tools/perf/Documentation/jit-interface.txt in Linux.
 *
 * The format has no versions, and no times, bytes or source lines. Some programs append to the file as they compile,
 * and others write all of it anew on request. A UTF-8 byte order mark and blanks around a line are accepted. A last
 * line without its newline is not read, since it may be unfinished. */
#pragma once

#include "daemon/resolver/runtimes/jit/jit_table.h"

extern const struct jit_format perf_map_format;

struct perf_map_line {
	uint64_t start, size;
	struct cursor name;
};

/* Returns 1 for an entry, 0 for a line with nothing in it or an entry of size 0, and -EBADMSG for anything else. */
int perf_map_parse_line(struct cursor line, struct perf_map_line *ret);
