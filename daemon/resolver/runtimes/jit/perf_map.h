/* /tmp/perf-PID.map: a line "START SIZE NAME" for each piece of code. */
#pragma once

#include "common/cursor.h"

struct perf_map_line {
	uint64_t start, size;
	struct cursor name;
};

/* Returns 1 for an entry, 0 for a line with nothing in it or an entry of size 0, and -EBADMSG for anything else. */
int perf_map_parse_line(struct cursor line, struct perf_map_line *ret);
