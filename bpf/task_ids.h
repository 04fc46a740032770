/* Reads a task's pid and tid as they are in the daemon's pid namespace, for both BPF programs. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/records.h"

#define MAX_PID_LEVEL 32

const volatile struct kernel_layout layout;

#define read_field(type, base, offset) \
	({ \
		type value_ = 0; \
		bpf_probe_read_kernel(&value_, sizeof(value_), (const char *)(base) + (offset)); \
		value_; \
	})

/* Searches the task's upids for the daemon's namespace. bpf_get_ns_current_pid_tgid() will not do: it fails for a task
 * in a namespace below the one asked about. */
static __always_inline __u32 id_in_own_namespace(__u64 task)
{
	__u64 pids = read_field(__u64, task, layout.task_pids);
	__u32 deepest = read_field(__u32, pids, layout.pids_level);
	for (__u32 level = 1; level <= MAX_PID_LEVEL && level <= deepest; level++) {
		__u64 number = pids + layout.pids_numbers + (__u64)level * layout.number_bytes;
		__u64 namespace = read_field(__u64, number, layout.number_namespace);
		if (read_field(__u32, namespace, layout.namespace_inode) == layout.own_namespace)
			return read_field(__u32, number, layout.number_id);
	}
	return 0;
}

/* The pid in the high half, and the tid in the low one. */
static __always_inline __u64 ids_of(__u64 task)
{
	if (layout.own_namespace == 0)
		return (__u64)read_field(__u32, task, layout.task_pid) << 32 | read_field(__u32, task, layout.task_tid);
	return (__u64)id_in_own_namespace(read_field(__u64, task, layout.task_leader)) << 32 |
	       id_in_own_namespace(task);
}

/* See struct bound_plan. 0 for a task with no address space. */
static __always_inline __u64 stack_start_of(__u64 task)
{
	return read_field(__u64, read_field(__u64, task, layout.task_memory), layout.memory_stack_start);
}
