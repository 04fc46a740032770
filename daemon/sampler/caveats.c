#include "daemon/sampler/caveats.h"

#define FULLY_COUNTED 0.99

static void describe_multiplexing(const struct attachment *attachment, FILE *text)
{
	for (unsigned i = 0; i < attachment->plan.event_count; i++) {
		if (!attachment->plan.events[i].is_hardware)
			continue;
		double share = event_set_counted_share(attachment->events, &attachment->plan, i);
		if (share <= 0)
			fprintf(text, " Column %u never had one.", i + 1);
		else if (share < FULLY_COUNTED)
			fprintf(text, " Column %u counted %.0f%% of the time: multiply its counts by %.2f.", i + 1,
				100 * share, 1 / share);
	}
}

static void describe_core_types(const struct event_plan *plan, const uint64_t *counter_samples, FILE *text)
{
	uint64_t totals[MAX_EVENTS] = { 0 };
	for (size_t i = 0; i < plan->counters.count; i++)
		totals[plan->counters.items[i].event] += counter_samples[i];
	for (size_t i = 0; i < plan->counters.count && plan->core_type_count > 1; i++) {
		const struct counter *counter = &plan->counters.items[i];
		if (counter->core_type && totals[counter->event] > 0)
			fprintf(text, " Column %u: %.0f%% on %s.", counter->event + 1,
				100.0 * (double)counter_samples[i] / (double)totals[counter->event],
				counter->core_type->name);
	}
}

static void report_hardware(const struct attachment *attachment, const uint64_t *counter_samples, struct outbox *outbox)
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
		outbox_warn(outbox, "multiplexed",
			    "The events took turns on the hardware counters.%s Sample fewer at once.", multiplexing);
	if (core_types[0])
		outbox_warn(outbox, "hybrid-cpu",
			    "This CPU has several kinds of core.%s Pin the target with taskset to measure one kind.",
			    core_types);
}

void caveats_report(const struct attachment *attachment, const uint64_t *counter_samples, struct outbox *outbox)
{
	if (attachment->backend->throttled > 0)
		outbox_warn(outbox, "throttled",
			    "The kernel paused sampling %" PRIu64 " times because samples came faster than "
			    "kernel.perf_event_max_sample_rate. Lower --frequency.",
			    attachment->backend->throttled);
	else if (attachment->plan.frequency_hz > perf_host_max_hz())
		outbox_warn(outbox, "throttled",
			    "During the trial the kernel lowered kernel.perf_event_max_sample_rate to %" PRIu64
			    ", and may have paused sampling since. Lower --frequency.",
			    perf_host_max_hz());
	if (attachment->plan.is_user_only)
		outbox_warn(outbox, "user-only",
			    "Time in the kernel was not sampled, because this daemon is not root. Start hotasmd as "
			    "root to see it.");
	report_hardware(attachment, counter_samples, outbox);
}
