/* Reports and diffs of a made-up trial with phases, a pause and containers, whole and as a flight recorder keeps it. */
#include "tests/unit/test.h"

#include <jansson.h>

#include "client/analysis/jobs.h"
#include "client/render/render.h"
#include "tests/unit/replay.h"

#define ORIGIN_UNIX_NS (1000000 * NS_PER_S)
#define KEPT_FROM_MS 60030
#define ID "3f2a9c01b7de0123456789abcdef0123456789abcdef0123456789abcdef0123"

enum {
	LOAD = 1,
	QUERY,
	IDLE,
	SERVER,
	HELPER,
	UNIT,
	DOCKER,
	BELOW_DOCKER
};

static const char strings[] =
	"\0load\0query\0idle\0server\0helper\0/system.slice/db.service\0/docker/" ID "\0/docker/" ID "/sub";

/* Each phase runs the method of its name, in the thread with that index, and is sampled every millisecond. A pause of
 * 5 s comes before the third. */
static const struct {
	uint32_t label, method, thread;
	uint64_t start_ms, end_ms, paused_ms;
} made_epochs[] = {
	{ 0, IDLE, 0, 0, 50, 0 },
	{ LOAD, LOAD, 0, 50, 250, 0 },
	{ QUERY, QUERY, 1, 250, 650, 5000 },
	{ LOAD, LOAD, 2, 650, 1000, 5000 },
};

/* The second process lives from 0.2 s to 0.7 s, the third from then on, and the last only during the pause. */
static const struct {
	uint32_t name, cgroup;
	uint64_t start_ms, end_ms;
} made_processes[] = {
	{ SERVER, UNIT, 0, 1000 },
	{ HELPER, DOCKER, 200, 700 },
	{ HELPER, BELOW_DOCKER, 700, 1000 },
	{ IDLE, UNIT, 250, 250 },
};

#define point_at(message, name, values, count) ((message)->n_##name = (count), (message)->name = (values))

struct maker {
	Hotasm__Profile message;
	Hotasm__Epoch epochs[4], *epoch_list[4];
	Hotasm__Process processes[4], *process_list[4];
	Hotasm__Thread threads[4], *thread_list[4];
	Hotasm__Code codes[4], *code_list[4];
	uint32_t buckets[32], thread_ids[32], stacks[32], epoch_ids[32], zeroes[32];
	uint64_t samples[32], weights[32];
};

static void add_epochs(struct maker *maker, uint64_t from_ms)
{
	size_t rows = 0;
	for (uint32_t i = 0; i < ARRAY_SIZE(made_epochs); i++) {
		uint64_t start_ms = from_ms + made_epochs[i].start_ms, end_ms = from_ms + made_epochs[i].end_ms;
		Hotasm__Epoch *epoch = maker->epoch_list[i] = &maker->epochs[i];
		hotasm__epoch__init(epoch);
		epoch->label = made_epochs[i].label;
		epoch->paused_ns = made_epochs[i].paused_ms * NS_PER_MS;
		epoch->start_ns = start_ms * NS_PER_MS + epoch->paused_ns;
		epoch->end_ns = end_ms * NS_PER_MS + epoch->paused_ns;
		for (uint64_t bucket = start_ms / 100; bucket * 100 < end_ms; bucket++, rows++) {
			maker->buckets[rows] = (uint32_t)(bucket - from_ms / 100);
			maker->thread_ids[rows] = made_epochs[i].thread;
			maker->stacks[rows] = made_epochs[i].method;
			maker->epoch_ids[rows] = i;
			maker->samples[rows] = MIN(end_ms, bucket * 100 + 100) - MAX(start_ms, bucket * 100);
			maker->weights[rows] = maker->samples[rows] * NS_PER_MS;
		}
	}
	Hotasm__Profile *message = &maker->message;
	point_at(message, epochs, maker->epoch_list, ARRAY_SIZE(made_epochs));
	point_at(message, count_buckets, maker->buckets, rows);
	point_at(message, count_threads, maker->thread_ids, rows);
	point_at(message, count_events, maker->zeroes, rows);
	point_at(message, count_stacks, maker->stacks, rows);
	point_at(message, count_epochs, maker->epoch_ids, rows);
	point_at(message, count_samples, maker->samples, rows);
	point_at(message, count_weights, maker->weights, rows);
}

