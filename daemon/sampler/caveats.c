#include "daemon/sampler/caveats.h"

#include "daemon/sampler/events/cpu/pmu.h"
#include "daemon/sampler/targets/proxy_client.h"

#define FULLY_COUNTED 0.99

static void describe_multiplexing(const struct attachment *attachment, FILE *text)
{
	for (unsigned i = 0; i < attachment->plan.event_count; i++) {
		/* On a core that lacks the event, time_running falls behind as it does under multiplexing. But scaling
		 * the counts would be wrong there, so such an event is skipped. */
		if (!attachment->plan.events[i].is_hardware ||
		    event_plan_misses_core_types(&attachment->plan, &attachment->plan.counters, i))
			continue;
		double share = event_set_counted_share(attachment->events, i);
		if (share <= 0)
			fprintf(text, " Column %u never had one.", i + 1);
		else if (share < FULLY_COUNTED)
			fprintf(text, " Column %u counted %.0f%% of the time: multiply its counts by %.2f.", i + 1,
				100 * share, 1 / share);
	}
}

static const char *remedy_for_multiplexing(const struct event_plan *plan)
{
	vec_foreach(counter, &plan->counted)
		if (counter->attr.type != PERF_TYPE_SOFTWARE)
			return "Sample or count fewer at once.";
	unsigned count = 0;
	for (unsigned i = 0; i < plan->event_count; i++)
		count += plan->events[i].is_hardware;
	return count > 1 ? "Sample fewer at once." : "Something else on this machine is using them.";
}

static void describe_core_types(const struct event_plan *plan, const uint64_t *counter_samples, FILE *text)
{
	bool is_mixed = false;
	uint64_t totals[MAX_EVENTS] = { 0 };
	for (size_t i = 0; i < plan->counters.count; i++)
		totals[plan->counters.items[i].event] += counter_samples[i];
	for (size_t i = 0; i < plan->counters.count && plan->core_type_count > 1; i++) {
		const struct counter *counter = &plan->counters.items[i];
		if (counter->core_type && event_plan_misses_core_types(plan, &plan->counters, counter->event))
			fprintf(text, " Column %u counts on %s, but not on every kind.", counter->event + 1,
				counter->core_type->name);
		if (counter->core_type && counter_samples[i] > 0 && counter_samples[i] < totals[counter->event]) {
			fprintf(text, " Column %u: %.0f%% on %s.", counter->event + 1,
				100.0 * (double)counter_samples[i] / (double)totals[counter->event],
				counter->core_type->name);
			is_mixed = true;
		}
	}
	if (is_mixed)
		fputs(" Pin the target with taskset to measure one kind.", text);
}

static void report_hardware(const struct attachment *attachment, const uint64_t *counter_samples,
			    struct send_queue *queue)
{
	char multiplexing[1024] = "", core_types[2048] = "";
	{
		_cleanup_(fclosep) FILE *first = fmemopen(multiplexing, sizeof(multiplexing), "w");
		_cleanup_(fclosep) FILE *second = fmemopen(core_types, sizeof(core_types), "w");
		if (!first || !second)
			return;
		describe_multiplexing(attachment, first);
		describe_core_types(&attachment->plan, counter_samples, second);
	}
	if (multiplexing[0])
		send_queue_warn(queue, "multiplexed", "The events took turns on the hardware counters.%s %s",
				multiplexing, remedy_for_multiplexing(&attachment->plan));
	if (core_types[0])
		send_queue_warn(queue, "hybrid-cpu", "This CPU has several kinds of core.%s", core_types);
}

static void report_throttling(const struct attachment *attachment, struct send_queue *queue)
{
	const struct event_plan *plan = &attachment->plan;
	const char *remedy = plan->period ? "Raise --period" : "Lower --frequency";
	struct throttle_limit now = { perf_host_max_hz(), plan->throttle.tick_ns };
	if (attachment->backend->throttled > 0)
		send_queue_warn(queue, "throttled",
				"The kernel paused sampling about %" PRIu64 " times, because samples came faster than "
				"kernel.perf_event_max_sample_rate (%" PRIu64
				") allows within a timer tick. %s, or raise that limit.",
				attachment->backend->throttled, now.max_hz, remedy);
	else if (now.max_hz < plan->throttle.max_hz && throttle_can_hit(now, plan->frequency_hz))
		send_queue_warn(queue, "throttled",
				"During the trial the kernel lowered kernel.perf_event_max_sample_rate to %" PRIu64
				", and may have paused sampling since. %s.",
				now.max_hz, remedy);
}

static void report_precision(const struct attachment *attachment, struct send_queue *queue)
{
	const struct event_plan *plan = &attachment->plan;
	bool is_precise = false;
	vec_foreach(counter, &plan->counters)
		is_precise |= counter->attr.precise_ip > 0;
	if (is_precise && plan->has_separate_precise_pmu)
		pmu_warn_of_separate_precise(queue);
	if (!is_precise || plan->stack_bytes == 0)
		return;
	if (attachment->backend->ops->choice == BACKEND_BPF)
		send_queue_warn(
			queue, "precise-stacks",
			"A precise sample's stack is copied some instructions after its address, so its nearest caller "
			"can be wrong. Leave out the \"p\" modifiers for exact callers.");
	else
		send_queue_warn(
			queue, "precise-stacks",
			"Precise samples have no callers, because on the perf backend their registers and their "
			"stack are from different moments. On the bpf backend they have approximate ones. Leave out "
			"the \"p\" modifiers for exact callers.");
}

static void report_varying_periods(const struct attachment *attachment, struct send_queue *queue)
{
	const struct event_plan *plan = &attachment->plan;
	for (unsigned i = 0; i < plan->event_count; i++) {
		if (plan->events[i].can_be_paced && !plan->is_system_wide &&
		    attachment->backend->ops->choice != BACKEND_BPF) {
			send_queue_warn(
				queue, "varying-period",
				"On the perf backend the kernel chooses the periods of column %u, and gives too much "
				"weight to short-lived threads. Use --backend bpf, or a small --period.",
				i + 1);
			return;
		}
	}
}

static void report_user_only(const struct event_plan *plan, struct send_queue *queue)
{
	if (!plan->is_user_only)
		return;
	if (plan->traits.counts_every_sample) {
		send_queue_warn(queue, "user-only",
				"Time in the kernel was not sampled, because this daemon is not root. Start hotasmd as "
				"root to see it.");
		return;
	}
	/* A tick counts wherever the thread is, but that of a running thread takes the stack of its next sample. */
	send_queue_warn(queue, "user-only",
			"Time spent running in the kernel is counted, but under the thread's next sample in user code, "
			"because this daemon is not root. Start hotasmd as root to see which calls took it.");
}

void caveats_report(const struct attachment *attachment, const uint64_t *counter_samples, struct send_queue *queue)
{
	report_throttling(attachment, queue);
	report_user_only(&attachment->plan, queue);
	const char *refusal = proxy_client_explain_refusal();
	if (refusal)
		send_queue_warn(queue, "yama", "%s", refusal);
	report_hardware(attachment, counter_samples, queue);
	report_precision(attachment, queue);
	report_varying_periods(attachment, queue);
}
