/* The perf backend: an event for each thread and CPU, writing to an mmap ring for each CPU. It needs neither root nor
 * BPF. */

#include <sys/ioctl.h>

#include "common/map.h"
#include "daemon/sampler/events/backend.h"
#include "daemon/sampler/events/cpu/registers.h"
#include "daemon/sampler/events/cpu/stack_copy.h"
#include "daemon/sampler/events/perf_rings.h"

/* A sample takes the room of a whole stack copy, however little of the stack there is. A ring that is too small for one
 * stays empty, and the kernel does not even report a loss. */
#define SAMPLE_HEAD_BYTES 256
#define LEAST_SAMPLES_IN_RING 3
#define USUAL_SAMPLES_IN_RING 7

struct perf_backend {
	struct backend base;
	const struct event_plan *plan;
	struct perf_rings *rings;
	struct map origins; /* event id, to 1 + round + counter * MAX_ATTACH_ROUNDS; inherited events keep the id */
	sample_handler *handler;
	void *context;
};

static bool has_stacks(const struct event_plan *plan, const struct counter *counter)
{
	return plan->stack_bytes && counter_has_perf_stacks(counter);
}

static struct perf_event_attr make_attr(const struct event_plan *plan, const struct counter *counter,
					struct attach_mode mode)
{
	struct perf_event_attr attr = attach_mode_apply(mode, counter->attr);
	attr.sample_id_all = 1;
	/* PERF_SAMPLE_PERIOD is set only in frequency mode. With it, the kernel ignores a software event's fixed period
	 * and samples every occurrence. */
	attr.sample_type = RING_SAMPLE_TYPE | (attr.freq ? PERF_SAMPLE_PERIOD : 0);
	if (plan->has_perf_cgroups)
		attr.sample_type |= PERF_SAMPLE_CGROUP;
	if (has_stacks(plan, counter)) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.exclude_callchain_kernel = 1;
		attr.sample_regs_user = registers_perf_mask;
		attr.sample_stack_user = plan->stack_bytes;
	}
	return attr;
}

/* Takes the result of opening a counter. */
static int add_event(struct perf_backend *backend, int fd, size_t counter, unsigned round, opened_event_vec *events)
{
	if (fd < 0)
		return fd;
	vec_add(events, { fd, (int)counter });
	uint64_t id = 0;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return negative_errno();
	map_put(&backend->origins, id, 0, 1 + round + counter * MAX_ATTACH_ROUNDS);
	return 0;
}

static int attach(struct backend *base, pid_t tid, unsigned round, struct attach_mode mode, opened_event_vec *events)
{
	struct perf_backend *backend = (struct perf_backend *)base;
	const struct event_plan *plan = backend->plan;
	const int_vec *cpus = perf_rings_cpus(backend->rings);
	for (size_t index = 0; index < plan->counters.count; index++) {
		const struct counter *counter = &plan->counters.items[index];
		struct perf_event_attr attr = make_attr(plan, counter, mode);
		for (size_t ring = 0; ring < cpus->count; ring++) {
			if (!counter_runs_on(counter, cpus->items[ring]))
				continue;
			int r = add_event(backend, perf_rings_open(backend->rings, ring, &attr, tid), index, round,
					  events);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

static int attach_cpu(struct backend *base, int cpu, int cgroup_fd, opened_event_vec *events)
{
	struct perf_backend *backend = (struct perf_backend *)base;
	const struct event_plan *plan = backend->plan;
	for (size_t index = 0; index < plan->counters.count; index++) {
		const struct counter *counter = &plan->counters.items[index];
		if (!counter_runs_on(counter, cpu))
			continue;
		struct perf_event_attr attr = make_attr(plan, counter, (struct attach_mode){ 0 });
		int r = add_event(backend, perf_rings_open_on_cpu(backend->rings, &attr, cpu, cgroup_fd), index, 0,
				  events);
		if (r < 0)
			return r;
	}
	return 0;
}

static void on_record(void *context, const struct ring_record *record)
{
	struct perf_backend *backend = context;
	uint64_t origin = map_get(&backend->origins, record->id, 0);
	if (origin == 0)
		return;
	origin--;
	unsigned index = (unsigned)(origin / MAX_ATTACH_ROUNDS);
	const struct counter *counter = &backend->plan->counters.items[index];
	struct cursor body = record->body;

	if (record->type == PERF_RECORD_SAMPLE) {
		struct sample sample = {
			.time_ns = record->time_ns,
			.address = record->address,
			.pid = (pid_t)record->pid,
			.tid = (pid_t)record->tid,
			.counter = index,
			.round = origin % MAX_ATTACH_ROUNDS,
			.cpu_index = (unsigned)record->ring,
			.is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
		};
		/* Of the fields that are asked for, this one comes last. */
		if (backend->plan->has_perf_cgroups)
			cursor_peek(body, body.left - sizeof(sample.cgroup_id), &sample.cgroup_id);
		if (counter->attr.freq)
			cursor_read(&body, &sample.period);
		if (has_stacks(backend->plan, counter)) {
			sample.chain = perf_record_parse_chain(&body);
			perf_record_parse_stack(body, &sample.registers, &sample.stack);
			sample.chain_start.fp = sample.registers.values[REGISTER_FP];
			stack_copy_trim(&sample);
		}
		backend->handler(backend->context, &sample);
	} else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
		uint64_t lost = 0;
		cursor_peek(body, record->type == PERF_RECORD_LOST ? sizeof(uint64_t) : 0, &lost);
		backend->base.lost[counter->event] += lost;
	} else if (record->type == PERF_RECORD_THROTTLE) {
		backend->base.throttled++;
	}
}

static void drain(struct backend *base, uint64_t until_ns, sample_handler *handler, void *context)
{
	struct perf_backend *backend = (struct perf_backend *)base;
	backend->handler = handler;
	backend->context = context;
	perf_rings_drain(backend->rings, until_ns, on_record, backend);
}

static void free_backend(struct backend *base)
{
	struct perf_backend *backend = (struct perf_backend *)base;
	perf_rings_free(backend->rings);
	map_clear(&backend->origins);
	free(backend);
}

int perf_backend_new(const struct event_plan *plan, struct backend **ret)
{
	static const struct backend_ops ops = { BACKEND_PERF, attach, drain, free_backend, NULL, attach_cpu };
	struct perf_rings *rings;
	size_t sample_bytes = plan->stack_bytes + SAMPLE_HEAD_BYTES;
	size_t wanted_bytes = MAX(event_plan_ring_bytes(plan), USUAL_SAMPLES_IN_RING * sample_bytes);
	int r = perf_rings_new(plan->host, wanted_bytes, LEAST_SAMPLES_IN_RING * sample_bytes, &rings);
	if (r < 0)
		return r;

	struct perf_backend *backend = xcalloc(1, sizeof(*backend));
	*backend = (struct perf_backend){
		.base = { &ops, perf_rings_wake_fd(rings), perf_rings_bytes(rings) },
		.plan = plan,
		.rings = rings,
	};
	*ret = &backend->base;
	return 0;
}