static void add_processes(struct maker *maker, uint64_t from_ms)
{
	for (uint32_t i = 0; i < ARRAY_SIZE(made_processes); i++) {
		Hotasm__Process *process = maker->process_list[i] = &maker->processes[i];
		hotasm__process__init(process);
		process->pid = process->id = i + 1;
		process->parent_id = i > 0;
		process->name = made_processes[i].name;
		process->cgroup = made_processes[i].cgroup;
		process->start_ns = i > 0 ? (from_ms + made_processes[i].start_ms) * NS_PER_MS : 0;
		process->end_ns = (from_ms + made_processes[i].end_ms) * NS_PER_MS;
		process->has_ended = true;
		Hotasm__Thread *thread = maker->thread_list[i] = &maker->threads[i];
		hotasm__thread__init(thread);
		thread->process = i;
		thread->name = process->name;
		thread->cpu_ns = 250 * NS_PER_MS;
		thread->has_allocated_bytes = true;
		thread->allocated_bytes = 4000000;
	}
	point_at(&maker->message, processes, maker->process_list, ARRAY_SIZE(made_processes));
	point_at(&maker->message, threads, maker->thread_list, ARRAY_SIZE(made_processes));
}

/* A method, its code, its location and its stack all have the number of its name. */
static void add_codes(struct maker *maker)
{
	static uint32_t numbers[] = { 0, LOAD, QUERY, IDLE };
	for (uint32_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		hotasm__code__init(maker->code_list[i] = &maker->codes[i]);
		maker->codes[i].method = i;
	}
	Hotasm__Profile *message = &maker->message;
	point_at(message, codes, maker->code_list, 4);
	point_at(message, method_names, numbers, 4);
	point_at(message, method_signatures, maker->zeroes, 4);
	point_at(message, frame_methods, maker->zeroes, 1);
	point_at(message, frame_files, maker->zeroes, 1);
	point_at(message, frame_lines, maker->zeroes, 1);
	point_at(message, frame_bytecodes, (int32_t *)maker->zeroes, 1);
	point_at(message, frame_parents, maker->zeroes, 1);
	point_at(message, location_codes, numbers, 4);
	point_at(message, location_offsets, maker->zeroes, 4);
	point_at(message, location_frames, maker->zeroes, 4);
	point_at(message, stack_locations, numbers, 4);
	point_at(message, stack_parents, maker->zeroes, 4);
}

/* The profile holds 1 s of running time, from from_ms on. */
static struct profile *make_profile(uint64_t from_ms, bool is_whole_machine)
{
	struct maker maker = { HOTASM__PROFILE__INIT };
	Hotasm__Profile *message = &maker.message;
	message->strings = (ProtobufCBinaryData){ sizeof(strings), (uint8_t *)strings };
	message->elapsed_ns = NS_PER_S;
	message->bucket_ns = 100 * NS_PER_MS;
	message->origin_unix_ns = ORIGIN_UNIX_NS;
	Hotasm__Event event = HOTASM__EVENT__INIT, *events = &event;
	Hotasm__Warning caveat = HOTASM__WARNING__INIT, *caveats = &caveat;
	Hotasm__Counter counter = HOTASM__COUNTER__INIT, *counters = &counter;
	event.is_time = counter.is_time = true;
	counter.count = NS_PER_S;
	point_at(message, events, &events, 1);
	point_at(message, caveats, &caveats, 1);
	point_at(message, counters, &counters, 1);
	add_epochs(&maker, from_ms);
	add_processes(&maker, from_ms);
	add_codes(&maker);

	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	char *sampled = "cpu-clock", *counted = "task-clock";
	point_at(&trial, events, &sampled, 1);
	point_at(&trial, counted_events, &counted, 1);
	trial.command = is_whole_machine ? "all processes" : "server";
	trial.is_whole_machine = is_whole_machine;
	trial.from_exec = !is_whole_machine;
	trial.end = HOTASM__END__EXITED;
	trial.paused_ns = 5 * NS_PER_S;
	uint8_t packed[4096];
	struct profile *profile = replay_open_trial(&trial, cursor_of(packed, hotasm__profile__pack(message, packed)));
	assert_non_null(profile);
	return profile;
}

static char *report(const struct profile *profile, struct view view, enum report_format format)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	view.format = format;
	render(profile, &view, out);
	fclose(out);
	return text;
}

/* Compares some fields of an object, or of each in a list, with their values joined by spaces. */
static void assert_fields(const char *json, const char *key, const char *fields, const char *expected)
{
	json_t *root = json_loads(json, 0, NULL), *value = json_object_get(root, key);
	assert_non_null(value);
	char found[512] = "";
	for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : 1); i++) {
		json_t *object = json_is_array(value) ? json_array_get(value, i) : value;
		_cleanup_free_ char *names = xstrdup(fields);
		for (char *rest = names; rest;) {
			json_t *field = json_object_get(object, strsep(&rest, " "));
			_cleanup_free_ char *text = json_dumps(field, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
			snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s%s", found[0] ? " " : "",
				 json_string_value(field) ?: text ?: "-");
		}
	}
	json_decref(root);
	assert_string_equal(found, expected);
}

static struct view view_of_phase(const char *phase)
{
	struct view view = VIEW_DEFAULTS;
	view.phase = phase;
	return view;
}

