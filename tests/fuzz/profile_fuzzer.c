/* The input is a saved profile; or else a byte that chooses the view, and a Profile before compression. */
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

#include "client/analysis/diff/diff.h"
#include "client/render/render.h"

enum command {
	REPORT,
	THREADS,
	DIFF
};

static const struct {
	enum command command;
	enum report_format format;
} renderers[] = {
	{ REPORT, FORMAT_TEXT },  { REPORT, FORMAT_JSON },   { REPORT, FORMAT_COLLAPSED }, { REPORT, FORMAT_HTML },
	{ REPORT, FORMAT_PPROF }, { THREADS, FORMAT_TEXT },  { THREADS, FORMAT_JSON },     { DIFF, FORMAT_TEXT },
	{ DIFF, FORMAT_JSON },    { DIFF, FORMAT_MARKDOWN }, { REPORT, FORMAT_TRACE },     { DIFF, FORMAT_HTML },
};

static struct view view_of(uint8_t choices)
{
	struct view view = VIEW_DEFAULTS;
	view.sections |= SECTION_SOURCE | SECTION_LOOPS | SECTION_TREE | SECTION_PROCESSES;
	view.syntax = choices & 2 ? SYNTAX_INTEL : SYNTAX_ATT;
	view.method_pattern = choices & 4 ? "*" : NULL;
	view.thread = choices & 8 ? "*a*" : NULL;
	view.from_ns = choices & 16 ? 150 * NS_PER_MS : 0;
	view.jumps = choices & 32 ? JUMPS_INSIDE | JUMPS_LEAVING : JUMPS_INSIDE;
	view.counts = (choices >> 6) % 3;
	view.operations = view.counts == COUNTS_PER_OPERATION ? 1000 : 0;
	return view;
}

static void print_diff(const struct profile *profile, const struct view *view, FILE *out)
{
	struct view start = *view;
	start.to_ns = view->from_ns + 200 * NS_PER_MS;
	_cleanup_(analysis_freep) struct analysis *before = analysis_new(profile, &start),
						  *after = analysis_new(profile, view);
	if (summary_samples(before->summary) == 0 || summary_samples(after->summary) == 0) {
		fputs("{}", out);
		return;
	}
	_cleanup_(diff_clear) struct diff diff;
	diff_make(before, after, &diff);
	diff_report_print(&diff, out);
}

static void check(const struct profile *profile, enum command command, const struct view *view)
{
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (command == REPORT)
		render(profile, view, out);
	else if (command == THREADS)
		threads_report_print(profile, view, out);
	else
		print_diff(profile, view, out);
	fclose(out);

	assert(view->format == FORMAT_PPROF || !memchr(text, '\033', size));
	bool is_json = view->format == FORMAT_JSON || view->format == FORMAT_TRACE;
	json_t *parsed = is_json ? json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
	assert(parsed || !is_json);
	json_decref(parsed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size);
	struct failure failure;
	uint8_t choices = 0;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (profile_parse(input, &profile, &failure) < 0 && cursor_read(&input, &choices) == 0)
		profile = replay_open(input, 1 + (choices & 1));
	struct view view = view_of(choices);
	for (size_t i = 0; profile && i < ARRAY_SIZE(renderers); i++) {
		view.format = renderers[i].format;
		check(profile, renderers[i].command, &view);
	}
	return 0;
}
