/* A backend opens the sampling events and delivers their samples. There are two: perf, with the kernel's mmap rings,
 * and bpf, with a BPF program and one ring buffer. Both produce the same struct sample. */
#pragma once

#include "bpf/records.h"
#include "daemon/sampler/events/event_plan.h"
#include "daemon/stack_record.h"

/* An interpreter's frames; see daemon/capture.h. */
struct sample_capture {
	uint64_t plan_id; /* of the struct bound_plan that was followed, or 0 */
	enum capture_state state;
	struct cursor frames;
};

struct sample {
	uint64_t time_ns, address;
	uint64_t period; /* meaningful only where the kernel varies it */
	pid_t pid, tid;
	unsigned counter;        /* an index into the plan's counters */
	unsigned round;          /* the attach round in which its event was opened */
	unsigned cpu_index;      /* on perf, which has an event for each CPU: that CPU's ring. On bpf, 0 */
	unsigned sampling_shift; /* the backend has already downsampled: this stands for 2^shift samples */
	bool is_kernel;
	struct registers registers; /* of user mode; none are known without stacks */
	struct cursor stack;
	struct chain_start chain_start;
	struct cursor chain;     /* the return addresses along the frame pointers, as 64-bit words; may be empty */
	uint32_t red_zone_bytes; /* how far below the stack pointer that copy starts */
	uint64_t cgroup_id;      /* in the v2 hierarchy; 0 unless the trial is system-wide and the kernel tells */
	struct sample_capture capture;
};

typedef void sample_handler(void *context, const struct sample *sample);

struct opened_event {
	int fd;
	int counter; /* -1 for an event that does not sample */
};

typedef VEC(struct opened_event) opened_event_vec;

/* Whether a thread's events pass to the tasks that it creates (inherit), and whether its next exec enables them
 * (enable_on_exec). */
struct attach_mode {
	bool is_inherited, from_exec;
};

struct backend;

struct backend_ops {
	enum backend_choice choice;
	/* Opens each counter on a thread, disabled, and adds the descriptors to `events`. */
	int (*attach)(struct backend *backend, pid_t tid, unsigned round, struct attach_mode mode,
		      opened_event_vec *events);
	/* Hands over the samples up to until_ns, and perhaps a few later ones. */
	void (*drain)(struct backend *backend, uint64_t until_ns, sample_handler *handler, void *context);
	void (*free)(struct backend *backend);
	/* Does a round's slow work, such as loading programs, ahead of its first attach(). May be NULL. */
	void (*prepare)(struct backend *backend, unsigned round);
	/* As attach(), for all that runs on a CPU, or only for the members of a cgroup unless cgroup_fd is -1. Returns
	 * -ENODEV for a CPU that is offline. */
	int (*attach_cpu)(struct backend *backend, int cpu, int cgroup_fd, opened_event_vec *events);
	/* Follows a plan at each later sample of a process, or with NULL no longer. Only bpf has this. */
	int (*set_plan)(struct backend *backend, pid_t pid, const struct bound_plan *bound);
};

struct backend {
	const struct backend_ops *ops;
	int wake_fd;             /* readable when it is time to drain */
	size_t ring_bytes;       /* of all its rings */
	unsigned sampling_shift; /* set by the collector: the backend may keep just 1 in 2^shift samples */
	/* Totals, as of the last drain. */
	uint64_t lost[MAX_EVENTS], throttled;
};

/* The plan must outlive the backend. */
int perf_backend_new(const struct event_plan *plan, struct backend **ret);
int bpf_backend_new(const struct event_plan *plan, struct backend **ret);

/* What read() returns for an event, given the read_format of attach_mode_apply(). It includes the threads that have
 * inherited the event, live or not. */
struct event_reading {
	uint64_t count, enabled_ns, running_ns;
};

static inline struct perf_event_attr attach_mode_apply(struct attach_mode mode, struct perf_event_attr attr)
{
	attr.inherit = mode.is_inherited;
	attr.enable_on_exec = mode.from_exec;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return attr;
}
