/* Own lines arranged as the source text has them. A line of text has one time, though several methods may share it: a
 * template's instances, or a function and its closures. Methods whose sampled lines overlap are one function here. */
#pragma once

#include "client/analysis/source/own_lines.h"

struct text_line {
	const struct source_place *place;
	uint32_t line;
	struct own_time time;
};

struct own_function {
	uint32_t method; /* that of its methods which has the line with the most total time */
	size_t method_count;
	size_t first_line, line_count; /* its slice of own_functions.lines */
	struct own_time time;
	bool is_asked_for; /* one of its methods matches --method */
	bool is_listed;    /* reports show its text */
};

struct own_functions {
	VEC(struct own_function) functions;    /* hottest first, by own_time_compare() */
	VEC(struct text_line) lines;           /* sorted by file and line */
	VEC(const struct text_line *) hottest; /* those with any `nearest` time, hottest first */
	size_t past_top;                       /* how many more functions a higher --top would list */
};

void own_functions_find(const struct summary *summary, const struct own_lines *lines, struct own_functions *ret);
void own_functions_clear(struct own_functions *functions);
