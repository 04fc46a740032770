#include "daemon/resolver/sandbox.h"

#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/os/credentials.h"
#include "daemon/resolver/landlock.h"

#define OPEN_FLAGS_THAT_WRITE (O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND | (O_TMPFILE & ~O_DIRECTORY))

static const int allowed_calls[] = {
	SCMP_SYS(read),        SCMP_SYS(pread64),      SCMP_SYS(lseek),          SCMP_SYS(close),
	SCMP_SYS(fstat),       SCMP_SYS(newfstatat),   SCMP_SYS(fstatfs),        SCMP_SYS(readlinkat),
	SCMP_SYS(poll),        SCMP_SYS(brk),          SCMP_SYS(munmap),         SCMP_SYS(mremap),
	SCMP_SYS(madvise),     SCMP_SYS(futex),        SCMP_SYS(clock_gettime),  SCMP_SYS(getrusage),
	SCMP_SYS(getrandom),   SCMP_SYS(rt_sigreturn), SCMP_SYS(rt_sigprocmask), SCMP_SYS(restart_syscall),
	SCMP_SYS(sigaltstack), SCMP_SYS(getpid),       SCMP_SYS(gettid),         SCMP_SYS(exit),
	SCMP_SYS(exit_group),
};

/* A call that is allowed only with (argument & mask) == value. */
static const struct {
	int call;
	unsigned argument;
	uint64_t mask, value;
} narrowed_calls[] = {
	{ SCMP_SYS(mmap), 2, PROT_EXEC, 0 },
	{ SCMP_SYS(mprotect), 2, PROT_EXEC, 0 },
	{ SCMP_SYS(fcntl), 1, UINT64_MAX, F_GETFD },
	{ SCMP_SYS(fcntl), 1, UINT64_MAX, F_GETFL },
	{ SCMP_SYS(fcntl), 1, UINT64_MAX, F_DUPFD_CLOEXEC },
	{ SCMP_SYS(recvmsg), 0, UINT64_MAX, RESOLVER_FD_RECORDS },
	{ SCMP_SYS(sendto), 0, UINT64_MAX, RESOLVER_FD_RECORDS },
	{ SCMP_SYS(write), 0, UINT64_MAX, RESOLVER_FD_PROFILE },
#ifdef WITH_SANITIZERS
	{ SCMP_SYS(write), 0, UINT64_MAX, STDERR_FILENO },
#endif
};

static int filter_calls(bool may_open_files)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int r = filter ? 0 : -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(allowed_calls) && r == 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(narrowed_calls) && r == 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, narrowed_calls[i].call, 1,
				     SCMP_CMP(narrowed_calls[i].argument, SCMP_CMP_MASKED_EQ, narrowed_calls[i].mask,
					      narrowed_calls[i].value));
	if (r == 0 && may_open_files)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
				     SCMP_A2(SCMP_CMP_MASKED_EQ, OPEN_FLAGS_THAT_WRITE, O_RDONLY));
	if (r == 0)
		r = seccomp_load(filter);
	seccomp_release(filter);
	return r;
}

static int limit(int resource, uint64_t value)
{
	struct rlimit old;
	if (getrlimit(resource, &old) < 0)
		return -1;
	value = MIN(value, old.rlim_max);
	return setrlimit(resource, &(struct rlimit){ value, value });
}

int sandbox_enter(const struct setup_record *setup, int root_fd)
{
	const struct identity *target = &setup->target;
#ifndef WITH_SANITIZERS /* which reserve terabytes, and must be able to report */
	/* The daemon's log is no place for what a target could make this process say. */
	if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0 || limit(RLIMIT_DATA, setup->limits.resolver_bytes) < 0)
		return negative_errno();
#endif
	if (limit(RLIMIT_NOFILE, RLIM_INFINITY) < 0 || limit(RLIMIT_CORE, 0) < 0)
		return negative_errno();

	/* Without root there are no other ids to take, and in some user namespaces root's groups are fixed. */
	int r = geteuid() == 0 ? credentials_become(target->uid, target->gid, target->groups,
						    MIN(target->group_count, MAX_GROUPS))
			       : 0;
	if (r < 0 && (target->uid != geteuid() || target->gid != getegid()))
		return r;
	/* Not dumpable comes first: only its capabilities keep the target's user out until then. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return negative_errno();
	r = credentials_set_capabilities(0);
	if (r < 0)
		return r;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    limit(RLIMIT_NPROC, 0) < 0)
		return negative_errno();
	r = root_fd >= 0 ? landlock_confine(root_fd) : 0;
	return r < 0 ? r : filter_calls(!setup->is_merger);
}
