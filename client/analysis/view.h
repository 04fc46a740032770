/* A view: the options of a report. They say which samples to select, how much to list, and in what format. */
#pragma once

#include <fnmatch.h>

#include "common/bounds.h"
#include "isa/isa.h"

enum report_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_COLLAPSED,
	FORMAT_HTML,
	FORMAT_PPROF,
	FORMAT_MARKDOWN,
	FORMAT_TRACE
};

/* The parts of a text report, in the order in which it prints them. */
enum section {
	SECTION_REGIONS = 1 << 0,
	SECTION_TABLES = 1 << 1,
	SECTION_SOURCE = 1 << 2,
	SECTION_LOOPS = 1 << 3,
	SECTION_TREE = 1 << 4,
	SECTION_PROCESSES = 1 << 5,
};

/* The columns that text may take where there is no terminal to fit. */
#define PIPE_WIDTH 140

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
	unsigned sections; /* bits of enum section */
	size_t width;      /* the columns that text may take */
	double hot_threshold;
	uint64_t top, context_lines, merge_margin_bytes, too_big_lines;
	const char *method_pattern, *thread, *process, *container, *phase; /* NULL: no filter */
	uint64_t from_ns, to_ns, last_ns; /* the last takes the place of the first, unless it is 0 */
	enum syntax syntax;
	unsigned jumps; /* bits of enum jump_style */
	enum count_style counts;
	uint64_t operations;
	enum pprof_names pprof_names;
	word_vec source_roots; /* borrowed; empty for the current directory */
	bool with_source, has_colour, has_full_names;
};

#define VIEW_DEFAULTS \
	((struct view){ .sections = SECTION_REGIONS | SECTION_TABLES, \
			.width = PIPE_WIDTH, \
			.hot_threshold = 0.10, \
			.top = 20, \
			.context_lines = 10, \
			.merge_margin_bytes = DEFAULT_MERGE_MARGIN_BYTES, \
			.too_big_lines = 1000, \
			.to_ns = UINT64_MAX, \
			.jumps = JUMPS_INSIDE })

static inline bool view_selects_time(const struct view *view)
{
	return view->from_ns > 0 || view->to_ns < UINT64_MAX || view->last_ns > 0 || view->phase;
}

static inline bool view_selects_threads(const struct view *view)
{
	return view->thread || view->process || view->container;
}

/* Whether --method names a method: as a part of its name, or as a pattern for all of it. */
static inline bool view_asks_for_method(const struct view *view, const char *name)
{
	const char *pattern = view->method_pattern;
	return pattern && (strstr(name, pattern) || fnmatch(pattern, name, 0) == 0);
}
