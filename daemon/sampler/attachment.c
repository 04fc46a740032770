#include "daemon/sampler/attachment.h"

#include <fcntl.h>

#include "common/clock.h"

#define FREQUENT_HZ 5000

static int fail_rings(int error, struct failure *failure)
{
	if (error == -ENOMEM)
		return fail(
			failure, error,
			"cannot lock memory for the sample buffers. Stop other profilers, or raise \"ulimit -l\" or "
			"kernel.perf_event_mlock_kb");
	return fail(failure, error, "cannot set up the sample buffers: %s", strerror(-error));
}

static int choose_backend(struct attachment *attachment, const struct trial_order *order, size_t thread_count,
			  struct outbox *outbox, struct failure *failure)
{
	const struct event_plan *plan = &attachment->plan;
	size_t tracking_fds = thread_count * plan->cpus.count;
	size_t perf_fds = tracking_fds +
			  (order->tid_count ? order->tid_count : thread_count) * plan->cpus.count * plan->event_count;
	/* A sample costs the target less on bpf, but only perf can tell when the kernel throttles. */
	bool is_frequent = plan->frequency_hz >= FREQUENT_HZ && plan->frequency_hz <= plan->kernel_max_hz / 2;
	bool prefers_bpf = (perf_fds > MAX_TRACKING_FDS && !order->is_snapshot) ||
			   ((order->stack_bytes || is_frequent) && !plan->wall_hz);
	int r = -EOPNOTSUPP;
	if (order->backend == BACKEND_BPF || (order->backend == BACKEND_AUTO && prefers_bpf))
		r = bpf_backend_new(plan, &attachment->backend);
	if (r < 0 && order->backend == BACKEND_BPF)
		return fail(failure, r, "the bpf backend is not available: %s (%s). Use --backend perf",
			    geteuid() == 0 ? "the kernel will not load its program"
					   : "it needs a daemon that runs as root",
			    strerror(-r));
	bool has_records = (r < 0 || tracking_fds <= MAX_TRACKING_FDS) && !order->is_snapshot;
	if (r < 0)
		r = perf_backend_new(plan, &attachment->backend);
	if (r < 0)
		return fail_rings(r, failure);

	attachment->threads = threads_new(order, outbox);
	attachment->tree = tree_new(order, attachment->access, outbox, attachment->threads, has_records);
	r = has_records ? tracker_new(plan, attachment->tree, attachment->threads, &attachment->tracker) : 0;
	return r < 0 ? fail_rings(r, failure) : 0;
}

static void close_events(struct attachment *attachment)
{
	event_set_free(take_ptr(attachment->events));
	tracker_free(take_ptr(attachment->tracker));
	tree_free(take_ptr(attachment->tree));
	threads_free(take_ptr(attachment->threads));
	if (attachment->backend)
		attachment->backend->ops->free(attachment->backend);
	attachment->backend = NULL;
}

/* Leaves the events disabled. Returns -EAGAIN if a target execed or ended meanwhile. */
static int open_events(struct attachment *attachment, const struct trial_order *order, struct outbox *outbox,
		       target_vec *targets, struct failure *failure)
{
	int r = targets_pin(order, attachment->access, targets, failure);
	if (r == 0 && order->include_children)
		r = targets_pin_descendants(order, attachment->access, targets, failure);
	if (r < 0)
		return r;

	size_t thread_count = 0;
	vec_foreach(target, targets)
		thread_count += target->first_round_threads;
	if (thread_count > order->limits.threads && order->tid_count == 0)
		return fail(failure, -E2BIG,
			    "the target has %zu threads, and the limit \"threads\" in hotasmd.conf is %" PRIu64
			    ". Choose threads with --tid",
			    thread_count, order->limits.threads);
	r = choose_backend(attachment, order, thread_count, outbox, failure);
	if (r < 0)
		return r;

	attachment->events = event_set_new(order, attachment->backend, attachment->tracker);
	for (unsigned round = 0; round < MAX_ATTACH_ROUNDS; round++) {
		r = round > 0 && order->include_children
			    ? targets_pin_descendants(order, attachment->access, targets, failure)
			    : 0;
		if (r == 0)
			r = event_set_attach_round(attachment->events, targets, failure);
		if (r <= 0)
			break;
	}
	return r < 0 ? r : targets_confirm(attachment->access, tree_may_read_memory(order), targets);
}

