/* The structs that the BPF programs and the sampler share: the programs' settings, and the records that they write. */
#pragma once

#include <linux/types.h>

#include "bpf/registers.h"
#include "common/bounds.h"
#include "daemon/capture.h"

/* Byte offsets of fields in the running kernel's task_struct, mm_struct, pid, upid and pid_namespace. The sampler reads
 * them from BTF, and only when a program needs them, which takes a tenth of the time of CO-RE relocation. */
struct kernel_layout {
	__u32 task_tid, task_pid, task_pids, task_leader;
	__u32 task_state, task_exit_state, task_on_cpu, task_voluntary_switches, task_forced_switches;
	__u32 task_name, task_cpu_time;
	__u32 task_parent, task_thread_pointer, task_memory, memory_stack_start;
	__u32 pids_level, pids_numbers, number_bytes, number_id, number_namespace, namespace_inode;
	__u32 own_namespace; /* the inode of the daemon's pid namespace; 0 if that is the initial one */
};

/* Constants in .rodata. The program is loaded once per counter and attach round, because an inherited perf event gets
 * its parent's BPF program but not its bpf_cookie. */
struct sample_settings {
	__u16 counter, round;
	__u32 stack_bytes;
	__u64 wake_bytes;       /* the sampler is woken only once the ring holds this much */
	__u64 pace_interval_ns; /* the mean time between kept samples (see pace.h); 0 keeps them all */
	__u64 is_system_wide;
};

struct bpf_sample {
	__u64 time_ns, address, period;
	__u64 cgroup_id; /* only in a system-wide trial */
	__u32 pid, tid;
	__u16 counter, round;
	__u8 is_kernel;
	__u8 sampling_shift; /* it stands for 2 to the power of this many samples */
	__u16 capture_slot;  /* that of its struct bpf_capture, or 0 */
};

/* A capture plan that has passed its check, and the address space that it is for. */
struct bound_plan {
	__u64 id;          /* counts up from 1 for the whole trial; a forked child keeps its parent's */
	__u64 stack_start; /* mm_struct.start_stack, which a fork keeps and an exec chooses anew */
	struct capture_plan plan;
};

/* A record of its own, which is followed by a thread's captured frames. The same CPU's next record is their sample. */
struct bpf_capture {
	__u64 zero; /* where a sample has its time */
	__u64 plan_id;
	__u32 slot;  /* the CPU's number plus 1 */
	__u32 state; /* enum capture_state */
};

/* A goroutine's callers; see goroutine.h. The fields are those of struct chain_start (daemon/stack_record.h). */
struct bpf_chain {
	__u64 fp, saved_pc, saved_return;
	__u64 length;
	__u64 returns[MAX_CHAIN_FRAMES];
};

/* In a trial with stacks, this follows each struct bpf_sample, and is followed by RED_ZONE_BYTES for the
 * memory below the stack pointer, and by copied_bytes from there up. */
struct bpf_stack {
	kernel_registers registers;
	__u32 copied_bytes;
	__u32 red_zone_bytes; /* RED_ZONE_BYTES, or 0 if that memory could not be read */
	struct bpf_chain chain;
};

/* Every page size is a multiple of this, so probing a stack in such steps finds its first unreadable page. */
#define PROBE_STEP_BYTES 4096

/* The size of the cache of stack ends, which is indexed by tid. Threads may share a slot: a miss costs only a new probe
 * of the stack, and an outdated entry one short or failed copy. */
#define STACK_END_SLOTS 1024

struct stack_end {
	__u64 tid, readable_from, readable_to;
	__u64 end;       /* of the stack; 0 if it lies beyond readable_to */
	__u64 uses_left; /* of an end that a probe found, which may be a page that is only not there yet; 0 for a sure
			    one */
};

struct bpf_task {
	__u32 pid, tid, state, is_on_cpu;
	__u64 switches, cpu_ns;
	__u64 thread_pointer, stack_start; /* see struct bound_plan */
	char name[16];                     /* the kernel's TASK_COMM_LEN */
	kernel_registers registers;
};