TEST(a_report_lists_the_phases_and_leaves_out_the_pause)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, false);
	_cleanup_free_ char *json = report(profile, VIEW_DEFAULTS, FORMAT_JSON);
	assert_fields(json, "phases", "name seconds samples", "load 0.55 [550] query 0.4 [400]");
	assert_fields(json, "trial", "seconds paused_seconds from_unix_ms to_unix_ms", "1.0 5.0 1000000000 1000006000");
	assert_fields(json, "ratios", "name value", "cpus_used 1.0");
	assert_fields(json, "containers", "name", "");
	_cleanup_free_ char *text = report(profile, VIEW_DEFAULTS, FORMAT_TEXT);
	assert_contains(text, "was paused for 5.000 s");
	assert_contains(
		text,
		"  55.00%   0.550 s  load\n  40.00%   0.400 s  query\n   5.00%            <before the first mark>");
}

TEST(a_phase_is_exact_although_it_shares_buckets_with_others)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, false);
	_cleanup_free_ char *stacks = report(profile, view_of_phase("load"), FORMAT_COLLAPSED);
	assert_string_equal(stacks, "load 550\n");
	_cleanup_free_ char *json = report(profile, view_of_phase("q*"), FORMAT_JSON);
	assert_fields(json, "methods", "method samples", "query [400]");
	assert_fields(json, "trial", "seconds from_unix_ms to_unix_ms", "0.4 1000005250 1000005650");

	struct view late = view_of_phase("load");
	late.from_ns = 200 * NS_PER_MS;
	_cleanup_free_ char *part = report(profile, late, FORMAT_JSON);
	assert_fields(part, "phases", "name seconds samples", "load 0.4 [400]");
}

TEST(a_phase_has_no_figures_that_are_kept_only_for_the_whole)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, false);
	_cleanup_free_ char *whole = report(profile, VIEW_DEFAULTS, FORMAT_TEXT);
	_cleanup_free_ char *text = report(profile, view_of_phase("query"), FORMAT_TEXT);
	const char *const figures[] = { "ns of CPU", "[Counters]", "Allocated Bytes" };
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		assert_contains(whole, figures[i]);
		assert_null(strstr(text, figures[i]));
	}
	assert_contains(text, "not kept by phase");
	_cleanup_free_ char *json = report(profile, view_of_phase("query"), FORMAT_JSON);
	assert_fields(json, "threads", "cpu_ns allocated", "null -");
	assert_fields(json, "counters", "name", "");
}

TEST(an_unknown_phase_is_refused_with_those_that_there_are)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, false);
	struct view known = view_of_phase("query"), unknown = view_of_phase("que\033");
	assert_null(time_selection_check(profile, &known));
	_cleanup_free_ char *fault = time_selection_check(profile, &unknown);
	assert_string_equal(fault, "has no phase \"que\\x1b\". Its phases are \"load\", \"query\".");
}

TEST(jobs_and_the_trace_have_only_the_time_of_a_phase)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, false);
	struct view view = view_of_phase("load");
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	_cleanup_(jobs_clear) struct jobs jobs;
	jobs_find(analysis->summary, &jobs);
	assert_int_equal(jobs.earliest.count, 3);
	assert_int_equal(jobs.all.items[1].ran_ns, 100 * NS_PER_MS);
	assert_int_equal(jobs.alone_ns, 550 * NS_PER_MS);

	_cleanup_free_ char *trace = report(profile, VIEW_DEFAULTS, FORMAT_TRACE);
	assert_contains(trace, "\"load\",\"cat\":\"phase\",\"ph\":\"X\",\"ts\":650000,\"dur\":350000,");
	assert_contains(trace, "\"cat\":\"pause\",\"ph\":\"i\",\"s\":\"p\",\"ts\":250000,");
	assert_null(strstr(trace, "idle"));
	_cleanup_free_ char *part = report(profile, view_of_phase("query"), FORMAT_TRACE);
	assert_contains(part, "\"query\",\"cat\":\"phase\",\"ph\":\"X\",\"ts\":250000,\"dur\":400000,");
	assert_null(strstr(part, "load"));
}

TEST(a_flight_recorder_s_times_are_those_of_its_trial)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(KEPT_FROM_MS, false);
	struct view view = VIEW_DEFAULTS;
	_cleanup_free_ char *text = report(profile, view, FORMAT_TEXT), *json = report(profile, view, FORMAT_JSON);
	assert_contains(text, "the last 1.000 s of the trial, from 60.030 s to 61.030 s");
	assert_fields(json, "events", "samples", "1000");
	assert_fields(json, "warnings", "code", "");
	assert_fields(json, "processes", "start_ns", "60230000000 60730000000 60030000000 60280000000");

	view.last_ns = 300 * NS_PER_MS;
	_cleanup_free_ char *last = report(profile, view, FORMAT_JSON);
	assert_fields(last, "trial", "seconds skipped_seconds dropped_seconds", "0.33 60.7 60.03");
	view.last_ns = 1;
	_cleanup_free_ char *least = report(profile, view, FORMAT_JSON);
	assert_fields(least, "events", "samples", "30");

	view.last_ns = 0;
	view.to_ns = 10 * NS_PER_S;
	_cleanup_free_ char *gone = report(profile, view, FORMAT_TEXT);
	assert_contains(gone, "(0 events)");
	assert_contains(gone, "only the time from 60.030 s to 61.030 s");
}

