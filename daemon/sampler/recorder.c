#include "daemon/sampler/recorder.h"

#include "common/os/clock.h"
#include "daemon/sampler/caveats.h"
#include "daemon/sampler/collectors/collector.h"
#include "daemon/sampler/coverage.h"
#include "daemon/sampler/events/bpf_backend.h"
#include "daemon/sampler/events/counters.h"
#include "daemon/sampler/events/duplicates.h"
#include "daemon/sampler/kernel_names.h"
#include "daemon/stack_record.h"

#define THREAD_UPDATE_INTERVAL_NS (250 * NS_PER_MS)

struct recorder {
	const struct trial_spec *spec;
	struct resolvers *resolvers;
	struct send_queue *warnings;
	struct coverage coverage;
	struct attachment attachment;
	struct kernel_names *kernel_names; /* NULL if the caller may not see them */
	struct duplicates duplicates;
	const struct collector *collector;
	void *collector_state; /* NULL until the events are enabled */
	uint64_t tick_due_ns;  /* when the collector next wants its tick() */
	struct timeline timeline;
	uint64_t counts_from_ns; /* when the trial began or was resumed; UINT64_MAX during a pause */
	bool is_boundary_due;    /* the resolvers have yet to get timeline.latest, after the samples from before it */
	uint64_t threads_updated_ns;
	bool has_begun;
	bool could_copy_red_zone; /* see struct stack_record */
	int unknown_cpu;          /* a CPU that was plugged in during the trial, or -1 */
	int timing_event;         /* the event whose samples stand for CPU time, or -1 */
	uint64_t samples, dropped[MAX_EVENTS];
	uint64_t counter_samples[MAX_EVENTS * MAX_CORE_TYPES];
	byte_vec with_frames; /* see append_frames() */
};

static void announce_boundary(struct recorder *recorder)
{
	const struct boundary_record *boundary = &recorder->timeline.latest;
	recorder->is_boundary_due = false;
	if (boundary->is_mark && recorder->collector->flush)
		recorder->collector->flush(recorder->collector_state);
	resolvers_add_boundary(recorder->resolvers, boundary);
	if (boundary->is_paused)
		recorder->counts_from_ns = UINT64_MAX;
	else if (recorder->counts_from_ns == UINT64_MAX)
		recorder->counts_from_ns = recorder->timeline.begin_ns + boundary->time_ns;
}

static void begin_if_due(struct recorder *recorder)
{
	if (recorder->has_begun || now_ns() < recorder->timeline.begin_ns)
		return;
	recorder->has_begun = true;
	if (!recorder->attachment.plan.traits.includes_earlier_cpu_time)
		threads_begin(recorder->attachment.threads);
	if (recorder->spec->delay_ns) {
		counting_restart(recorder->attachment.counting);
		coverage_begin(&recorder->coverage, &recorder->attachment);
		/* A resolver has no timer, so it is told again now that the time has come. */
		resolvers_begin(recorder->resolvers, recorder->timeline.begin_ns);
	}
	if (recorder->timeline.latest.is_paused || recorder->timeline.latest.phase[0])
		announce_boundary(recorder);
}

static uint64_t number_kernel_function(struct recorder *recorder, struct resolver_process *resolver, uint64_t address)
{
	struct cursor name;
	uint32_t symbol = recorder->kernel_names ? kernel_names_find(recorder->kernel_names, address, &name) : 0;
	return symbol ? resolver_process_kernel_name(resolver, symbol, name) : 0;
}

/* Returns a sample's record with the trailer of its captured frames, which is valid until the next call. */
static struct cursor append_frames(struct recorder *recorder, struct cursor record, struct cursor frames)
{
	byte_vec *bytes = &recorder->with_frames;
	uint64_t count = frames.left / sizeof(struct captured_frame);
	bytes->count = 0;
	vec_append(bytes, record.at, record.left);
	vec_append(bytes, &count, sizeof(count));
	vec_append(bytes, frames.at, frames.left);
	return cursor_of(bytes->items, bytes->count);
}

