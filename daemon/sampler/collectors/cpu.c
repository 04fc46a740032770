/* The cpu collector, for cycles, cpu-clock and every other perf event. The kernel takes the samples, and each goes into
 * the profile with its period as its weight, unless the governor downsamples them to stay within the budget. */

#include "daemon/sampler/collectors/collector.h"
#include "daemon/sampler/collectors/governor.h"
#include "daemon/sampler/events/counters.h"

struct cpu {
	struct collector_context context;
	struct governor governor;
};

/* Sets the plan's frequency or its period: what the caller asked for, within the daemon's and the kernel's limits. */
static void choose_rate(struct event_plan *plan, const struct trial_spec *spec, struct send_queue *queue)
{
	uint64_t own_max_hz = MAX(spec->limits.frequency_hz / plan->event_count, 1);
	uint64_t max_hz = MIN(own_max_hz, plan->kernel_max_hz);
	assert(max_hz > 0);
	const char *limit =
		plan->kernel_max_hz < own_max_hz
			? "kernel.perf_event_max_sample_rate, which hotasm stays under so as not to be throttled"
			: "\"frequency\" in hotasmd.conf, shared by a trial's events";
	if (spec->period == 0) {
		uint64_t wanted_hz = spec->frequency_hz ? spec->frequency_hz : DEFAULT_FREQUENCY_HZ;
		plan->frequency_hz = (uint32_t)MIN(wanted_hz, max_hz);
		if (wanted_hz > max_hz && wanted_hz != UINT32_MAX)
			send_queue_warn(queue, "frequency-clamped",
					"%" PRIu64 " Hz is above the limit, so the trial ran at %" PRIu64
					" Hz. An administrator can raise the limit: %s.",
					wanted_hz, max_hz, limit);
		return;
	}

	plan->period = MIN(spec->period, INT64_MAX);
	for (unsigned i = 0; i < plan->event_count; i++) {
		const struct event_spec *wanted = &spec->events[i];
		if (spec->event_count == 0 || event_spec_is_clock(wanted))
			plan->period = MAX(plan->period, NS_PER_S / max_hz);
		else if (wanted->type != PERF_TYPE_SOFTWARE)
			plan->period = MAX(plan->period, MIN_HARDWARE_PERIOD);
	}
	if (plan->period > spec->period)
		send_queue_warn(queue, "frequency-clamped",
				"A period of %" PRIu64
				" would sample faster than allowed, so the trial ran with %" PRIu64
				". The limit for clocks is %s.",
				spec->period, plan->period, limit);
}

static int cpu_plan(const struct trial_spec *spec, struct event_plan *plan, struct send_queue *warnings,
		    struct failure *failure)
{
	plan->traits = (struct plan_traits){
		.opens_events_up_front = true,
		.follows_children = true,
		.counts_every_sample = true,
		.names_kernel_functions = true,
	};
	choose_rate(plan, spec, warnings);
	return counters_add_requested(plan, spec, failure);
}

static void *cpu_start(const struct collector_context *context)
{
	struct cpu cpu = { *context, GOVERNOR(context->spec->samples_per_second) };
	return xcopy(&cpu, sizeof(cpu));
}

static void cpu_on_sample(void *state, const struct sample *sample)
{
	struct cpu *cpu = state;
	uint32_t stands_for = governor_admit(&cpu->governor, sample);
	if (stands_for == 0)
		return;
	const struct attachment *attachment = cpu->context.attachment;
	tracker_drain(attachment->tracker, sample->time_ns);

	const struct event_plan *plan = &attachment->plan;
	uint64_t fixed_period = plan->events[plan->counters.items[sample->counter].event].period;
	uint64_t period = fixed_period ? fixed_period : sample->period;
	cpu->context.emit(cpu->context.recorder, sample,
			  (struct sample_details){ .weight = stands_for * period, .state = STATE_RUNNING });
}

static void cpu_on_drained(void *state, uint64_t until_ns)
{
	struct cpu *cpu = state;
	governor_advance(&cpu->governor, until_ns);
	cpu->context.attachment->backend->sampling_shift = (unsigned)__builtin_ctz(cpu->governor.ratio);
}

static struct collector_rate cpu_rate(const void *state)
{
	const struct cpu *cpu = state;
	return (struct collector_rate){ cpu->context.attachment->plan.frequency_hz,
					governor_kept_per_second(&cpu->governor) };
}

static void cpu_allow(void *state, uint64_t samples_per_second)
{
	struct cpu *cpu = state;
	cpu->governor.allowed_per_second = samples_per_second;
}

static void cpu_warn(const void *state)
{
	const struct cpu *cpu = state;
	governor_warn(&cpu->governor, cpu->context.attachment->plan.frequency_hz, cpu->context.warnings);
}

const struct collector cpu_collector = {
	.plan = cpu_plan,
	.start = cpu_start,
	.free = free,
	.on_sample = cpu_on_sample,
	.rate = cpu_rate,
	.on_drained = cpu_on_drained,
	.allow = cpu_allow,
	.warn = cpu_warn,
};
