/* What the resolver can do once it has entered its sandbox. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/unit/test.h"

#include "common/io.h"
#include "daemon/resolver/sandbox.h"

#define UID 61001

static char file[PATH_MAX], other[PATH_MAX];
static int writable_fd;

/* Each gives a negative number if it failed. */
static long try(int what)
{
	char *argv[] = { "true", NULL };
	uint64_t how[3] = { O_WRONLY };
	switch (what) {
	case 0:
		return socket(AF_UNIX, SOCK_STREAM, 0);
	case 1:
		return socket(AF_INET, SOCK_DGRAM, 0);
	case 2:
		return execv("/bin/true", argv);
	case 3:
		return execveat(AT_FDCWD, "/bin/true", argv, argv + 1, 0);
	case 4:
		return syscall(SYS_fork);
	case 5:
		return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	case 6:
		return open(file, O_WRONLY);
	case 7:
		return open(file, O_RDWR);
	case 8:
		return open(file, O_RDONLY | O_TRUNC);
	case 9:
		return open(other, O_RDONLY | O_CREAT, 0600);
	case 10:
		return syscall(SYS_open, file, O_WRONLY);
	case 11:
		return syscall(SYS_openat2, AT_FDCWD, file, how, sizeof(how));
	case 12:
		return write(writable_fd, "x", 1);
	case 13:
		return rename(file, other);
	case 14:
		return unlink(file);
	case 15:
		return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ? -1
														 : 0;
	case 16:
		return kill(getpid(), 0);
	default:
		return open(file, O_RDONLY);
	}
}

#define FORBIDDEN 17

static bool holds_no_capability(void)
{
	char status[4096] = "";
	io_read_text(AT_FDCWD, "/proc/self/status", status, sizeof(status));
	return strstr(status, "CapInh:\t0000000000000000\nCapPrm:\t0000000000000000\nCapEff:\t0000000000000000\n") &&
	       strstr(status, "CapAmb:\t0000000000000000\n") && strstr(status, "NoNewPrivs:\t1\n");
}

enum outcome {
	SUCCEEDED, /* as /bin/true would say too */
	REFUSED,
	OTHER
};

/* The file is anyone's to change, so only the sandbox can stand in the way. */
static enum outcome try_in_child(int what, bool is_sandboxed)
{
	static const struct identity target = { UID, UID };
	copy_text(file, sizeof(file), test_write("file", "text"));
	snprintf(other, sizeof(other), "%s/other", test_directory());
	unlink(other);
	assert_true(chmod(test_directory(), 0777) == 0 && chmod(file, 0666) == 0);
	pid_t pid = fork();
	if (pid == 0) {
		writable_fd = fcntl(open(file, O_WRONLY), F_DUPFD, 100);
		enum outcome outcome = OTHER;
		if (!is_sandboxed || (sandbox_enter(&target, GIB) == 0 && holds_no_capability()))
			outcome = try(what) >= 0 ? SUCCEEDED : errno == EPERM ? REFUSED : OTHER;
		_exit((int)outcome);
	}
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : OTHER;
}

TEST(the_resolver_cannot_open_a_socket_run_a_program_or_write_a_file_and_holds_no_capability)
{
	for (int what = 0; what < FORBIDDEN; what++) {
		assert_int_equal(10 * what + try_in_child(what, false), 10 * what + SUCCEEDED);
		assert_int_equal(10 * what + try_in_child(what, true), 10 * what + REFUSED);
	}
	assert_int_equal(try_in_child(FORBIDDEN, true), SUCCEEDED);
}