/* The emit() of struct collector_context. */
static bool emit(void *context, const struct sample *sample, struct sample_details details)
{
	struct recorder *recorder = context;
	struct attachment *attachment = &recorder->attachment;
	if (!tree_admit_sample(attachment->tree, sample))
		return false;
	const struct counter *counter = &attachment->plan.counters.items[sample->counter];
	const struct planned_event *event = &attachment->plan.events[counter->event];
	/* Because of skid, even an event that excludes the kernel can have a kernel address, which must not leave the
	 * sampler. */
	bool is_kernel = sample->is_kernel || sample->address > INT64_MAX;
	enum sample_place place = is_kernel ? PLACE_KERNEL : PLACE_USER;
	struct {
		struct sample_record sample;
		struct stack_record stack;
		uint64_t chain[MAX_CHAIN_FRAMES];
	} record = { {
			     .event = (uint16_t)counter->event,
			     .place = details.is_repeat ? PLACE_AS_BEFORE : place,
			     .state = details.state,
			     .time_ns = sample->time_ns,
			     .weight = details.weight,
			     .address = is_kernel ? 0 : sample->address,
		     },
		     { .registers = sample->registers,
		       .red_zone_bytes = sample->red_zone_bytes,
		       .is_cut = sample->stack.left >= recorder->spec->stack_bytes + sample->red_zone_bytes,
		       .could_copy_red_zone = recorder->could_copy_red_zone && details.state == STATE_RUNNING } };

	struct thread_owner owner;
	enum sample_verdict verdict = tree_place_sample(attachment->tree, sample->pid, sample->time_ns, &owner);
	if (verdict == SAMPLE_DENIED) {
		recorder->coverage.denied_samples++;
		return false;
	}
	if (verdict == SAMPLE_IN_DOUBT && record.sample.place == PLACE_USER) {
		record.sample.place = PLACE_IN_DOUBT;
		record.sample.address = 0;
		recorder->coverage.doubtful_samples++;
	}
	bool is_timing = (int)counter->event == recorder->timing_event;
	uint64_t cpu_ns = is_timing ? (uint64_t)((double)record.sample.weight * event->ns_per_unit) : 0;
	if (owner.number)
		record.sample.thread =
			threads_count_sample(attachment->threads, owner, sample->tid, sample->time_ns, cpu_ns);
	if (owner.number && is_kernel)
		record.sample.address = number_kernel_function(recorder, owner.resolver, sample->address);

	bool has_stack = verdict == SAMPLE_TRUSTED && sample->registers.known &&
			 sample->registers.values[REGISTER_PC] <= INT64_MAX;
	size_t size = sizeof(record.sample);
	if (has_stack) {
		struct cursor chain = sample->chain;
		size_t chain_bytes = MIN(chain.left, sizeof(record.chain));
		cursor_copy(&chain, record.chain, chain_bytes);
		record.stack.chain_length = (uint8_t)(chain_bytes / sizeof(record.chain[0]));
		record.stack.chain_start = sample->chain_start;
		record.stack.capture_state = tree_judge_capture(attachment->tree, sample);
		size += sizeof(record.stack) + chain_bytes;
	}
	struct cursor head = cursor_of(&record, size);
	if (capture_has_frames(record.stack.capture_state))
		head = append_frames(recorder, head, sample->capture.frames);
	struct cursor stack = has_stack ? sample->stack : cursor_of(NULL, 0);
	int r = -ENOBUFS;
	if (record.sample.thread != 0)
		r = resolver_process_add_sample(owner.resolver, head, stack);
	if (r < 0) {
		recorder->dropped[counter->event]++;
		return false;
	}
	recorder->samples++;
	recorder->counter_samples[sample->counter]++;
	return true;
}

static void configure_resolvers(const struct recorder *recorder)
{
	const struct trial_spec *spec = recorder->spec;
	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	setup->limits = spec->limits;
	setup->event_count = recorder->attachment.plan.event_count;
	setup->may_read_memory = tree_may_read_memory(spec);
	setup->keeps_whole_code = spec->keeps_whole_code;
	setup->omits_instructions = spec->omits_instructions;
	setup->is_system_wide = spec->is_system_wide;
	setup->drops_epochs = spec->keep_ns != 0;
	setup->has_stacks = spec->stack_bytes > 0;
	if (recorder->collector->describe)
		recorder->collector->describe(setup);
	resolvers_configure(recorder->resolvers, setup);
}

