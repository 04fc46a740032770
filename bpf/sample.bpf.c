/* Runs at each sample of an event on one of a trial's threads or CPUs, and writes it to the trial's ring. */

#include "bpf/task_ids.h"

#include <linux/bpf_perf_event.h>

#include "bpf/capture_frames.h"
#include "bpf/goroutine.h"
#include "bpf/pace.h"
#include "bpf/ring.h"

#define USES_OF_A_PROBE 16
#define SAME_STACK_BYTES (128 * KIB) /* further below a known end, the thread may be on another stack */

char LICENSE[] SEC("license") = "GPL";

const volatile struct sample_settings settings;
__u64 lost;
volatile __u32 sampling_shift; /* keep 1 in 2^shift samples; the sampler sets it while the program runs */

/* The fields of a sample that are known before its room in the ring is reserved. */
struct origin {
	struct bpf_perf_event_data *context;
	__u64 ids, period;
	__u32 sampling_shift, capture_slot;
};

/* A placeholder: before loading the program, the sampler replaces it with the ring that the whole trial shares. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} ring SEC(".maps");

/* Empty until a process has a capture plan. Then it holds hotasm_capture, which takes over from hotasm_sample: an
 * event's own program cannot be replaced, and other trials should not wait for the verifier to check the capture. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} successor SEC(".maps");

/* Where each thread's stack ends, once that has been found. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, STACK_END_SLOTS);
	__type(key, __u32);
	__type(value, struct stack_end);
} stack_ends SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pace);
} paces SEC(".maps");

/* Room for a sample's registers and chain, which are too large for the program's stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct bpf_stack);
} scratch SEC(".maps");

static __always_inline void describe(struct bpf_sample *sample, const struct origin *origin)
{
	sample->time_ns = bpf_ktime_get_ns();
	sample->address = regs_pc(&origin->context->regs);
	sample->period = origin->period;
	sample->cgroup_id = settings.is_system_wide ? bpf_get_current_cgroup_id() : 0;
	sample->pid = origin->ids >> 32;
	sample->tid = (__u32)origin->ids;
	sample->counter = settings.counter;
	sample->round = settings.round;
	sample->sampling_shift = origin->sampling_shift;
	sample->capture_slot = origin->capture_slot;
	sample->is_kernel = regs_are_kernel(&origin->context->regs);
}

static __always_inline void submit(void *record)
{
	bpf_ringbuf_submit(record, bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= settings.wake_bytes
					   ? BPF_RB_FORCE_WAKEUP
					   : BPF_RB_NO_WAKEUP);
}

/* The number of readable bytes from the stack pointer `start` up, at most settings.stack_bytes. It is found by trying
 * to read each page. A read that faults is slow, so the address at which this thread's stack ends is remembered in
 * *known. */
static __always_inline __u64 measure_stack(__u64 start, __u32 tid, struct stack_end *known)
{
	__u64 wanted = start + settings.stack_bytes;
	if (known->uses_left && --known->uses_left == 0)
		known->tid = 0;
	if (known->tid == tid && known->end > start && known->end - start <= SAME_STACK_BYTES)
		return (known->end < wanted ? known->end : wanted) - start;
	if (known->tid == tid && known->readable_from <= start && known->readable_to >= wanted)
		return settings.stack_bytes;

	__u64 end = start / PROBE_STEP_BYTES * PROBE_STEP_BYTES + PROBE_STEP_BYTES;
	char byte;
	for (int step = 0; step < MAX_STACK_BYTES / PROBE_STEP_BYTES && end < wanted &&
			   bpf_probe_read_user(&byte, 1, (void *)end) == 0;
	     step++)
		end += PROBE_STEP_BYTES;
	*known = (struct stack_end){ tid, start / PROBE_STEP_BYTES * PROBE_STEP_BYTES, end, end < wanted ? end : 0,
				     end < wanted ? USES_OF_A_PROBE : 0 };
	return (end < wanted ? end : wanted) - start;
}

