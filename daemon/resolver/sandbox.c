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
	SCMP_SYS(exit_group),  SCMP_SYS(ppoll),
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

/* Sets the soft and the hard limit to a value, or to the present hard limit if that is lower. */
static int limit(int resource, uint64_t value)
{
	struct rlimit old;
	if (getrlimit(resource, &old) < 0)
		return negative_errno();
	value = MIN(value, old.rlim_max);
	if (setrlimit(resource, &(struct rlimit){ value, value }) < 0)
		return negative_errno();
	return 0;
}

static int limit_resources(uint64_t memory_bytes)
{
	int r;
#ifndef WITH_SANITIZERS /* sanitizers map terabytes of shadow memory, and report on stderr */
	/* stderr is the daemon's log, so it is redirected: a target must not be able to put text there through a
	 * library's error message. */
	if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		return negative_errno();
	r = limit(RLIMIT_DATA, memory_bytes);
	if (r < 0)
		return r;
#endif
	r = limit(RLIMIT_NOFILE, RLIM_INFINITY);
	if (r < 0)
		return r;
	return limit(RLIMIT_CORE, 0);
}

static int drop_privileges(const struct identity *target)
{
	/* Only root can change ids. Failing to is no error if the process has the target's uid and gid already, which
	 * happens in user namespaces that deny setgroups(). */
	int r = 0;
	if (geteuid() == 0)
		r = credentials_become(target->uid, target->gid, target->groups, MIN(target->group_count, MAX_GROUPS));
	if (r < 0 && (target->uid != geteuid() || target->gid != getegid()))
		return r;
	/* Become non-dumpable before dropping capabilities: until now, only holding them has kept the target's user
	 * from attaching with ptrace. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return negative_errno();
	r = credentials_set_capabilities(0);
	if (r < 0)
		return r;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return negative_errno();
	return 0;
}

static int enter(const struct identity *identity, uint64_t memory_bytes, int root_fd, bool may_open_files)
{
	int r = limit_resources(memory_bytes);
	if (r < 0)
		return r;
	r = drop_privileges(identity);
	if (r < 0)
		return r;
	/* A change of uid clears the parent-death signal, so it is set afterwards. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return negative_errno();
	r = limit(RLIMIT_NPROC, 0);
	if (r < 0)
		return r;
	if (root_fd >= 0) {
		r = landlock_confine(root_fd);
		if (r < 0)
			return r;
	}
	return filter_calls(may_open_files);
}

int sandbox_enter(const struct setup_record *setup, int root_fd)
{
	return enter(&setup->target, setup->limits.resolver_bytes, root_fd, !setup->is_merger);
}

int sandbox_enter_without_files(uint64_t memory_bytes)
{
	return enter(&(struct identity){ .uid = geteuid(), .gid = getegid() }, memory_bytes, -1, false);
}