static int plan_and_attach(struct recorder *recorder, struct failure *failure)
{
	const struct trial_spec *spec = recorder->spec;
	struct attachment *attachment = &recorder->attachment;
	int r = attachment_init(attachment, spec, failure);
	if (r < 0)
		return r;
	r = recorder->collector->plan(spec, &attachment->plan, recorder->warnings, failure);
	if (r == 0)
		r = counters_add_counted(&attachment->plan, spec, failure);
	if (r < 0)
		return r;
	configure_resolvers(recorder);
	return attachment_attach(attachment, spec, recorder->resolvers, failure);
}

/* The first event whose samples measure CPU time, or -1. */
static int find_timing_event(const struct event_plan *plan)
{
	if (!plan->traits.counts_every_sample)
		return -1;
	for (unsigned i = 0; i < plan->event_count; i++)
		if (plan->events[i].ns_per_unit > 0)
			return (int)i;
	return -1;
}

int recorder_start(const struct trial_spec *spec, struct resolvers *resolvers, struct status_message *status,
		   struct recorder **ret)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	recorder->spec = spec;
	recorder->resolvers = resolvers;
	recorder->warnings = resolvers_first(resolvers)->queue;
	recorder->collector = collector_for(spec);
	const struct event_plan *plan = &recorder->attachment.plan;
	int r = plan_and_attach(recorder, &status->detail);
	status->refused_event = plan->refused_event;
	status->refused_counted_event = plan->refused_counted_event;
	if (r < 0) {
		recorder_free(recorder);
		return r;
	}

	recorder->timing_event = find_timing_event(plan);
	/* The automatic choice comes to perf only where bpf does not work. */
	recorder->could_copy_red_zone = spec->backend == BACKEND_PERF && geteuid() == 0 && !bpf_backend_obstacle(plan);
	bool may_see_kernel_names = spec->is_caller_root || spec->limits.kernel == KERNEL_NAMES;
	if (may_see_kernel_names && plan->traits.names_kernel_functions)
		recorder->kernel_names = kernel_names_new("/proc/kallsyms");
	struct collector_context context = { spec, &recorder->attachment, recorder->warnings, emit, recorder };
	recorder->collector_state = recorder->collector->start(&context);
	recorder->tick_due_ns = recorder->collector->tick ? 0 : UINT64_MAX;
	timeline_init(&recorder->timeline, spec, recorder->attachment.enabled_ns);
	recorder->threads_updated_ns = recorder->counts_from_ns = recorder->timeline.begin_ns;
	resolvers_begin(resolvers, recorder->timeline.begin_ns);
	begin_if_due(recorder);

	status->backend = recorder->attachment.backend->ops->choice;
	status->default_is_cycles = plan->default_is_cycles;
	status->frequency_hz = recorder->collector->rate(recorder->collector_state).frequency_hz;
	status->period = plan->period;
	memcpy(status->command, recorder->attachment.command, sizeof(status->command));
	*ret = recorder;
	return 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->collector_state)
		recorder->collector->free(recorder->collector_state);
	attachment_clear(&recorder->attachment);
	kernel_names_free(recorder->kernel_names);
	map_clear(&recorder->duplicates.kept);
	vec_free(&recorder->with_frames);
	free(recorder);
}

void recorder_wake_fds(const struct recorder *recorder, struct pollfd ret[RECORDER_WAKE_FDS])
{
	const struct attachment *attachment = &recorder->attachment;
	/* No exit ends a system-wide trial, so none is worth waking for. */
	ret[0] = (struct pollfd){ recorder->spec->is_system_wide ? -1 : tree_wake_fd(attachment->tree), POLLIN, 0 };
	ret[1] = (struct pollfd){ attachment->backend->wake_fd, POLLIN, 0 };
	ret[2] = (struct pollfd){ tracker_wake_fd(attachment->tracker), POLLIN, 0 };
}

