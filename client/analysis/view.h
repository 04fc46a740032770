/* A view: the options of a report. They say which samples to select, how much to list, and in what format. */
#pragma once

#include "isa/isa.h"

enum report_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_COLLAPSED,
	FORMAT_HTML,
	FORMAT_PPROF,
	FORMAT_MARKDOWN
};
enum count_style {
	COUNTS_PERCENT,
	COUNTS_RAW,
	COUNTS_PER_OPERATION
};
enum jump_style {
	JUMPS_INSIDE = 1,
	JUMPS_LEAVING = 2
};
enum pprof_names {
	PPROF_NAMES_PERF,
	PPROF_NAMES_PYROSCOPE
};

typedef VEC(const char *) word_vec;

struct view {
	enum report_format format;
	double hot_threshold;
	uint64_t top, context_lines, merge_margin_bytes, too_big_lines;
	const char *method_pattern, *thread, *process; /* NULL: no filter */
	uint64_t from_ns, to_ns;
	enum syntax syntax;
	unsigned jumps; /* bits of enum jump_style */
	enum count_style counts;
	uint64_t operations;
	enum pprof_names pprof_names;
	word_vec source_roots; /* borrowed; empty for the current directory */
	bool with_source, has_colour;
};

#define VIEW_DEFAULTS \
	((struct view){ .hot_threshold = 0.10, \
			.top = 20, \
			.context_lines = 10, \
			.merge_margin_bytes = 32, \
			.too_big_lines = 1000, \
			.to_ns = UINT64_MAX, \
			.jumps = JUMPS_INSIDE })