/* The resolver gets the ids of the first target. */
static int send_setup(struct attachment *attachment, const struct trial_order *order, const struct target *target,
		      struct outbox *outbox)
{
	struct proc_status status;
	struct proc_stat stat;
	_cleanup_vec_ u32_vec groups = { 0 };
	char path[32];
	snprintf(path, sizeof(path), "task/%d/stat", target->pid);
	if (proc_read_status(target->handles.dir_fd, &status, &groups) < 0 ||
	    proc_read_stat(target->handles.dir_fd, path, &stat) < 0 ||
	    access_check(attachment->access, target->handles.dir_fd) < 0)
		return -EAGAIN;
	copy_text(attachment->command, sizeof(attachment->command), stat.name);

	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	setup->limits = order->limits;
	setup->event_count = attachment->plan.event_count;
	setup->may_read_memory = tree_may_read_memory(order);
	setup->has_stacks = order->stack_bytes > 0;
	setup->has_states = attachment->plan.wall_hz > 0;
	setup->is_snapshot = order->is_snapshot;
	setup->target = order->caller;
	if (status.uid != order->caller.uid) {
		setup->target =
			(struct identity){ status.uid, status.gid, (uint32_t)MIN(groups.count, MAX_GROUPS), { 0 } };
		for (uint32_t i = 0; i < setup->target.group_count; i++)
			setup->target.groups[i] = groups.items[i];
	}
	outbox_add_first(outbox, RECORD_SETUP, setup, sizeof(*setup));
	return 0;
}

static void enable(struct attachment *attachment, target_vec *targets)
{
	attachment->enabled_ns = now_ns();
	event_set_enable(attachment->events, targets);
	/* The maps are read with the events on, so that no mapping falls between the two. */
	vec_foreach(target, targets) {
		if (target->is_dropped)
			continue;
		struct thread_owner owner =
			tree_add(attachment->tree, target->pid, take_fd(&target->pidfd), &target->handles);
		vec_foreach(tid, &target->tids)
			threads_add_existing(attachment->threads, owner, *tid);
	}
	/* A thread that was being born just now may have copied its events while they were still off. */
	event_set_enable(attachment->events, targets);
}

int attachment_make(struct attachment *attachment, const struct trial_order *order, struct outbox *outbox,
		    struct failure *failure)
{
	*attachment = (struct attachment){ .plan.refused_event = -1 };
	int r = access_new(order, &attachment->access);
	if (r < 0)
		return fail(failure, r, "cannot start the access check: %s", strerror(-r));
	r = event_plan_make(&attachment->plan, &perf_host_real, order, perf_host_max_hz(), outbox, failure);
	if (r < 0)
		return r;

	for (int attempt = 0; attempt < MAX_ATTACH_ATTEMPTS; attempt++) {
		_cleanup_(targets_clear) target_vec targets = { 0 };
		r = open_events(attachment, order, outbox, &targets, failure);
		if (r >= 0)
			r = send_setup(attachment, order, &targets.items[0], outbox);
		if (r >= 0)
			enable(attachment, &targets);
		if (r != -EAGAIN)
			return r;
		close_events(attachment);
	}
	return fail(
		failure, -EAGAIN,
		"cannot profile pid %d: it kept starting other programs while hotasm attached. Use \"hotasmctl run\"",
		order->pids[0]);
}

void attachment_clear(struct attachment *attachment)
{
	close_events(attachment);
	access_free(take_ptr(attachment->access));
	event_plan_clear(&attachment->plan);
}
