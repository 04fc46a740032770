#include "daemon/sampler/targets/attachment.h"

#include <fcntl.h>
#include <limits.h>

#include "common/os/clock.h"
#include "daemon/sampler/events/bpf_backend.h"

#define FREQUENT_HZ 5000
/* The perf backend needs an event for each thread and CPU, and copies them all to each new thread. */
#define MANY_PERF_EVENTS 512
#define MANY_CPUS 16

#define USUAL_ROUNDS 4
#define ENOUGH_COMPLETE_ROUNDS 3

#define TRACKER_RING_BYTES (256 * KIB)

static int fail_rings(int error, struct failure *failure)
{
	if (error == -ENOMEM)
		return fail(
			failure, error,
			"cannot lock memory for the sample buffers. Stop other profilers, or raise \"ulimit -l\" or "
			"kernel.perf_event_mlock_kb");
	return fail(failure, error, "cannot set up the sample buffers: %s", strerror(-error));
}

static bool contains(const char *text, ssize_t size, const char *part)
{
	return size > 0 && memmem(text, (size_t)size, part, strlen(part));
}

/* The backend is chosen before any resolver has seen a target, so this goes by the program's name. A command that is
 * yet to be run is still a fork of hotasmctl, and has that name among its arguments. */
static bool looks_like_python(const struct trial_spec *spec, const struct target *target)
{
	char text[PATH_MAX];
	int dir_fd = target->inspection.handles.dir_fd;
	if (!spec->from_exec)
		return contains(text, readlinkat(dir_fd, "exe", text, sizeof(text)), "python");
	_cleanup_close_ int fd = openat(dir_fd, "cmdline", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof(text));
	return contains(text, size, "python") || contains(text, size, ".py") || contains(text, size, "pytest");
}

static bool may_run_python(const struct trial_spec *spec, const target_vec *targets)
{
	vec_foreach(target, targets)
		if (looks_like_python(spec, target))
			return true;
	return false;
}

static bool prefers_bpf(const struct event_plan *plan, const struct trial_spec *spec, const target_vec *targets,
			size_t thread_count)
{
	/* Only BPF can capture the Python frames of a running thread. */
	if (spec->stack_bytes && !plan->traits.counts_every_sample && tree_may_read_memory(spec) &&
	    may_run_python(spec, targets))
		return true;
	/* Loading the BPF program takes too long to be worth it for a few events that are opened on demand. */
	if (!plan->traits.opens_events_up_front)
		return false;
	size_t perf_events = (spec->tid_count ? spec->tid_count : thread_count) * plan->cpus.count * plan->event_count;
	if (!plan->is_system_wide && (perf_events > MANY_PERF_EVENTS || plan->cpus.count >= MANY_CPUS))
		return true;
	for (unsigned i = 0; i < plan->event_count; i++)
		if (plan->events[i].can_be_paced)
			return true;
	/* A sample costs the target less on bpf, above all one with a stack. */
	return plan->traits.counts_every_sample && (spec->stack_bytes || plan->frequency_hz >= FREQUENT_HZ);
}

/* Creates the bpf backend if the caller asked for it, or if it suits the trial and loads. Otherwise attachment->backend
 * stays NULL, and make_rings() creates the perf backend. */
static int try_bpf(struct attachment *attachment, const struct trial_spec *spec, const target_vec *targets,
		   size_t thread_count, struct failure *failure)
{
	const struct event_plan *plan = &attachment->plan;
	if (spec->backend == BACKEND_AUTO && prefers_bpf(plan, spec, targets, thread_count))
		attachment->has_bpf_failed = bpf_backend_new(plan, &attachment->backend) < 0;
	if (spec->backend != BACKEND_BPF)
		return 0;

	if (bpf_backend_obstacle(plan))
		return fail(failure, -EOPNOTSUPP,
			    "the bpf backend is not available: %s. Use --backend perf, or a newer kernel",
			    bpf_backend_obstacle(plan));
	int r = bpf_backend_new(plan, &attachment->backend);
	if (r < 0)
		return fail(failure, r, "the bpf backend is not available: %s (%s). Use --backend perf",
			    geteuid() == 0 ? "the kernel will not load its program"
					   : "it needs a daemon that runs as root",
			    strerror(-r));
	return 0;
}

