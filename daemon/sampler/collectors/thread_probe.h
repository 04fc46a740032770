/* Looks at threads without stopping them: through a BPF task iterator, or else through /proc. */
#pragma once

#include "daemon/messages.h"

struct thread_view {
	pid_t tid;
	uint64_t switch_count; /* changes whenever the thread has run */
	bool has_details;      /* the rest */
	bool is_on_cpu;        /* or may be; its registers mean nothing then */
	enum thread_state state;
	struct registers registers;
};

typedef VEC(struct thread_view) thread_view_vec;

struct thread_probe *thread_probe_new(bool may_use_bpf);
void thread_probe_free(struct thread_probe *probe);

/* Lists a process's threads, in the order of their ids. The details come too if they cost nothing. */
void thread_probe_list(struct thread_probe *probe, pid_t pid, thread_view_vec *ret);
void thread_probe_add_details(pid_t pid, struct thread_view *view);

/* Sets is_on_cpu in each view whose thread has run since it was listed. */
void thread_probe_confirm(struct thread_probe *probe, pid_t pid, thread_view_vec *views);