uint64_t recorder_deadline_ns(const struct recorder *recorder)
{
	if (tree_live_count(recorder->attachment.tree) == 0 && !recorder->spec->is_system_wide)
		return 0;
	if (!recorder->has_begun)
		return recorder->timeline.begin_ns;
	if (recorder->timeline.latest.is_paused)
		return recorder->timeline.end_ns;
	return MIN(recorder->tick_due_ns, recorder->timeline.end_ns);
}

static void on_sample(void *context, const struct sample *sample)
{
	struct recorder *recorder = context;
	struct attachment *attachment = &recorder->attachment;
	if (sample->time_ns < recorder->timeline.begin_ns || sample->time_ns > recorder->timeline.end_ns ||
	    sample->pid <= 0)
		return;
	coverage_count_sample(&recorder->coverage, &attachment->plan, sample);
	if (recorder->is_boundary_due &&
	    sample->time_ns - recorder->timeline.begin_ns >= recorder->timeline.latest.time_ns)
		announce_boundary(recorder);
	if (sample->time_ns < recorder->counts_from_ns)
		return;
	if (event_set_may_overlap(attachment->events) && duplicates_should_drop(&recorder->duplicates, sample))
		return;
	recorder->collector->on_sample(recorder->collector_state, sample);
}

static uint64_t drain(struct recorder *recorder)
{
	struct attachment *attachment = &recorder->attachment;
	uint64_t until_ns = now_ns();
	recorder->unknown_cpu = attachment_follow_cpus(attachment);
	attachment->backend->ops->drain(attachment->backend, until_ns, on_sample, recorder);
	if (recorder->is_boundary_due)
		announce_boundary(recorder);
	if (recorder->collector->on_drained)
		recorder->collector->on_drained(recorder->collector_state, until_ns);
	tracker_drain(attachment->tracker, until_ns);
	tree_copy_command_lines(attachment->tree);
	tree_update(attachment->tree, until_ns);
	return until_ns;
}

static bool is_followed(const void *threads, pid_t tid)
{
	return threads_has(threads, tid);
}

enum trial_end recorder_drain(struct recorder *recorder, const struct pollfd woken[RECORDER_WAKE_FDS],
			      struct failure *detail)
{
	struct attachment *attachment = &recorder->attachment;
	const struct trial_limits *limits = &recorder->spec->limits;
	if (woken[0].revents || recorder->spec->is_system_wide)
		tree_note_exits(attachment->tree);
	begin_if_due(recorder);
	uint64_t drained_ns = drain(recorder);
	const struct collector *collector = recorder->collector;
	if (collector->tick && recorder->has_begun && !recorder->timeline.latest.is_paused &&
	    drained_ns < recorder->timeline.end_ns)
		recorder->tick_due_ns = collector->tick(recorder->collector_state, now_ns());
	if (collector->is_done && collector->is_done(recorder->collector_state))
		return END_STOPPED;
	if (recorder->has_begun && drained_ns >= recorder->threads_updated_ns + THREAD_UPDATE_INTERVAL_NS) {
		threads_update(attachment->threads, false);
		duplicates_sweep(&recorder->duplicates, is_followed, attachment->threads);
		recorder->threads_updated_ns = drained_ns;
		if (access_would_outlast_setuid(recorder->spec))
			return fail(detail, END_INTERRUPTED,
				    "fs.suid_dumpable was set to 1, at which only root may profile");
	}