/* Why a trial on the perf backend has no Python frames. */
static enum capture_state find_capture_obstacle(const struct attachment *attachment)
{
	if (bpf_backend_obstacle(&attachment->plan))
		return CAPTURE_NEEDS_KERNEL;
	if (geteuid() != 0)
		return CAPTURE_NEEDS_ROOT;
	return attachment->has_bpf_failed ? CAPTURE_FAILED : CAPTURE_NEEDS_BPF;
}

/* Without root, all rings share one allowance of locked memory, by default 516 KiB for each CPU. The tracker's are made
 * first, and as large as leaves the samples enough. */
static int make_rings(struct attachment *attachment)
{
	size_t tracker_bytes = geteuid() == 0 ? TRACKER_RING_BYTES : TRACKER_RING_BYTES / 2;
	int r = -ENOMEM;
	for (; r == -ENOMEM && tracker_bytes >= MIN_TRACKER_RING_BYTES; tracker_bytes /= 2) {
		tracker_free(take_ptr(attachment->tracker));
		r = tracker_new(attachment->plan.host, tracker_bytes, attachment->tree, &attachment->tracker);
		if (r == 0 && !attachment->backend)
			r = perf_backend_new(&attachment->plan, &attachment->backend);
	}
	tree_set_backend(attachment->tree, attachment->backend, find_capture_obstacle(attachment));
	return r;
}

static void close_events(struct attachment *attachment)
{
	counting_free(take_ptr(attachment->counting));
	event_set_free(take_ptr(attachment->events));
	tracker_free(take_ptr(attachment->tracker));
	tree_free(take_ptr(attachment->tree));
	threads_free(take_ptr(attachment->threads));
	system_wide_free(take_ptr(attachment->wide));
	if (attachment->backend)
		attachment->backend->ops->free(attachment->backend);
	attachment->backend = NULL;
}

/* Opens events in rounds, since threads and processes are born meanwhile, until a round finds no new thread. A
 * target that keeps starting threads always has new ones, but after a few complete rounds those have inherited their
 * events. On a busy machine, where threads end before the sampler gets to them, that takes more rounds. */
static int attach_in_rounds(struct attachment *attachment, const struct trial_spec *spec, target_vec *targets,
			    struct failure *failure)
{
	for (unsigned round = 0; round < MAX_ATTACH_ROUNDS; round++) {
		if (round > 0 && spec->include_children) {
			int r = targets_pin_descendants(spec, attachment->access, targets, failure);
			if (r < 0)
				return r;
		}
		int found = event_set_attach_round(attachment->events, targets, failure);
		if (found <= 0)
			return found;
		if (round + 1 >= USUAL_ROUNDS &&
		    event_set_complete_rounds(attachment->events) >= ENOUGH_COMPLETE_ROUNDS)
			break;
	}
	return 0;
}

/* Pins the targets, opens their events disabled, and checks access again. Returns -EAGAIN if a target execed or ended
 * meanwhile. */