TEST(any_selection_has_as_many_samples_as_milliseconds)
{
	static const char *const phases[] = { NULL, "load", "query", "*" };
	for (int round = 0; round < 200; round++) {
		uint64_t from_ms = test_random(2) * test_random(100000);
		_cleanup_(profile_freep) struct profile *profile = make_profile(from_ms, false);
		struct view view = view_of_phase(phases[test_random(ARRAY_SIZE(phases))]);
		if (test_random(3) == 0) {
			view.last_ns = test_random(1200 * NS_PER_MS);
		} else {
			view.from_ns = (MAX(from_ms, 200) - 200 + test_random(1400)) * NS_PER_MS;
			view.to_ns = test_random(2) ? UINT64_MAX : view.from_ns + test_random(NS_PER_S);
		}
		_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
		assert_int_equal(summary_samples(analysis->summary) * NS_PER_MS, analysis->summary->time.duration_ns);
	}
}

/* The facts are those of a command that was timed with its pause. */
static void diff_phases(const struct analysis *before, const struct analysis *after, struct run_facts facts,
			struct diff *ret)
{
	struct failure failure;
	facts.wall_ns = facts.cpu_ns = 6 * NS_PER_S;
	*ret = (struct diff){ 0 };
	assert_int_equal(diff_add_run(ret, 0, "a", before, facts, &failure), 0);
	assert_int_equal(diff_add_run(ret, 1, "b", after, facts, &failure), 0);
	diff_finish(ret);
}

TEST(the_cost_of_a_phase_is_of_its_own_time_alone)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, false);
	struct view views[] = { VIEW_DEFAULTS, view_of_phase("load"), view_of_phase("query") };
	_cleanup_(analysis_freep) struct analysis *all = analysis_new(profile, &views[0]);
	_cleanup_(analysis_freep) struct analysis *load = analysis_new(profile, &views[1]);
	_cleanup_(analysis_freep) struct analysis *query = analysis_new(profile, &views[2]);
	_cleanup_(diff_clear) struct diff whole, same, unknown, counted;
	diff_phases(all, all, (struct run_facts){ 0 }, &whole);
	diff_phases(load, load, (struct run_facts){ 0 }, &same);
	diff_phases(load, query, (struct run_facts){ .is_other_work = true }, &unknown);
	diff_phases(load, query, (struct run_facts){ .is_other_work = true, .operations = 1000 }, &counted);

	assert_int_equal(whole.cost.total.values[0], NS_PER_S);
	assert_int_equal(whole.cost.wall_ns.values[0], NS_PER_S);
	assert_int_equal(same.cost.basis, COST_PER_RUN);
	assert_int_equal(same.cost.total.values[0], 550 * NS_PER_MS);
	assert_int_equal(same.cost.wall_ns.values[0], 550 * NS_PER_MS);
	assert_false(same.cost.cpu_ns.is_known);
	assert_int_equal(same.cost.counters.count, 0);
	assert_int_equal(unknown.cost.basis, COST_UNKNOWN);
	assert_int_equal(counted.cost.total.values[1], 400 * NS_PER_US);
}

TEST(the_whole_machine_is_added_up_by_container_and_unit)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(0, true);
	struct view view = VIEW_DEFAULTS;
	_cleanup_free_ char *json = report(profile, view, FORMAT_JSON), *text = report(profile, view, FORMAT_TEXT);
	assert_fields(json, "containers", "kind name processes samples",
		      "docker 3f2a9c01b7de 2 [750] unit db.service 1 [250]");
	assert_fields(json, "processes", "container", "3f2a9c01b7de 3f2a9c01b7de db.service db.service");
	assert_contains(text, ": all processes, cpu-clock");
	assert_contains(text, "75.00%   docker  3f2a9c01b7de: helper and 1 more\n");
	assert_contains(text, "25.00%   pid 1  server, in db.service\n");

	view.container = ID;
	_cleanup_free_ char *docker = report(profile, view, FORMAT_JSON);
	assert_fields(docker, "methods", "method samples", "query [400] load [350]");
	view.container = "db*";
	_cleanup_free_ char *unit = report(profile, view, FORMAT_JSON);
	assert_fields(unit, "methods", "method samples", "load [200] idle [50]");
}
