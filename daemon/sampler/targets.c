#include "daemon/sampler/targets.h"

#include <poll.h>
#include <sys/mman.h>

#include "common/pidfd.h"

#define TRIPWIRE_BYTES 4096

static void target_clear(struct target *target)
{
	if (target->tripwire_page)
		munmap(target->tripwire_page, TRIPWIRE_BYTES);
	closep(&target->tripwire_fd);
	closep(&target->pidfd);
	task_close(&target->handles);
	vec_free(&target->tids);
}

void targets_clear(target_vec *targets)
{
	vec_foreach(target, targets)
		target_clear(target);
	vec_free(targets);
}

/* An event without a ring always reads as hung up, hence the mapping. */
static int set_tripwire(struct target *target)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.remove_on_exec = 1;
	target->tripwire_fd = perf_host_real.open(&attr, target->handles.tid, -1);
	if (target->tripwire_fd < 0)
		return target->tripwire_fd;
	void *page = mmap(NULL, TRIPWIRE_BYTES, PROT_READ, MAP_SHARED, target->tripwire_fd, 0);
	if (page == MAP_FAILED)
		return errno == EPERM ? -ENOMEM : negative_errno();
	target->tripwire_page = page;
	return 0;
}

static int pin(struct access *access, pid_t pid, pid_t named_pid, target_vec *targets)
{
	vec_foreach(known, targets)
		if (known->pid == pid)
			return 0;

	struct target target = { pid, named_pid, pidfd_of(pid), TASK_HANDLES_CLOSED, .tripwire_fd = -1 };
	int r = target.pidfd < 0 ? negative_errno() : task_open_directory(pid, &target.handles);
	/* Nothing at all is opened on a process that is plainly not the caller's. */
	if (r == 0)
		r = access_check(access, target.handles.dir_fd);
	if (r == 0)
		r = set_tripwire(&target);
	if (r == 0)
		r = access_check(access, target.handles.dir_fd);
	if (r < 0) {
		target_clear(&target);
		return r;
	}
	task_list_threads(pid, &target.tids);
	target.first_round_threads = target.tids.count;
	target.tids.count = 0;
	vec_add(targets, target);
	return 0;
}

int targets_pin(const struct trial_order *order, struct access *access, target_vec *targets, struct failure *failure)
{
	for (uint32_t i = 0; i < order->pid_count; i++) {
		pid_t named = order->pids[i], pid = task_from_caller(order, named);
		int r = pid < 0 ? pid : pin(access, pid, named, targets);
		if (r == -ETIMEDOUT)
			return fail(failure, r, "cannot profile pid %d: the access check did not answer. Try again",
				    named);
		if (r == -ENOMEM || r == -EMFILE || r == -ENFILE)
			return fail(
				failure, r,
				"cannot profile pid %d: %s. Raise the daemon's limits on locked memory and open files",
				named, strerror(-r));
		if (r < 0)
			return fail(
				failure, r,
				"cannot profile pid %d: no such process, or it is not yours (setuid, privileged and "
				"non-dumpable programs are not). Check it with \"ps -p %d\"",
				named, named);
	}
	return 0;
}

int targets_pin_descendants(const struct trial_order *order, struct access *access, target_vec *targets,
			    struct failure *failure)
{
	for (size_t i = 0; i < targets->count; i++) {
		_cleanup_vec_ int_vec children = { 0 };
		task_list_children(targets->items[i].pid, &children);
		vec_foreach(child, &children) {
			pin(access, *child, 0, targets);
			if (targets->count > order->limits.processes)
				return fail(failure, -E2BIG,
					    "the tree has more than %" PRIu64 " processes, the limit \"processes\" in "
					    "hotasmd.conf. Start from a process further down",
					    order->limits.processes);
		}
	}
	return 0;
}

int targets_confirm(struct access *access, bool with_memory, target_vec *targets)
{
	vec_foreach(target, targets) {
		task_open_entries(&target->handles, with_memory);
		struct pollfd changes[] = { { target->pidfd, POLLIN, 0 }, { target->tripwire_fd, 0, 0 } };
		target->is_dropped = target->handles.maps_fd < 0 || access_check(access, target->handles.dir_fd) < 0 ||
				     poll(changes, ARRAY_SIZE(changes), 0) != 0;
		if (target->is_dropped && target->named_pid)
			return -EAGAIN;
	}
	return 0;
}