static int open_events(struct attachment *attachment, const struct trial_spec *spec, struct resolvers *resolvers,
		       target_vec *targets, struct failure *failure)
{
	int r = targets_pin(spec, attachment->access, targets, failure);
	if (r == 0 && spec->include_children)
		r = targets_pin_descendants(spec, attachment->access, targets, failure);
	if (r < 0)
		return r;

	size_t thread_count = 0;
	vec_foreach(target, targets)
		thread_count += target->first_round_threads;
	if (thread_count > spec->limits.threads && spec->tid_count == 0)
		return fail(failure, -E2BIG,
			    "the target has %zu threads, and the limit \"threads\" in hotasmd.conf is %" PRIu64
			    ". Choose threads with --tid",
			    thread_count, spec->limits.threads);
	r = try_bpf(attachment, spec, targets, thread_count, failure);
	if (r < 0)
		return r;
	attachment->threads = threads_new(spec);
	attachment->tree = tree_new(spec, attachment->plan.traits.follows_children, attachment->access, resolvers,
				    attachment->threads);
	r = make_rings(attachment);
	if (r == -EMFILE)
		return targets_fail_descriptors(targets, "", failure);
	if (r < 0)
		return fail_rings(r, failure);

	attachment->events = event_set_new(spec, &attachment->plan, attachment->backend, attachment->tracker);
	attachment->counting = counting_new(spec, &attachment->plan, targets);
	r = attach_in_rounds(attachment, spec, targets, failure);
	if (r == 0)
		r = counting_open(attachment->counting, attachment->events, targets, failure);
	if (r < 0)
		return r;
	return targets_confirm(attachment->access, tree_may_read_memory(spec), targets, failure);
}

static void note_command(struct attachment *attachment, const struct target *target)
{
	struct proc_stat stat;
	char path[32];
	snprintf(path, sizeof(path), "task/%d/stat", target->pid);
	if (proc_read_stat(target->inspection.handles.dir_fd, path, &stat) == 0)
		copy_text(attachment->command, sizeof(attachment->command), stat.name);
}

/* It takes two passes: a thread that was being cloned during the first may have inherited its events as they were. */
static void switch_events(struct attachment *attachment, bool is_on)
{
	for (int pass = 0; pass < 2; pass++) {
		if (is_on) {
			counting_enable(attachment->counting);
			event_set_enable(attachment->events);
		} else {
			counting_disable(attachment->counting);
			event_set_disable(attachment->events);
		}
	}
}

void attachment_set_paused(struct attachment *attachment, bool is_paused)
{
	if (is_paused)
		switch_events(attachment, false);
	counting_set_paused(attachment->counting, is_paused);
	threads_set_paused(attachment->threads, is_paused);
	if (!is_paused)
		switch_events(attachment, true);
}

/* Hands the targets to the tree, which reads their maps files, and enables the events. The tracker is already
 * collecting sideband records, so no new mapping can be missed in between. */
static int enable(struct attachment *attachment, const struct trial_spec *spec, target_vec *targets,
		  struct failure *failure)
{
	note_command(attachment, &targets->items[0]);
	event_set_close_dropped(attachment->events, targets);
	counting_close_dropped(attachment->counting, targets);
	vec_foreach(target, targets) {
		if (target->is_dropped)
			continue;
		struct thread_owner owner =
			tree_add(attachment->tree, target->pid, take_fd(&target->pidfd), &target->inspection);
		vec_foreach(tid, &target->tids)
			threads_add_existing(attachment->threads, owner, *tid);
	}
	uint64_t now = now_ns();
	tracker_drain(attachment->tracker, now);
	tree_update(attachment->tree, now);
	if (tree_shortfall(attachment->tree))
		return fail(failure, -E2BIG, "cannot start the trial: %s. Profile fewer processes",
			    tree_shortfall(attachment->tree));

	attachment->enabled_ns = now_ns();
	if (spec->is_paused)
		attachment_set_paused(attachment, true);
	else if (!event_set_waits_for_exec(spec))
		switch_events(attachment, true);
	return 0;
}

static bool has_perf_cgroups(const struct event_plan *plan)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.sample_type = PERF_SAMPLE_CGROUP;
	return cgroups_have_perf_events() && perf_host_try_open(plan->host, &attr) == 0;
}

