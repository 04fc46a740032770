#include "daemon/sampler/recorder.h"

#include "common/os/clock.h"
#include "daemon/sampler/caveats.h"
#include "daemon/sampler/collectors/governor.h"
#include "daemon/sampler/collectors/wall.h"
#include "daemon/sampler/coverage.h"
#include "daemon/sampler/events/duplicates.h"
#include "daemon/sampler/kernel_names.h"
#include "daemon/sampler/targets/attachment.h"

#define THREAD_UPDATE_INTERVAL_NS (250 * NS_PER_MS)

struct recorder {
	const struct trial_spec *order;
	struct resolvers *resolvers;
	struct send_queue *warnings;
	struct coverage coverage;
	struct attachment attachment;
	struct kernel_names *kernel_names; /* NULL if the caller may not see them */
	struct duplicates duplicates;
	struct governor governor;
	struct wall *wall;         /* NULL but for the wall event */
	uint64_t begin_ns, end_ns; /* samples count between these */
	uint64_t threads_updated_ns;
	bool has_begun;
	int unknown_cpu;  /* one that was plugged in during the trial, or -1 */
	int timing_event; /* the event whose samples stand for CPU time, or -1 */
	uint64_t samples, dropped[MAX_EVENTS];
	uint64_t counter_samples[MAX_EVENTS * MAX_CORE_TYPES];
};

static wall_handler on_wall_sample;

static void begin_if_due(struct recorder *recorder)
{
	if (recorder->has_begun || now_ns() < recorder->begin_ns)
		return;
	recorder->has_begun = true;
	/* A snapshot shows each thread's whole CPU time. */
	if (!recorder->order->is_snapshot)
		threads_begin(recorder->attachment.threads);
	if (recorder->order->delay_ns)
		coverage_begin(&recorder->coverage, &recorder->attachment);
}

int recorder_start(const struct trial_spec *order, struct resolvers *resolvers, struct status_message *report,
		   struct recorder **ret)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	recorder->order = order;
	recorder->resolvers = resolvers;
	recorder->warnings = resolvers_first(resolvers)->queue;
	recorder->governor = GOVERNOR(order->samples_per_second);
	const struct event_plan *plan = &recorder->attachment.plan;
	int r = attachment_make(&recorder->attachment, order, resolvers, &report->detail);
	report->refused_event = plan->refused_event;
	if (r < 0) {
		recorder_free(recorder);
		return r;
	}

	recorder->timing_event = -1;
	for (unsigned i = plan->event_count; i-- > 0;)
		if (plan->events[i].ns_per_unit > 0 && !plan->wall_hz)
			recorder->timing_event = (int)i;
	if ((order->is_caller_root || order->limits.kernel == KERNEL_NAMES) && !order->is_snapshot)
		recorder->kernel_names = kernel_names_new("/proc/kallsyms");
	if (plan->wall_hz)
		recorder->wall = wall_new(order, &recorder->attachment, recorder->warnings, on_wall_sample, recorder);
	recorder->begin_ns = recorder->attachment.enabled_ns + order->delay_ns;
	recorder->end_ns = recorder->begin_ns +
			   (order->duration_ns ? order->duration_ns : order->limits.trial_ns - order->delay_ns);
	recorder->threads_updated_ns = recorder->begin_ns;
	resolvers_begin(resolvers, recorder->begin_ns);
	begin_if_due(recorder);

	report->backend = recorder->attachment.backend->ops->choice;
	report->default_is_cycles = plan->default_is_cycles;
	report->frequency_hz = recorder->wall ? wall_frequency_hz(recorder->wall) : plan->frequency_hz;
	report->period = plan->period;
	memcpy(report->command, recorder->attachment.command, sizeof(report->command));
	*ret = recorder;
	return 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	wall_free(recorder->wall);
	attachment_clear(&recorder->attachment);
	kernel_names_free(recorder->kernel_names);
	map_clear(&recorder->duplicates.kept);
	free(recorder);
}

void recorder_wake_fds(const struct recorder *recorder, struct pollfd ret[RECORDER_WAKE_FDS])
{
	const struct attachment *attachment = &recorder->attachment;
	ret[0] = (struct pollfd){ tree_wake_fd(attachment->tree), POLLIN, 0 };
	ret[1] = (struct pollfd){ attachment->backend->wake_fd, POLLIN, 0 };
	ret[2] = (struct pollfd){ tracker_wake_fd(attachment->tracker), POLLIN, 0 };
}

