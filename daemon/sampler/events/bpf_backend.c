/* The bpf backend: one event for each thread, on any CPU, with a BPF program (bpf/sample.bpf.c) that writes to one ring
 * for the whole trial. */

#include "daemon/sampler/events/bpf_backend.h"

#include <bpf/bpf.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "daemon/sampler/events/bpf_support.h"
#include "daemon/sampler/events/cpu/registers.h"
#include "daemon/sampler/events/cpu/stack_copy.h"

#include "bpf/sample.skel.h"

#define MAX_CAPTURED_PROCESSES DEFAULT_PROCESSES
#define MIN_RING_BYTES (256 * KIB)
#define MIN_RING_STACKS 16 /* at a low rate, a smaller ring would wake the sampler for every few samples */
static_assert(MIN_RING_BYTES >= 4 * (MAX_STACK_BYTES + KIB), "a ring must hold several of the largest samples");

/* Two instances of the object, each with one of its programs loaded. */
struct program_copy {
	struct sample_bpf *first;     /* which the events have */
	struct sample_bpf *successor; /* to which it hands its samples, once the trial has a capture plan; or NULL */
};

/* A CPU's latest struct bpf_capture, which waits for its sample. */
struct held_capture {
	struct bpf_capture head;
	byte_vec frames;
};

struct bpf_backend {
	struct backend base;
	const struct event_plan *plan;
	struct kernel_layout layout;
	int ring_fd;
	struct ring_buffer *ring;
	/* For each round and counter; loaded when it is first needed. */
	struct program_copy programs[MAX_ATTACH_ROUNDS][MAX_EVENTS * MAX_CORE_TYPES];
	int plans_fd;                  /* -1 until there is a capture plan */
	int capture_error;             /* why plans cannot be followed, or 0 */
	VEC(struct held_capture) held; /* by slot */
	struct throttle_watch throttle_watch;
	sample_handler *handler;
	void *context;
	uint64_t until_ns;
};

static struct sample_bpf *running_program(const struct program_copy *copy)
{
	return copy->successor ? copy->successor : copy->first;
}

static int load_instance(const struct bpf_backend *backend, unsigned round, unsigned counter, bool captures,
			 struct sample_bpf **ret)
{
	struct sample_bpf *program = sample_bpf__open();
	if (!program)
		return negative_errno();
	program->rodata->layout = backend->layout;
	const struct event_plan *plan = backend->plan;
	bool is_paced = plan->events[plan->counters.items[counter].event].can_be_paced;
	program->rodata->settings = (struct sample_settings){
		.counter = (uint16_t)counter,
		.round = (uint16_t)round,
		.stack_bytes = plan->stack_bytes,
		.wake_bytes = backend->base.ring_bytes / 4,
		.pace_interval_ns = is_paced ? NS_PER_S / plan->frequency_hz : 0,
		.is_system_wide = plan->is_system_wide,
	};
	bpf_program__set_autoload(program->progs.hotasm_sample, !captures);
	bpf_map__set_autocreate(program->maps.successor, !captures && plan->stack_bytes);
	bpf_program__set_autoload(program->progs.hotasm_capture, captures);
	bpf_map__set_autocreate(program->maps.plans, captures);
	bpf_map__set_autocreate(program->maps.capture_rooms, captures);
	int r = bpf_map__reuse_fd(program->maps.ring, backend->ring_fd);
	if (r == 0 && captures)
		r = bpf_map__reuse_fd(program->maps.plans, backend->plans_fd);
	if (r == 0)
		r = sample_bpf__load(program);
	if (r < 0) {
		sample_bpf__destroy(program);
		return r;
	}
	*ret = program;
	return 0;
}

/* After a failure, the first program goes on taking samples. */
static void add_successor(struct bpf_backend *backend, unsigned round, unsigned counter)
{
	struct program_copy *copy = &backend->programs[round][counter];
	struct sample_bpf *successor = NULL;
	if (!copy->first || backend->plans_fd < 0 || backend->capture_error)
		return;
	backend->capture_error = load_instance(backend, round, counter, true, &successor);
	if (!successor)
		return;
	successor->bss->sampling_shift = backend->base.sampling_shift;
	int only = 0, fd = bpf_program__fd(successor->progs.hotasm_capture);
	backend->capture_error = bpf_map_update_elem(bpf_map__fd(copy->first->maps.successor), &only, &fd, 0);
	if (backend->capture_error)
		sample_bpf__destroy(successor);
	else
		copy->successor = successor;
}

