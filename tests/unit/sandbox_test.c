/* What the resolver can do once it has entered its sandbox. */
#include <fcntl.h>
#include <limits.h>
#include <linux/landlock.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/unit/test.h"

#include "common/os/io.h"
#include "daemon/resolver/process/target_file.h"
#include "daemon/resolver/sandbox.h"

#define UID 61001

static char file[PATH_MAX], other[PATH_MAX];
static int writable_fd;
static const struct setup_record setup = { { UID, UID }, .limits.resolver_bytes = GIB };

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
#ifdef SYS_fork
		return syscall(SYS_fork);
#else
		return fork();
#endif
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
#ifdef SYS_open
		return syscall(SYS_open, file, O_WRONLY);
#else
		return creat(file, 0600);
#endif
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
	copy_text(file, sizeof(file), test_write("file", "text"));
	snprintf(other, sizeof(other), "%s/other", test_directory());
	unlink(other);
	assert_true(chmod(test_directory(), 0777) == 0 && chmod(file, 0666) == 0);
	pid_t pid = fork();
	if (pid == 0) {
		writable_fd = fcntl(open(file, O_WRONLY), F_DUPFD, 100);
		enum outcome outcome = OTHER;
		if (!is_sandboxed || (sandbox_enter(&setup, -1) == 0 && holds_no_capability()))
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

/* Runs a function in a child that has entered the sandbox, and gives its result. */
static int in_sandbox(const struct setup_record *record, int root_fd, int (*run)(const int *fds), const int *fds)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(sandbox_enter(record, root_fd) < 0 ? UINT8_MAX : run(fds));
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static int reopening_error(const int *fds)
{
	struct stat status;
	char byte;
	int fd = target_file_reopen(fds[0], &status);
	return fd < 0 ? -fd : -io_read_exact_at(fd, &byte, 1, 0);
}

static int confined_error(int root_fd, const char *path, int flags)
{
	_cleanup_close_ int fd = open(path, flags | O_CLOEXEC);
	assert_true(fd >= 0);
	return in_sandbox(&setup, root_fd, reopening_error, &fd);
}

TEST(the_resolver_reads_only_its_root_the_system_programs_and_what_it_is_given)
{
	bool has_landlock = syscall(__NR_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
	_cleanup_free_ char *inside = xstrdup(test_write("root/bin/program", "text"));
	_cleanup_free_ char *outside = xstrdup(test_write("state/1.profile", "text"));
	_cleanup_free_ char *root = xasprintf("%s/root", test_directory());
	assert_true(chmod(inside, 0644) == 0 && chmod(outside, 0644) == 0);
	_cleanup_close_ int root_fd = open(root, O_PATH | O_CLOEXEC);

	assert_int_equal(confined_error(-1, outside, O_PATH), 0);
	assert_int_equal(confined_error(root_fd, outside, O_PATH), has_landlock ? EACCES : 0);
	assert_int_equal(confined_error(root_fd, "/etc/passwd", O_PATH), has_landlock ? EACCES : 0);
	assert_int_equal(confined_error(root_fd, outside, O_RDONLY), 0);
	assert_int_equal(confined_error(root_fd, inside, O_PATH), 0);
	assert_int_equal(confined_error(root_fd, "/bin/true", O_PATH), 0);

	_cleanup_close_ int deleted_fd = open(inside, O_PATH | O_CLOEXEC);
	assert_int_equal(unlink(inside), 0);
	assert_int_equal(in_sandbox(&setup, root_fd, reopening_error, &deleted_fd), 0);

	_cleanup_close_ int memory_fd = memfd_create("code", MFD_CLOEXEC);
	assert_int_equal(io_write_all(memory_fd, "x", 1), 0);
	_cleanup_free_ char *memory_path = xasprintf("/proc/self/fd/%d", memory_fd);
	assert_int_equal(confined_error(root_fd, memory_path, O_PATH), 0);
}

TEST(the_merger_opens_no_file)
{
	static const struct setup_record merger = { { UID, UID }, .limits.resolver_bytes = GIB, .is_merger = true };
	_cleanup_close_ int fd = open("/bin/true", O_PATH | O_CLOEXEC);
	assert_int_equal(in_sandbox(&merger, -1, reopening_error, &fd), EPERM);
}

TEST(the_symbolizer_can_do_nothing_that_the_resolver_cannot_and_opens_no_file)
{
	copy_text(file, sizeof(file), test_write("file", "text"));
	snprintf(other, sizeof(other), "%s/other", test_directory());
	pid_t pid = fork();
	if (pid == 0) {
		writable_fd = fcntl(open(file, O_WRONLY), F_DUPFD, 100);
		int refused = 0;
		if (sandbox_enter_without_files(GIB) == 0)
			while (refused <= FORBIDDEN && try(refused) < 0 && errno == EPERM)
				refused++;
		_exit(refused);
	}
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, W_EXITCODE(FORBIDDEN + 1, 0));
}