uint64_t recorder_deadline_ns(const struct recorder *recorder)
{
	if (tree_live_count(recorder->attachment.tree) == 0)
		return 0;
	if (!recorder->has_begun)
		return recorder->begin_ns;
	return recorder->wall ? MIN(wall_deadline_ns(recorder->wall), recorder->end_ns) : recorder->end_ns;
}

static uint64_t number_kernel_function(struct recorder *recorder, struct resolver_process *resolver, uint64_t address)
{
	struct cursor name;
	uint32_t symbol = recorder->kernel_names ? kernel_names_find(recorder->kernel_names, address, &name) : 0;
	return symbol ? resolver_process_kernel_name(resolver, symbol, name) : 0;
}

static bool forward(struct recorder *recorder, const struct sample *sample, enum thread_state state, bool is_repeat,
		    uint32_t stands_for)
{
	struct attachment *attachment = &recorder->attachment;
	const struct counter *counter = &attachment->plan.counters.items[sample->counter];
	const struct planned_event *event = &attachment->plan.events[counter->event];
	/* An interrupt can be late, so even an event that excludes the kernel can land in it. */
	bool is_kernel = sample->is_kernel || sample->address > INT64_MAX;
	struct {
		struct sample_record sample;
		struct registers registers;
	} record = { {
			     .event = (uint16_t)counter->event,
			     .place = is_repeat   ? PLACE_AS_BEFORE
				      : is_kernel ? PLACE_KERNEL
						  : PLACE_USER,
			     .state = state,
			     .time_ns = sample->time_ns,
			     .weight = stands_for * (event->period && !recorder->wall ? event->period : sample->period),
			     .address = is_kernel ? 0 : sample->address,
		     },
		     sample->registers };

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
	if (record.sample.thread == 0 || send_queue_add(owner.resolver->queue, RECORD_SAMPLE, &record,
							has_stack ? sizeof(record) : sizeof(record.sample),
							has_stack ? sample->stack : cursor_of(NULL, 0), NULL, 0) < 0) {
		recorder->dropped[counter->event]++;
		return false;
	}
	recorder->samples++;
	recorder->counter_samples[sample->counter]++;
	return true;
}

static bool on_wall_sample(void *context, const struct sample *sample, enum thread_state state, bool is_repeat)
{
	return forward(context, sample, state, is_repeat, 1);
}

static void on_sample(void *context, const struct sample *sample)
{
	struct recorder *recorder = context;
	struct attachment *attachment = &recorder->attachment;
	if (sample->time_ns < recorder->begin_ns || sample->time_ns > recorder->end_ns || sample->pid <= 0)
		return;
	coverage_count_sample(&recorder->coverage, &attachment->plan, sample);
	if (event_set_may_overlap(attachment->events) && duplicates_is_one(&recorder->duplicates, sample))
		return;
	uint32_t stands_for = recorder->wall ? 1 : governor_admit(&recorder->governor, sample);
	if (stands_for == 0)
		return;
	tracker_drain(attachment->tracker, sample->time_ns);
	if (recorder->wall)
		wall_offer(recorder->wall, sample);
	else
		forward(recorder, sample, STATE_RUNNING, false, stands_for);
}

static uint64_t drain(struct recorder *recorder)
{
	struct attachment *attachment = &recorder->attachment;
	uint64_t until_ns = now_ns();
	recorder->unknown_cpu = tracker_follow_cpus(attachment->tracker);
	attachment->backend->halvings = (unsigned)__builtin_ctz(recorder->governor.one_in);
	attachment->backend->ops->drain(attachment->backend, until_ns, on_sample, recorder);
	governor_advance(&recorder->governor, until_ns);
	tracker_drain(attachment->tracker, until_ns);
	tree_update(attachment->tree, until_ns);
	return until_ns;
}

