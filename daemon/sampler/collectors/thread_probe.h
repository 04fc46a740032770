/* Reads the state and the user-mode registers of threads without stopping them. Root uses a BPF task iterator
 * (bpf/tasks.bpf.c), which gives every register. Otherwise /proc/PID/task/TID/{schedstat,stat,syscall} give only the pc
 * and the stack pointer. */
#pragma once

#include "daemon/messages.h"

struct thread_view {
	pid_t tid;
	uint64_t switch_count; /* its context-switch count, or from /proc a hash of it: only compare for equality */
	bool has_details;      /* the fields below are filled in */
	bool is_on_cpu;        /* or it may be, so its registers are not to be used */
	enum thread_state state;
	struct registers registers;
	/* Only BPF gives the rest, which are otherwise 0. */
	uint64_t cpu_ns;
	uint64_t thread_pointer, stack_start; /* see struct bound_plan */
	char name[TASK_NAME_BYTES];
};

typedef VEC(struct thread_view) thread_view_vec;

struct thread_probe *thread_probe_new(bool may_use_bpf);
void thread_probe_free(struct thread_probe *probe);

/* Lists a process's threads, in the order of their ids. With BPF the views have their details already. From /proc those
 * cost two more reads, which thread_probe_add_details() makes; a thread that has exited gets none. */
void thread_probe_list(struct thread_probe *probe, pid_t pid, thread_view_vec *ret);
void thread_probe_add_details(pid_t pid, struct thread_view *view);

/* Sets is_on_cpu in each view whose thread has run since it was listed. */
void thread_probe_confirm(struct thread_probe *probe, pid_t pid, thread_view_vec *views);
