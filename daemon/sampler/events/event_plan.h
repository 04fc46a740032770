/* Turns what a caller asks for into attributes that are safe, within the limits, and known to open here. */
#pragma once

#include "common/os/kernel_version.h"
#include "daemon/sampler/events/perf_host.h"
#include "daemon/sampler/events/throttle.h"
#include "daemon/sampler/send_queue.h"

/* What is opened on each thread: an event, for one kind of core where that matters. */
struct counter {
	struct perf_event_attr attr;
	unsigned event;
	const struct core_type *core_type; /* NULL: any core */
};

struct planned_event {
	uint32_t precise;
	bool is_time, is_hardware;
	bool can_be_paced;  /* a software event at a frequency, which bpf/pace.h keeps better than the kernel does */
	uint64_t period;    /* 0 if it varies */
	double ns_per_unit; /* the CPU time of a unit of weight, or 0 if the event is no measure of time. For cycles it
			       is an estimate, mostly too low */
};

struct event_plan {
	const struct perf_host *host;
	struct kernel_version kernel;
	int_vec cpus; /* online */
	struct core_type core_types[MAX_CORE_TYPES];
	size_t core_type_count;
	struct planned_event events[MAX_EVENTS];
	unsigned event_count;
	VEC(struct counter) counters;
	uint32_t frequency_hz; /* of each event; 0 with a period */
	uint64_t period;
	uint64_t kernel_max_hz; /* the highest frequency that the kernel does not throttle */
	struct throttle_limit throttle;
	uint64_t clock_hz; /* of the fastest CPU; 0 unless an event counts cycles */
	bool has_ibs;
	bool default_is_cycles;
	uint32_t stack_bytes;
	uint32_t wall_hz;  /* of the wall event, which samples the running threads with cpu-clock; else 0 */
	bool is_user_only; /* the kernel does not let this daemon see kernel time */
	int refused_event; /* after a failure: the event that it is about, or -1 */
};

/* Fills *plan, which must be cleared afterwards in any case. Warnings about the rate go to the send queue. */
int event_plan_make(struct event_plan *plan, const struct perf_host *host, const struct trial_spec *order,
		    uint64_t kernel_max_hz, struct send_queue *queue, struct failure *failure);
void event_plan_clear(struct event_plan *plan);

/* Room for what one CPU produces while a busy machine keeps the sampler waiting. */
size_t event_plan_ring_bytes(const struct event_plan *plan);

/* Whether the stack that perf copies with a sample belongs to the registers that come with it. */
bool counter_has_perf_stacks(const struct counter *counter);

bool counter_runs_on(const struct counter *counter, int cpu);