enum trial_end recorder_drain(struct recorder *recorder, const struct pollfd woken[RECORDER_WAKE_FDS],
			      struct failure *detail)
{
	struct attachment *attachment = &recorder->attachment;
	const struct trial_limits *limits = &recorder->order->limits;
	if (woken[0].revents)
		tree_note_exits(attachment->tree);
	begin_if_due(recorder);
	uint64_t drained_ns = drain(recorder);
	if (recorder->wall && recorder->has_begun && drained_ns < recorder->end_ns)
		wall_tick(recorder->wall, recorder->governor.allowed_per_second);
	if (recorder->wall && wall_is_done(recorder->wall))
		return END_STOPPED;
	if (recorder->has_begun && drained_ns >= recorder->threads_updated_ns + THREAD_UPDATE_INTERVAL_NS) {
		threads_update(attachment->threads, false);
		recorder->threads_updated_ns = drained_ns;
		if (access_would_outlast_setuid(recorder->order))
			return fail(detail, END_INTERRUPTED,
				    "fs.suid_dumpable was set to 1, at which only root may profile");
	}

	if (recorder->unknown_cpu >= 0)
		return fail(detail, END_INTERRUPTED, "CPU %d was added to the machine", recorder->unknown_cpu);
	if (tree_shortfall(attachment->tree))
		return fail(detail, END_INTERRUPTED, "%s", tree_shortfall(attachment->tree));
	if (tree_count(attachment->tree) == 0)
		return END_EXITED;
	if (drained_ns >= recorder->end_ns && recorder->order->duration_ns)
		return END_DURATION;
	if (drained_ns >= recorder->end_ns)
		return fail(detail, END_LIMIT, "it reached the limit \"trial-length\" of %.1f s",
			    (double)limits->trial_ns / NS_PER_S);
	if (tree_live_count(attachment->tree) > limits->processes)
		return fail(detail, END_LIMIT, "it passed the limit \"processes\" of %" PRIu64, limits->processes);
	if (threads_live_count(attachment->threads) > limits->threads)
		return fail(detail, END_LIMIT, "it passed the limit \"threads\" of %" PRIu64, limits->threads);
	return END_RUNNING;
}

void recorder_stop(struct recorder *recorder)
{
	uint64_t now = now_ns();
	recorder->end_ns = MIN(recorder->end_ns, now);
	event_set_disable(recorder->attachment.events);
	drain(recorder);
	if (recorder->wall)
		wall_finish(recorder->wall);
}

void recorder_checkpoint(struct recorder *recorder, bool is_last)
{
	struct attachment *attachment = &recorder->attachment;
	if (recorder->has_begun)
		threads_update(attachment->threads, is_last);
	caveats_report(attachment, recorder->counter_samples, recorder->warnings);
	coverage_warn(&recorder->coverage, attachment, recorder->warnings);
	governor_warn(&recorder->governor, attachment->plan.frequency_hz, recorder->warnings);

	struct checkpoint_record record = { .elapsed_ns = recorder_elapsed_ns(recorder), .is_last = is_last };
	for (unsigned i = 0; i < attachment->plan.event_count; i++) {
		record.events[i].lost = (recorder->wall ? 0 : attachment->backend->lost[i]) + recorder->dropped[i];
		record.events[i].precise = attachment->plan.events[i].precise;
		record.events[i].is_time = attachment->plan.events[i].is_time;
	}
	resolvers_request_profile(recorder->resolvers, &record, recorder->samples);
}

void recorder_allow(struct recorder *recorder, uint64_t samples_per_second)
{
	recorder->governor.allowed_per_second = samples_per_second;
}

void recorder_usage(const struct recorder *recorder, uint64_t ret[RESOURCE_COUNT])
{
	const struct attachment *attachment = &recorder->attachment;
	ret[RESOURCE_THREADS] = threads_live_count(attachment->threads);
	ret[RESOURCE_MEMORY] = attachment->backend->ring_bytes + tracker_ring_bytes(attachment->tracker);
	ret[RESOURCE_SAMPLES] = recorder->wall ? wall_frequency_hz(recorder->wall) * ret[RESOURCE_THREADS]
					       : governor_kept_per_second(&recorder->governor);
}

uint64_t recorder_samples(const struct recorder *recorder)
{
	return recorder->samples;
}

uint64_t recorder_elapsed_ns(const struct recorder *recorder)
{
	uint64_t now = now_ns(), until_ns = MIN(now, recorder->end_ns);
	return until_ns > recorder->begin_ns ? until_ns - recorder->begin_ns : 0;
}
