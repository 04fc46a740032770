/* Writes an interpreter's frames (daemon/capture.h) to the ring, ahead of the sample that they belong to. Only the
 * program hotasm_capture does that, and it is loaded only once a process of the trial has a plan.
 *
 * All that a plan leads to is read with bpf_probe_read_user(), which refuses kernel addresses and sees no memory but
 * the sampled thread's own. */
#pragma once

#include "bpf/ring.h"
#include "bpf/task_ids.h"
#include "daemon/capture_walk.h"

/* By pid. A placeholder, as the ring is. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct bound_plan);
} plans SEC(".maps");

struct capture_room {
	struct capture_walk walk;
	struct bpf_capture head;
	struct captured_frame frames[MAX_CAPTURED_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct capture_room);
} capture_rooms SEC(".maps");

CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address)
{
	return bpf_probe_read_user(buffer, size, (void *)address);
}

static __always_inline struct capture_room *find_room(void)
{
	__u32 only = 0;
	return bpf_map_lookup_elem(&capture_rooms, &only);
}

/* A child that the sampler has not heard of yet goes by its parent's plan. The stack's start is the same only as long
 * as neither has called exec, and tells a process from an earlier one with its pid. */
static __always_inline const struct bound_plan *find_plan(__u64 task, __u32 pid)
{
	const struct bound_plan *bound = bpf_map_lookup_elem(&plans, &pid);
	if (!bound) {
		pid = ids_of(read_field(__u64, task, layout.task_parent)) >> 32;
		bound = bpf_map_lookup_elem(&plans, &pid);
	}
	return bound && bound->stack_start == stack_start_of(task) ? bound : 0;
}

/* This and the next are global functions, which the verifier checks once, and not for each call. */
__noinline int hotasm_next_frame(void)
{
	struct capture_room *room = find_room();
	return room && capture_step(0, &room->walk, room->frames);
}

/* Fills the CPU's room, and returns whether the process has a plan. */
__noinline int hotasm_walk_frames(__u32 pid)
{
	__u64 task = bpf_get_current_task();
	const struct bound_plan *bound = find_plan(task, pid);
	struct capture_room *room = find_room();
	if (!bound || !room)
		return 0;
	room->head.plan_id = bound->id;
	room->walk.plan = bound->plan;
	capture_begin(0, &room->walk, read_field(__u64, task, layout.task_thread_pointer));
	for (int i = 0; i <= MAX_CAPTURED_FRAMES && hotasm_next_frame(); i++)
		continue;
	return 1;
}

/* Returns the slot by which the sample finds the frames, 0 if the process has no plan, or -1 if the ring is full. */
static __always_inline int write_frames(void *ring, __u32 pid)
{
	if (!hotasm_walk_frames(pid))
		return 0;
	struct capture_room *room = find_room();
	if (!room)
		return -1;
	room->head.slot = bpf_get_smp_processor_id() + 1;
	room->head.state = room->walk.state;
	__u64 size = sizeof(room->head) + room->walk.count * sizeof(room->frames[0]);
	/* Keeps the compiler from checking the count in place of the size, which the verifier needs to see. */
	asm volatile("" : "+r"(size));
	if (size > sizeof(room->head) + sizeof(room->frames) || !ring_output(ring, &room->head, size))
		return -1;
	return (__u16)room->head.slot;
}