static int attach_system_wide(struct attachment *attachment, const struct trial_spec *spec, struct resolvers *resolvers,
			      struct failure *failure)
{
	assert(spec->is_caller_root);
	int r = system_wide_new(spec, resolvers, &attachment->wide, failure);
	if (r < 0)
		return r;
	attachment->plan.has_perf_cgroups = has_perf_cgroups(&attachment->plan);
	if (spec->cgroup_id && !attachment->plan.has_perf_cgroups)
		return fail(failure, -EOPNOTSUPP, "this kernel was built without CONFIG_CGROUP_PERF. Use --all");
	r = try_bpf(attachment, spec, &(target_vec){ 0 }, 0, failure);
	if (r < 0)
		return r;
	attachment->threads = threads_new(spec);
	attachment->tree = tree_new(spec, false, attachment->access, resolvers, attachment->threads);
	tree_make_system_wide(attachment->tree, attachment->wide);
	r = make_rings(attachment);
	if (r < 0)
		return fail_rings(r, failure);
	attachment->wide->look_ahead = tracker_look_ahead(attachment->tracker);

	attachment->events = event_set_new(spec, &attachment->plan, attachment->backend, NULL);
	attachment->counting = counting_new(spec, &attachment->plan, &(target_vec){ 0 });
	r = event_set_attach_cpus(attachment->events, cgroups_target_fd(attachment->wide->cgroups));
	if (r == -EACCES || r == -EPERM)
		return fail(failure, r,
			    "the kernel does not let this daemon sample whole CPUs, as in a user namespace or without "
			    "CAP_PERFMON. Use the daemon of the host, as its root, or give --pid with --tree");
	if (r == -ENOENT && spec->cgroup_id)
		return fail(failure, r,
			    "the kernel cannot sample this cgroup: it has just been removed, or no controller has been "
			    "enabled since boot. Write +pids to the root's cgroup.subtree_control, or use --all");
	if (r < 0)
		return fail(failure, r, "cannot open the events on each CPU: %s", strerror(-r));
	attachment->enabled_ns = now_ns();
	attachment_set_paused(attachment, spec->is_paused);
	return 0;
}

int attachment_follow_cpus(struct attachment *attachment)
{
	int unknown_cpu = tracker_follow_cpus(attachment->tracker);
	unsigned arrivals = tracker_cpu_arrivals(attachment->tracker);
	if (!attachment->wide || arrivals == attachment->cpu_arrivals)
		return unknown_cpu;
	/* After a failure, the next drain tries again. */
	if (event_set_attach_cpus(attachment->events, cgroups_target_fd(attachment->wide->cgroups)) == 0)
		attachment->cpu_arrivals = arrivals;
	return unknown_cpu;
}

int attachment_init(struct attachment *attachment, const struct trial_spec *spec, struct failure *failure)
{
	*attachment = (struct attachment){ .plan = { .refused_event = -1, .refused_counted_event = -1 } };
	if (access_would_outlast_setuid(spec))
		return fail(failure, -EPERM,
			    "only root may profile while fs.suid_dumpable is 1, since the kernel would then go on "
			    "sampling a setuid program. An administrator can set it to 0 or 2");
	int r = access_new(spec, &attachment->access);
	if (r < 0)
		return fail(failure, r, "cannot start the access check: %s", strerror(-r));
	return event_plan_init(&attachment->plan, &perf_host_real, spec, perf_host_max_hz(), failure);
}

int attachment_attach(struct attachment *attachment, const struct trial_spec *spec, struct resolvers *resolvers,
		      struct failure *failure)
{
	if (spec->is_system_wide)
		return attach_system_wide(attachment, spec, resolvers, failure);
	for (int attempt = 0; attempt < MAX_ATTACH_ATTEMPTS; attempt++) {
		_cleanup_(targets_clear) target_vec targets = { 0 };
		int r = open_events(attachment, spec, resolvers, &targets, failure);
		if (r == 0)
			return enable(attachment, spec, &targets, failure);
		if (r != -EAGAIN)
			return r;
		close_events(attachment);
	}
	return fail(
		failure, -EAGAIN,
		"cannot profile pid %d: it kept starting other programs while hotasm attached. Use \"hotasmctl run\"",
		spec->pids[0]);
}

void attachment_clear(struct attachment *attachment)
{
	close_events(attachment);
	access_free(take_ptr(attachment->access));
	event_plan_clear(&attachment->plan);
}
