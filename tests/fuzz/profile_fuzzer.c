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

/* Narrows a view to one of the profile's own phases and containers, or to its end. */
static void select_a_part(const struct profile *profile, uint8_t choices, struct view *view)
{
	if (profile_time_has_phases(&profile->time) && choices & 1)
		view->phase =
			profile_phase_name(profile, 1 + (uint32_t)(choices % (profile->time.phase_names.count - 1)));
	if (profile->containers.count > 0 && choices & 2)
		view->container = profile_container(profile, 0)->name;
	if (profile_time_lacks_start(&profile->time) && choices & 128)
		view->last_ns = 250 * NS_PER_MS;
	free(time_selection_check(profile, &(struct view){ .phase = "[a-m]*" }));
}

/* Of each side of a diff. With so many, one can be found to be disturbed. */
#define MAX_RUNS 5

/* What the runs of a diff are made of: before is the profile, and after is a copy with other instructions. */
struct runs {
	const struct profile *sides[2];
	uint8_t choices;
};

/* Whether there is a cost, and where it comes from, depends on these. */
static struct run_facts facts_of(uint8_t choices, unsigned number)
{
	uint64_t time_ns = choices & 2 ? 0 : (number + 1) * NS_PER_MS;
	return (struct run_facts){ time_ns, time_ns, choices & 32 ? 1000 + number : 0, choices & 16 };
}

static void print_diff(const struct runs *runs, const struct view *view, FILE *out)
{
	struct view start = *view;
	start.to_ns = view->from_ns + 200 * NS_PER_MS;
	struct diff diff = { .is_interleaved = runs->choices & 8, .has_gate = true, .allowed = 0.05 };
	struct analysis *analyses[2 * MAX_RUNS] = { 0 };
	unsigned count = runs->choices & 64 ? 2 : 2 * MAX_RUNS;
	for (unsigned i = 0; i < count; i++) {
		struct failure failure;
		analyses[i] = analysis_new(runs->sides[i % 2], i == 0 && runs->choices & 128 ? &start : view);
		diff_add_run(&diff, i % 2, "run", analyses[i], facts_of(runs->choices, i), &failure);
	}
	if (diff.runs[0].count > 0 && diff.runs[1].count > 0) {
		diff_finish(&diff);
		diff_report_print(&diff, out);
	} else {
		fputs("{}", out);
	}
	diff_clear(&diff);
	for (unsigned i = 0; i < count; i++)
		analysis_free(analyses[i]);
}

static void check(const struct runs *runs, enum command command, const struct view *view)
{
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (command == REPORT)
		render(runs->sides[0], view, out);
	else if (command == THREADS)
		threads_report_print(runs->sides[0], view, out);
	else
		print_diff(runs, view, out);
	fclose(out);

	assert(view->format == FORMAT_PPROF || !memchr(text, '\033', size));
	bool is_json = view->format == FORMAT_JSON || view->format == FORMAT_TRACE;
	json_t *parsed = is_json ? json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
	assert(parsed || !is_json);
	json_decref(parsed);
}

/* A bare Profile is taken for a whole run of a command with --count, so that a diff has a cost. */
static struct profile *open_profile(struct cursor input, uint8_t *choices)
{
	struct failure failure;
	struct profile *profile = NULL;
	if (profile_parse(input, &profile, &failure) == 0 || cursor_read(&input, choices) < 0)
		return profile;
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	char *events[] = { *choices & 4 ? "cycles" : "cpu-clock", "wall" }, *counted[] = { "task-clock", "cycles" };
	trial.events = events;
	trial.n_events = 1 + (*choices & 1);
	trial.counted_events = counted;
	trial.n_counted_events = ARRAY_SIZE(counted);
	trial.from_exec = true;
	trial.is_whole_machine = *choices & 32;
	trial.end = HOTASM__END__EXITED;
	return replay_open_trial(&trial, input);
}

static void change_instructions(struct profile *profile)
{
	vec_foreach(code, &profile->codes) {
		uint8_t *bytes = (uint8_t *)code->bytes.at;
		size_t size = code->bytes.left;
		if (size > 0)
			memmove(bytes + size / 4, bytes + size / 2, size / 4);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t choices = 0;
	_cleanup_(profile_freep) struct profile *profile = open_profile(cursor_of(data, size), &choices);
	if (!profile)
		return 0;
	_cleanup_(profile_freep) struct profile *changed = open_profile(cursor_of(data, size), &choices);
	change_instructions(changed);
	struct view view = view_of(choices);
	select_a_part(profile, choices, &view);
	for (size_t i = 0; i < ARRAY_SIZE(renderers); i++) {
		view.format = renderers[i].format;
		check(&(struct runs){ { profile, changed }, choices }, renderers[i].command, &view);
	}
	return 0;
}