/* Loads the copy of the program for a round and a counter, unless it is loaded already. Returns its descriptor. */
static int load_program(struct bpf_backend *backend, unsigned round, unsigned counter)
{
	struct program_copy *copy = &backend->programs[round][counter];
	if (!copy->first) {
		int r = load_instance(backend, round, counter, false, &copy->first);
		if (r < 0)
			return r;
		add_successor(backend, round, counter);
	}
	return bpf_program__fd(copy->first->progs.hotasm_sample);
}

static int begin_capturing(struct bpf_backend *backend)
{
	int r = bpf_support_layout(true, &backend->layout);
	if (r < 0)
		return r;
	backend->plans_fd = bpf_map_create(BPF_MAP_TYPE_HASH, "hotasm_plans", sizeof(uint32_t),
					   sizeof(struct bound_plan), MAX_CAPTURED_PROCESSES, NULL);
	if (backend->plans_fd < 0)
		return backend->plans_fd;
	for (unsigned round = 0; round < MAX_ATTACH_ROUNDS; round++)
		for (unsigned index = 0; index < backend->plan->counters.count; index++)
			add_successor(backend, round, index);
	return backend->capture_error;
}

static int set_plan(struct backend *base, pid_t pid, const struct bound_plan *bound)
{
	struct bpf_backend *backend = (struct bpf_backend *)base;
	if (!bound)
		return bpf_map_delete_elem(backend->plans_fd, &pid);
	if (backend->plans_fd < 0 && !backend->capture_error)
		backend->capture_error = begin_capturing(backend);
	if (backend->capture_error)
		return backend->capture_error;
	return bpf_map_update_elem(backend->plans_fd, &pid, bound, 0);
}

/* Errors are ignored here: attach() loads the program again, and reports them. */
static void prepare(struct backend *base, unsigned round)
{
	struct bpf_backend *backend = (struct bpf_backend *)base;
	for (unsigned index = 0; index < backend->plan->counters.count; index++)
		load_program(backend, round, index);
}

struct perf_event_attr bpf_backend_attr(const struct event_plan *plan, const struct counter *counter)
{
	struct perf_event_attr attr = counter->attr;
	if (plan->events[counter->event].can_be_paced) {
		attr.freq = 0;
		attr.sample_period = 1;
	}
	attr.sample_type = attr.freq ? PERF_SAMPLE_PERIOD : 0;
	/* Without this, Intel's driver collects precise samples with a fixed period in batches ("large PEBS"), and runs
	 * the program only for the last of each. Nobody is woken, since the program lets no sample through to perf. */
	attr.watermark = 0;
	attr.wakeup_events = 1;
	return attr;
}

/* Takes the result of opening a counter, and gives the event its program. */
static int add_event(struct bpf_backend *backend, int fd, unsigned counter, unsigned round, opened_event_vec *events)
{
	if (fd < 0)
		return fd;
	vec_add(events, { fd, (int)counter });
	int program_fd = load_program(backend, round, counter);
	if (program_fd < 0)
		return program_fd;
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0 ? negative_errno() : 0;
}

static int attach(struct backend *base, pid_t tid, unsigned round, struct attach_mode mode, opened_event_vec *events)
{
	struct bpf_backend *backend = (struct bpf_backend *)base;
	const struct event_plan *plan = backend->plan;
	for (unsigned index = 0; index < plan->counters.count; index++) {
		struct perf_event_attr attr =
			attach_mode_apply(mode, bpf_backend_attr(plan, &plan->counters.items[index]));
		/* The program must be loaded before the event is opened: a thread that is cloned in between would
		 * inherit the event without it. */
		int r = load_program(backend, round, index);
		if (r >= 0)
			r = add_event(backend, plan->host->open(&attr, tid, -1), index, round, events);
		if (r < 0)
			return r;
	}
	return 0;
}

static int attach_cpu(struct backend *base, int cpu, int cgroup_fd, opened_event_vec *events)
{
	struct bpf_backend *backend = (struct bpf_backend *)base;
	const struct event_plan *plan = backend->plan;
	for (unsigned index = 0; index < plan->counters.count; index++) {
		const struct counter *counter = &plan->counters.items[index];
		if (!counter_runs_on(counter, cpu))
			continue;
		struct perf_event_attr attr =
			attach_mode_apply((struct attach_mode){ 0 }, bpf_backend_attr(plan, counter));
		int r = add_event(backend, perf_host_open_on_cpu(&attr, cpu, cgroup_fd), index, 0, events);
		if (r < 0)
			return r;
	}
	return 0;
}