	if (recorder->unknown_cpu >= 0)
		return fail(detail, END_INTERRUPTED, "CPU %d was added to the machine", recorder->unknown_cpu);
	/* A system-wide trial goes on with the processes that it can follow, and forgets idle ones. */
	bool has_limits = !recorder->spec->is_system_wide;
	if (has_limits && tree_shortfall(attachment->tree))
		return fail(detail, END_INTERRUPTED, "%s", tree_shortfall(attachment->tree));
	if (tree_has_ended(attachment->tree))
		return END_EXITED;
	if (drained_ns >= recorder->timeline.end_ns && timeline_ends_by_duration(&recorder->timeline))
		return END_DURATION;
	if (drained_ns >= recorder->timeline.end_ns)
		return fail(detail, END_LIMIT, "it reached the limit \"%s\" of %.1f s",
			    recorder->spec->keep_ns ? "keep-trial-length" : "trial-length",
			    (double)limits->trial_ns / NS_PER_S);
	if (has_limits && tree_live_count(attachment->tree) > limits->processes)
		return fail(detail, END_LIMIT, "it passed the limit \"processes\" of %" PRIu64, limits->processes);
	if (has_limits && threads_live_count(attachment->threads) > limits->threads)
		return fail(detail, END_LIMIT, "it passed the limit \"threads\" of %" PRIu64, limits->threads);
	return END_RUNNING;
}

/* What is switched during the delay is announced when the trial begins. No boundary lies at the trial's very end, where
 * a sample that is drained after it would be in no range. */
static void advance(struct recorder *recorder, bool is_paused, const char *phase)
{
	uint64_t now = now_ns();
	now = MIN(now, recorder->timeline.end_ns - 1);
	if (!recorder->has_begun)
		now = MIN(now, recorder->timeline.begin_ns);
	timeline_advance(&recorder->timeline, now, is_paused, phase);
	recorder->is_boundary_due = recorder->has_begun;
}

/* The events are off only within the pause, so that no running time lacks its samples. */
static void set_paused(struct recorder *recorder, bool is_paused, const char *phase)
{
	/* The threads that have been born must be known before their CPU time is read. */
	drain(recorder);
	if (!is_paused)
		attachment_set_paused(&recorder->attachment, false);
	advance(recorder, is_paused, phase);
	if (is_paused)
		attachment_set_paused(&recorder->attachment, true);
	else if (recorder->collector->resume)
		recorder->collector->resume(recorder->collector_state, recorder->timeline.latest.paused_ns);
	if (recorder->collector->tick)
		recorder->tick_due_ns = 0;
}

int recorder_switch(struct recorder *recorder, bool is_paused, const char *phase, struct failure *failure)
{
	const struct boundary_record *latest = &recorder->timeline.latest;
	if (recorder_ends_by_itself(recorder))
		return fail(failure, -EINVAL, "a snapshot has no phases and no pauses");
	size_t mark_count = resolvers_mark_count(recorder->resolvers);
	int r = timeline_check_switch(&recorder->timeline, is_paused, phase, mark_count, failure);
	if (r <= 0)
		return r;
	begin_if_due(recorder);
	if (is_paused != latest->is_paused)
		set_paused(recorder, is_paused, phase);
	else
		advance(recorder, is_paused, phase);
	drain(recorder);
	return 0;
}

void recorder_stop(struct recorder *recorder)
{
	uint64_t now = now_ns();
	recorder->timeline.end_ns = MIN(recorder->timeline.end_ns, now);
	counting_disable(recorder->attachment.counting);
	event_set_disable(recorder->attachment.events);
	tree_note_exits(recorder->attachment.tree);
	drain(recorder);
	if (recorder->collector->flush)
		recorder->collector->flush(recorder->collector_state);
}

/* The samples of a process that the caller may not profile are dropped one by one, but its part of a count cannot be
 * taken out, so then no count leaves the sampler. */
static void read_tallies(const struct recorder *recorder, struct trial_totals *totals)
{
	const struct attachment *attachment = &recorder->attachment;
	if (recorder->spec->counted_event_count == 0 || tree_has_counted_denied(attachment->tree))
		return;
	counting_read(attachment->counting, totals->tallies);
	counting_warn(attachment->counting, recorder->warnings);
	totals->tally_count = recorder->spec->counted_event_count;
	/* What has been counted during the delay is no part of the trial. */
	for (unsigned i = 0; i < totals->tally_count && !recorder->has_begun; i++)
		totals->tallies[i].count = totals->tallies[i].enabled_ns = totals->tallies[i].running_ns = 0;
}

