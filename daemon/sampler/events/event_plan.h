/* A trial's plan: what this machine offers, which perf events to open at what rate, and how the sampler is to treat
 * them. event_plan_init() fills in the machine's part. The trial's collector fills in the rest, with counters.h. */
#pragma once

#include "common/os/kernel_version.h"
#include "daemon/sampler/events/perf_host.h"
#include "daemon/sampler/events/throttle.h"

/* One perf_event_attr to open on each thread. An event has one counter, or on a hybrid CPU one for each kind of
 * core. */
struct counter {
	struct perf_event_attr attr;
	unsigned event;
	const struct core_type *core_type; /* NULL: any core */
};

typedef VEC(struct counter) counter_vec;

struct planned_event {
	uint32_t precise;
	bool is_time, is_hardware;
	bool can_be_paced;  /* a software event at a frequency, which bpf/pace.h keeps better than the kernel does */
	uint64_t period;    /* 0 if it varies */
	double ns_per_unit; /* the CPU time of a unit of weight, or 0 if the event is no measure of time. For cycles it
			       is an estimate, mostly too low */
};

/* What a collector needs of the rest of the sampler. */
struct plan_traits {
	/* Every thread gets its events at the start. Otherwise the collector calls event_set_sample_thread(). */
	bool opens_events_up_front;
	/* Processes and threads that are born during the trial join it, unless the caller chose threads. */
	bool follows_children;
	/* Each sample of an event goes into the profile, so a lost one is a gap. Otherwise the collector picks a few.
	 */
	bool counts_every_sample;
	/* Kernel addresses become function names, if the caller may see those. That takes a read of /proc/kallsyms. */
	bool names_kernel_functions;
	/* A thread's CPU time counts from its birth, and not from the start of the trial. */
	bool includes_earlier_cpu_time;
};

struct event_plan {
	const struct perf_host *host;
	struct kernel_version kernel;
	int_vec cpus; /* online */
	struct core_type core_types[MAX_CORE_TYPES];
	size_t core_type_count;
	struct planned_event events[MAX_EVENTS];
	unsigned event_count;
	counter_vec counters;
	counter_vec counted;   /* of --count, which do not sample. Their `event` is an index into the counted events */
	uint32_t frequency_hz; /* of each event; 0 with a period */
	uint64_t period;
	uint64_t kernel_max_hz; /* the highest frequency that the kernel does not throttle */
	struct throttle_limit throttle;
	uint64_t clock_hz;             /* of the fastest CPU; 0 unless an event counts cycles */
	bool has_separate_precise_pmu; /* see pmu_is_precise_separate() */
	bool default_is_cycles;        /* the caller named no event, and got cycles rather than cpu-clock */
	uint32_t stack_bytes;
	struct plan_traits traits;
	bool is_user_only;     /* the kernel does not let this daemon see kernel time */
	bool is_system_wide;   /* the events belong to CPUs, and not to threads */
	bool has_perf_cgroups; /* in such a trial, a perf sample can have the id of its cgroup in the v2 hierarchy */
	int refused_event;     /* after a failure: the event that it is about, or -1 */
	int refused_counted_event;
};

/* Starts a plan with no events, and checks that this kernel lets the daemon sample. kernel_max_hz is the value of
 * kernel.perf_event_max_sample_rate. *plan must be cleared afterwards, even after a failure. */
int event_plan_init(struct event_plan *plan, const struct perf_host *host, const struct trial_spec *spec,
		    uint64_t kernel_max_hz, struct failure *failure);
void event_plan_clear(struct event_plan *plan);

/* The ring size for one CPU, which must hold its samples while a busy machine keeps the sampler waiting. */
size_t event_plan_ring_bytes(const struct event_plan *plan);

/* Whether an event of a hybrid CPU lacks a counter on some kind of core, as a raw event always does. */
bool event_plan_misses_core_types(const struct event_plan *plan, const counter_vec *counters, unsigned event);

/* Whether the stack that perf copies with a sample belongs to the registers that come with it. */
bool counter_has_perf_stacks(const struct counter *counter);

bool counter_runs_on(const struct counter *counter, int cpu);
