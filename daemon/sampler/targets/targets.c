#include "daemon/sampler/targets/targets.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/os/pidfd.h"

static void target_clear(struct target *target)
{
	if (target->tripwire_page)
		munmap(target->tripwire_page, (size_t)getpagesize());
	closep(&target->tripwire_fd);
	closep(&target->pidfd);
	inspection_clear(&target->inspection);
	vec_free(&target->tids);
}

void targets_clear(target_vec *targets)
{
	vec_foreach(target, targets)
		target_clear(target);
	vec_free(targets);
}

/* The tripwire is a dummy event with remove_on_exec, which polls as POLLHUP once its thread has execed or ended. An
 * event without a ring always polls that way, so one page of it is mapped. */
static int set_tripwire(struct target *target)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.remove_on_exec = 1;
	target->tripwire_fd = perf_host_real.open(&attr, target->inspection.handles.tid, -1);
	if (target->tripwire_fd < 0)
		return target->tripwire_fd;
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, target->tripwire_fd, 0);
	if (page == MAP_FAILED)
		return errno == EPERM ? -ENOMEM : negative_errno();
	target->tripwire_page = page;
	return 0;
}

static int open_and_check(struct access *access, struct target *target)
{
	target->pidfd = pidfd_of(target->pid);
	if (target->pidfd < 0)
		return negative_errno();
	int r = task_open_directory(target->pid, &target->inspection.handles);
	if (r < 0)
		return r;
	/* Check access before the tripwire, so that no event is ever opened on a process that is plainly not the
	 * caller's; and after it, since an exec before then would not have tripped it. */
	r = access_check(access, target->inspection.handles.dir_fd);
	if (r < 0)
		return r;
	r = set_tripwire(target);
	if (r < 0)
		return r;
	return access_check(access, target->inspection.handles.dir_fd);
}

static int pin(struct access *access, pid_t pid, pid_t named_pid, target_vec *targets)
{
	vec_foreach(known, targets)
		if (known->pid == pid)
			return 0;

	struct target target = { pid, named_pid, -1, INSPECTION_EMPTY, .tripwire_fd = -1 };
	int r = open_and_check(access, &target);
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

int targets_pin(const struct trial_spec *spec, struct access *access, target_vec *targets, struct failure *failure)
{
	for (uint32_t i = 0; i < spec->pid_count; i++) {
		pid_t named = spec->pids[i], pid = task_from_caller(spec, named);
		int r = pid;
		if (pid >= 0)
			r = pin(access, pid, named, targets);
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

int targets_pin_descendants(const struct trial_spec *spec, struct access *access, target_vec *targets,
			    struct failure *failure)
{
	for (size_t i = 0; i < targets->count; i++) {
		_cleanup_vec_ int_vec children = { 0 };
		task_list_children(targets->items[i].pid, &children);
		vec_foreach(child, &children) {
			int r = pin(access, *child, 0, targets);
			if (r == -EMFILE || r == -ENFILE)
				return targets_fail_descriptors(targets, "", failure);
			if (r == -ENOMEM)
				return fail(failure, r,
					    "cannot lock a page of memory for each of %zu processes. Raise the "
					    "daemon's \"ulimit -l\", or start from a process further down",
					    targets->count);
			if (targets->count > spec->limits.processes)
				return fail(failure, -E2BIG,
					    "the tree has more than %" PRIu64 " processes, the limit \"processes\" in "
					    "hotasmd.conf. Start from a process further down",
					    spec->limits.processes);
		}
	}
	return 0;
}

int targets_fail_descriptors(const target_vec *targets, const char *more_advice, struct failure *failure)
{
	size_t thread_count = 0;
	vec_foreach(target, targets)
		thread_count += target->first_round_threads;
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	return fail(
		failure, -EMFILE,
		"%zu threads in %zu process%s need more descriptors than the %ju that the daemon may open. Raise its "
		"\"ulimit -Hn\" (LimitNOFILE under systemd), or profile fewer%s",
		thread_count, targets->count, targets->count == 1 ? "" : "es", (uintmax_t)limit.rlim_cur, more_advice);
}

static bool has_execed_or_ended(const struct target *target)
{
	struct pollfd changes[] = { { target->pidfd, POLLIN, 0 }, { target->tripwire_fd, 0, 0 } };
	return poll(changes, ARRAY_SIZE(changes), 0) != 0;
}

int targets_confirm(struct access *access, bool with_memory, target_vec *targets, struct failure *failure)
{
	vec_foreach(target, targets) {
		int r = inspection_complete(&target->inspection, access, with_memory);
		if (r == -EMFILE)
			return targets_fail_descriptors(targets, "", failure);
		target->is_dropped = r < 0 || has_execed_or_ended(target);
		if (target->is_dropped && target->named_pid)
			return -EAGAIN;
	}
	return 0;
}