/* Tells the BPF program where this thread's stack ends, so that it copies no further in later samples. */
static void remember_stack_end(const struct bpf_backend *backend, const struct sample *sample)
{
	uint32_t slot = (uint32_t)sample->tid % STACK_END_SLOTS;
	struct stack_end known = { (uint32_t)sample->tid, .end = sample->registers.values[REGISTER_SP] -
								 sample->red_zone_bytes + sample->stack.left };
	const struct sample_bpf *program = running_program(&backend->programs[sample->round][sample->counter]);
	bpf_map_update_elem(bpf_map__fd(program->maps.stack_ends), &slot, &known, 0);
}

/* The end that a probe finds is a page's. Any other end of a short copy is one that the program was told. */
static bool ends_where_remembered(const struct bpf_backend *backend, uint64_t sp, uint32_t copied_bytes)
{
	return copied_bytes < backend->plan->stack_bytes && (sp + copied_bytes) % PROBE_STEP_BYTES != 0;
}

/* The struct bpf_stack is read in place, since most of it is room for a chain, which few samples have. */
static void add_stack(const struct bpf_backend *backend, struct cursor input, struct sample *sample)
{
	struct cursor head;
	if (cursor_take(&input, sizeof(struct bpf_stack), &head) < 0)
		return;
	const struct bpf_stack *stack = (const void *)head.at;
	const struct bpf_chain *chain = &stack->chain;
	sample->registers = registers_from_kernel(&stack->registers);
	if (chain->length > 0 && chain->length <= MAX_CHAIN_FRAMES) {
		sample->chain = cursor_of(chain->returns, chain->length * sizeof(chain->returns[0]));
		sample->chain_start = (struct chain_start){ chain->fp, chain->saved_pc, chain->saved_return };
	}
	sample->red_zone_bytes = stack->red_zone_bytes;
	cursor_skip(&input, RED_ZONE_BYTES - stack->red_zone_bytes);
	cursor_take(&input, (uint64_t)stack->red_zone_bytes + stack->copied_bytes, &sample->stack);
	if (ends_where_remembered(backend, sample->registers.values[REGISTER_SP], stack->copied_bytes))
		return;
	if (stack_copy_trim(sample))
		remember_stack_end(backend, sample);
}

/* The kernel throttles only events that interrupt: clocks and hardware. */
static void watch_throttling(struct bpf_backend *backend, const struct sample *sample)
{
	const struct event_plan *plan = backend->plan;
	const struct planned_event *event = &plan->events[plan->counters.items[sample->counter].event];
	if (event->is_time || event->is_hardware)
		backend->base.throttled +=
			throttle_watch_note(&backend->throttle_watch, plan->throttle, sample->tid,
					    sample->counter * MAX_ATTACH_ROUNDS + sample->round, sample->time_ns);
}

static void hold_capture(struct bpf_backend *backend, struct cursor input)
{
	struct bpf_capture head;
	if (cursor_read(&input, &head) < 0 || head.slot > UINT16_MAX)
		return;
	struct held_capture *held = vec_at(&backend->held, head.slot);
	held->head = head;
	held->frames.count = 0;
	vec_append(&held->frames, input.at, input.left);
}

static struct sample_capture find_capture(const struct bpf_backend *backend, size_t slot)
{
	if (slot == 0 || slot >= backend->held.count)
		return (struct sample_capture){ 0 };
	const struct held_capture *held = &backend->held.items[slot];
	return (struct sample_capture){ held->head.plan_id, held->head.state,
					cursor_of(held->frames.items, held->frames.count) };
}

static int on_record(void *context, void *data, size_t size)
{
	struct bpf_backend *backend = context;
	struct cursor input = cursor_of(data, size);
	uint64_t time_ns;
	if (cursor_peek(input, 0, &time_ns) == 0 && time_ns == 0) {
		hold_capture(backend, input);
		return 0;
	}
	struct bpf_sample record;
	if (cursor_read(&input, &record) < 0 || record.counter >= backend->plan->counters.count)
		return 0;
	struct sample sample = {
		.time_ns = record.time_ns,
		.address = record.address,
		.period = record.period,
		.pid = (pid_t)record.pid,
		.tid = (pid_t)record.tid,
		.counter = record.counter,
		.round = record.round,
		.sampling_shift = record.sampling_shift,
		.is_kernel = record.is_kernel,
		.cgroup_id = record.cgroup_id,
		.capture = find_capture(backend, record.capture_slot),
	};
	if (input.left > 0)
		add_stack(backend, input, &sample);
	watch_throttling(backend, &sample);
	backend->handler(backend->context, &sample);
	/* Stop at the first sample past until_ns. ring_buffer__consume() would otherwise go on for as long as samples
	 * keep coming. */
	return record.time_ns > backend->until_ns ? -EAGAIN : 0;
}