struct cut recorder_measure(struct recorder *recorder, bool is_last)
{
	const struct attachment *attachment = &recorder->attachment;
	if (recorder->has_begun)
		threads_update(attachment->threads, is_last);
	uint64_t now = now_ns();
	struct cut cut = { timeline_time_ns(&recorder->timeline, now), timeline_running_ns(&recorder->timeline, now) };
	for (unsigned i = 0; i < attachment->plan.event_count; i++) {
		cut.totals.lost[i] = recorder->dropped[i];
		if (attachment->plan.traits.counts_every_sample)
			cut.totals.lost[i] += attachment->backend->lost[i];
	}
	cut.totals.denied_samples = recorder->coverage.denied_samples;
	cut.totals.doubtful_samples = recorder->coverage.doubtful_samples;
	read_tallies(recorder, &cut.totals);
	return cut;
}

struct cut recorder_seal(struct recorder *recorder)
{
	const struct boundary_record *latest = &recorder->timeline.latest;
	begin_if_due(recorder);
	advance(recorder, latest->is_paused, latest->phase);
	drain(recorder);
	struct cut cut = recorder_measure(recorder, false);
	cut.time_ns = latest->time_ns;
	cut.running_ns = latest->time_ns - latest->paused_ns;
	return cut;
}

struct checkpoint_record recorder_prepare_profile(struct recorder *recorder, const struct cut *since,
						  const struct cut *until)
{
	struct attachment *attachment = &recorder->attachment;
	caveats_report(attachment, recorder->counter_samples, recorder->warnings);
	/* During the delay the kernel counts, but no sample is kept, so all of the count would look missed. */
	if (recorder->has_begun)
		coverage_warn(&recorder->coverage, &since->totals, attachment, recorder->warnings);
	if (recorder->collector->warn)
		recorder->collector->warn(recorder->collector_state);

	struct checkpoint_record record = window_span(since, until);
	record.origin_unix_ns = clock_ns(CLOCK_REALTIME) - now_ns() + recorder->timeline.begin_ns;
	for (unsigned i = 0; i < attachment->plan.event_count; i++) {
		record.events[i].precise = attachment->plan.events[i].precise;
		record.events[i].is_time = attachment->plan.events[i].is_time;
	}
	return record;
}

void recorder_take_plan(struct recorder *recorder, const struct resolver_process *sender,
			const struct plan_message *message)
{
	tree_take_plan(recorder->attachment.tree, sender, message);
}

void recorder_allow(struct recorder *recorder, uint64_t samples_per_second)
{
	if (recorder->collector->allow)
		recorder->collector->allow(recorder->collector_state, samples_per_second);
}

struct task_activity recorder_activity(const struct recorder *recorder)
{
	const struct attachment *attachment = &recorder->attachment;
	struct collector_rate rate = recorder->collector->rate(recorder->collector_state);
	uint64_t samples_per_second = MAX(MAX(rate.samples_per_second, rate.frequency_hz), 1);
	return (struct task_activity){ threads_born_count(attachment->threads), tree_job_changes(attachment->tree),
				       tree_expects_jobs(attachment->tree),
				       recorder->spec->is_system_wide ? samples_per_second : 0,
				       recorder_samples(recorder) };
}

bool recorder_ends_by_itself(const struct recorder *recorder)
{
	return recorder->collector->is_done != NULL;
}

void recorder_usage(const struct recorder *recorder, uint64_t ret[RESOURCE_COUNT])
{
	const struct attachment *attachment = &recorder->attachment;
	ret[RESOURCE_THREADS] = recorder->spec->is_system_wide ? 0 : threads_live_count(attachment->threads);
	ret[RESOURCE_MEMORY] = attachment->backend->ring_bytes + tracker_ring_bytes(attachment->tracker);
	ret[RESOURCE_SAMPLES] = recorder->collector->rate(recorder->collector_state).samples_per_second;
}

uint64_t recorder_samples(const struct recorder *recorder)
{
	return recorder->samples;
}

const struct timeline *recorder_timeline(const struct recorder *recorder)
{
	return &recorder->timeline;
}