/* The verifier needs the size of a reservation to be a constant, so this is inlined once for each value of `room`. */
static __always_inline int write_with_stack(const struct origin *origin, const struct bpf_stack *taken, __u64 size,
					    const __u64 room, struct stack_end *known)
{
	struct bpf_sample *sample =
		ring_reserve(&ring, sizeof(*sample) + sizeof(struct bpf_stack) + BPF_RED_ZONE_BYTES + room);
	if (!sample)
		return -1;
	struct bpf_stack *stack = (void *)(sample + 1);
	describe(sample, origin);
	bpf_probe_read_kernel(&stack->registers, sizeof(stack->registers), &taken->registers);
	stack->chain.length = 0;
	if (taken->chain.length > 0)
		bpf_probe_read_kernel(&stack->chain, sizeof(stack->chain), &taken->chain);
	/* Keeps the compiler from dropping the bounds check below, which the verifier needs to see. */
	asm volatile("" : "+r"(size));
	if (size > room)
		size = room;
	char *copy = (char *)(stack + 1), *sp = (char *)regs_sp(&taken->registers);
	stack->red_zone_bytes = BPF_RED_ZONE_BYTES;
	if (bpf_probe_read_user(copy, BPF_RED_ZONE_BYTES + size, sp - BPF_RED_ZONE_BYTES) < 0) {
		/* The red zone may reach into a page that the thread has never touched. */
		stack->red_zone_bytes = 0;
		if (bpf_probe_read_user(copy + BPF_RED_ZONE_BYTES, size, sp) < 0) {
			known->tid = 0;
			size = 0;
		}
	}
	stack->copied_bytes = size;
	submit(sample);
	return 0;
}

static __always_inline int sample_with_stack(struct origin *origin)
{
	__u32 slot = (__u32)origin->ids % STACK_END_SLOTS, only = 0;
	struct stack_end *known = bpf_map_lookup_elem(&stack_ends, &slot);
	struct bpf_stack *taken = bpf_map_lookup_elem(&scratch, &only);
	if (!known || !taken)
		return -1;
	if (bpf_probe_read_kernel(&taken->registers, sizeof(taken->registers),
				  (void *)bpf_task_pt_regs(bpf_get_current_task_btf())) < 0)
		return -1;
	goroutine_read_chain(&taken->registers, (__u32)origin->ids, &taken->chain);
	__u64 size = measure_stack(regs_sp(&taken->registers), (__u32)origin->ids, known);
	if (size <= 4 * KIB)
		return write_with_stack(origin, taken, size, 4 * KIB, known);
	if (size <= 8 * KIB)
		return write_with_stack(origin, taken, size, 8 * KIB, known);
	if (size <= 16 * KIB)
		return write_with_stack(origin, taken, size, 16 * KIB, known);
	if (size <= 32 * KIB)
		return write_with_stack(origin, taken, size, 32 * KIB, known);
	return write_with_stack(origin, taken, size, MAX_STACK_BYTES, known);
}

/* With this inlined, its frame would lie below the walk's, and together they would pass BPF's 512 bytes of stack. */
static __noinline int sample_after_frames(struct origin *origin)
{
	return sample_with_stack(origin);
}

static __always_inline int sample_alone(const struct origin *origin)
{
	struct bpf_sample *sample = ring_reserve(&ring, sizeof(*sample));
	if (!sample)
		return -1;
	describe(sample, origin);
	submit(sample);
	return 0;
}

/* How many events this one stands for, or 0 if it is to be left out. */
static __always_inline __u64 paced_weight(void)
{
	__u32 only = 0;
	struct pace *pace = bpf_map_lookup_elem(&paces, &only);
	if (!pace)
		return 0;
	__u64 ratio = pace_ratio(pace, bpf_ktime_get_ns(), settings.pace_interval_ns);
	return bpf_get_prandom_u32() % ratio == 0 ? ratio : 0;
}

/* Returning 0 keeps the kernel from writing a sample of its own. */
static __always_inline int take_sample(struct bpf_perf_event_data *context, const int captures)
{
	struct origin origin = { context, 0, context->sample_period, sampling_shift % 32 };
	if (settings.pace_interval_ns) {
		origin.period = paced_weight();
		if (origin.period == 0)
			return 0;
	}
	if (origin.sampling_shift && bpf_get_prandom_u32() & ((1U << origin.sampling_shift) - 1))
		return 0;
	origin.ids = layout.own_namespace ? ids_of(bpf_get_current_task()) : bpf_get_current_pid_tgid();
	/* The idle task, or one outside the daemon's pid namespace. */
	if (origin.ids == 0)
		return 0;
	int r;
	if (captures) {
		r = write_frames(&ring, origin.ids >> 32);
		origin.capture_slot = r;
		if (r >= 0)
			r = sample_after_frames(&origin);
	} else {
		r = settings.stack_bytes ? sample_with_stack(&origin) : sample_alone(&origin);
	}
	if (r < 0)
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

SEC("perf_event")
int hotasm_sample(struct bpf_perf_event_data *context)
{
	if (settings.stack_bytes)
		bpf_tail_call(context, &successor, 0);
	return take_sample(context, 0);
}

SEC("perf_event")
int hotasm_capture(struct bpf_perf_event_data *context)
{
	return take_sample(context, 1);
}