static void drain(struct backend *base, uint64_t until_ns, sample_handler *handler, void *context)
{
	struct bpf_backend *backend = (struct bpf_backend *)base;
	backend->handler = handler;
	backend->context = context;
	backend->until_ns = until_ns;
	epoll_wait(base->wake_fd, &(struct epoll_event){ 0 }, 1, 0);
	ring_buffer__consume(backend->ring);

	memset(base->lost, 0, sizeof(base->lost));
	for (unsigned round = 0; round < MAX_ATTACH_ROUNDS; round++) {
		for (size_t i = 0; i < backend->plan->counters.count; i++) {
			const struct program_copy *copy = &backend->programs[round][i];
			if (!copy->first)
				continue;
			uint64_t lost = copy->first->bss->lost + (copy->successor ? copy->successor->bss->lost : 0);
			base->lost[backend->plan->counters.items[i].event] += lost;
			running_program(copy)->bss->sampling_shift = base->sampling_shift;
		}
	}
}

static void free_backend(struct backend *base)
{
	struct bpf_backend *backend = (struct bpf_backend *)base;
	for (unsigned round = 0; round < MAX_ATTACH_ROUNDS; round++) {
		for (size_t i = 0; i < backend->plan->counters.count; i++) {
			sample_bpf__destroy(backend->programs[round][i].first);
			sample_bpf__destroy(backend->programs[round][i].successor);
		}
	}
	vec_foreach(held, &backend->held)
		vec_free(&held->frames);
	vec_free(&backend->held);
	closep(&backend->plans_fd);
	ring_buffer__free(backend->ring);
	closep(&backend->ring_fd);
	closep(&base->wake_fd);
	free(backend);
}

static int set_up(struct bpf_backend *backend)
{
	bpf_support_silence();
	backend->ring_fd =
		bpf_map_create(BPF_MAP_TYPE_RINGBUF, "hotasm_ring", 0, 0, (uint32_t)backend->base.ring_bytes, NULL);
	if (backend->ring_fd < 0)
		return backend->ring_fd;
	backend->ring = ring_buffer__new(backend->ring_fd, on_record, backend, NULL);
	/* The ring polls as readable whenever it holds anything. Edge-triggered epoll fires only on the program's
	 * forced wake-ups, which come once the ring is a quarter full. */
	backend->base.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (!backend->ring || epoll_ctl(backend->base.wake_fd, EPOLL_CTL_ADD, backend->ring_fd,
					&(struct epoll_event){ .events = EPOLLIN | EPOLLET }) < 0)
		return negative_errno();
	int r = bpf_support_layout(false, &backend->layout);
	if (r < 0)
		return r;
	return load_program(backend, 0, 0);
}

const char *bpf_backend_obstacle(const struct event_plan *plan)
{
	if (plan->stack_bytes == 0 || !kernel_version_can_hang_on_bpf_stacks(plan->kernel))
		return NULL;
	if (plan->kernel.major == 0)
		return "copying stacks with BPF can freeze some kernels, and uname does not tell which this one is";
	return "copying stacks with BPF can freeze this kernel, a fault that Linux 6.1.36, 6.3.10 and 6.4 have mended";
}

int bpf_backend_new(const struct event_plan *plan, struct backend **ret)
{
	if (bpf_backend_obstacle(plan))
		return -EOPNOTSUPP;
	static const struct backend_ops ops = {
		BACKEND_BPF, attach, drain, free_backend, prepare, attach_cpu, set_plan
	};
	struct bpf_backend *backend = xcalloc(1, sizeof(*backend));
	*backend = (struct bpf_backend){
		.base = { &ops, -1, MIN_RING_BYTES }, .plan = plan, .ring_fd = -1, .plans_fd = -1
	};
	size_t wanted_bytes =
		MAX(event_plan_ring_bytes(plan) * plan->cpus.count, MIN_RING_STACKS * (size_t)plan->stack_bytes);
	while (backend->base.ring_bytes < MIN(wanted_bytes, MAX_RING_BYTES))
		backend->base.ring_bytes *= 2;
	int r = set_up(backend);
	if (r < 0) {
		free_backend(&backend->base);
		return r;
	}
	*ret = &backend->base;
	return 0;
}
