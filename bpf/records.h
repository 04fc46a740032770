/* What the BPF programs and the sampler share. */
#pragma once

#include <asm/ptrace.h>
#include <linux/types.h>

#include "common/bounds.h"

/* Where the running kernel keeps things, in bytes. The sampler looks these up only when a program needs them, which
 * takes a tenth of the time of relocating the program. */
struct kernel_layout {
	__u32 task_tid, task_pid, task_pids, task_leader;
	__u32 task_state, task_exit_state, task_on_cpu, task_voluntary_switches, task_forced_switches;
	__u32 pids_level, pids_numbers, number_bytes, number_id, number_namespace, namespace_inode;
	__u32 own_namespace; /* the inode of the daemon's pid namespace; 0 if that is the first one */
};

/* Fixed for each copy of the sampling program. An inherited event keeps its program, but not a cookie. */
struct sample_settings {
	__u16 counter, round;
	__u32 stack_bytes;
	__u64 wake_bytes;       /* the sampler is woken only once the ring holds this much */
	__u64 pace_interval_ns; /* between the samples to keep of an event with a period of 1; 0 keeps them all */
};

struct bpf_sample {
	__u64 time_ns, address, period;
	__u32 pid, tid;
	__u16 counter, round;
	__u16 is_kernel;
	__u16 sampling_shift; /* it stands for 2 to the power of this many samples */
};

/* With stacks, this follows the sample, and the copy follows it. */
struct bpf_stack {
	struct pt_regs registers;
	__u64 copied_bytes;
};

/* A guess that costs only a failed copy when it is wrong, so threads may share a slot. */
#define STACK_END_SLOTS 1024

struct stack_end {
	__u64 tid, readable_from, readable_to;
	__u64 end; /* 0 if it lies beyond what was looked at */
};

struct bpf_task {
	__u32 pid, tid, state, is_on_cpu;
	__u64 switches;
	struct pt_regs registers;
};
