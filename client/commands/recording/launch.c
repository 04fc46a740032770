#include "client/commands/recording/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/cursor.h"
#include "common/os/io.h"
#include "common/os/unix_socket.h"

/* What the waiting child reads: any number of these, of which the last says to go. */
struct launch_order {
	bool is_go;
	char trial[24], socket_path[UNIX_SOCKET_NAME_BYTES];
};

/* Whether a command exists on the PATH. execvp() fails with EACCES even for one that does not, if the PATH has a
 * directory that cannot be entered. */
static bool is_on_path(const char *name)
{
	const char *list = getenv("PATH");
	struct cursor directories = cursor_of_text(list ? list : ""), directory;
	bool is_found = strchr(name, '/');
	while (!is_found && cursor_field(&directories, ':', &directory)) {
		_cleanup_free_ char *path = xasprintf("%.*s/%s", (int)directory.left, (const char *)directory.at, name);
		is_found = access(path, F_OK) == 0;
	}
	return is_found;
}

static int detach(int output_fd)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (setsid() < 0)
		return negative_errno();
	if (dup2(output_fd, STDOUT_FILENO) < 0)
		return negative_errno();
	if (dup2(output_fd, STDERR_FILENO) < 0)
		return negative_errno();
	close(STDIN_FILENO);
	return open("/dev/null", O_RDONLY) < 0 ? negative_errno() : 0;
}

/* Returns false if the launch has been abandoned. */
static bool await_release(int release_fd)
{
	for (struct launch_order order; io_read_exact(release_fd, &order, sizeof(order)) == 0;) {
		if (order.is_go)
			return true;
		setenv("HOTASM_TRIAL", order.trial, true);
		if (order.socket_path[0])
			setenv("HOTASM_SOCKET", order.socket_path, true);
		else
			unsetenv("HOTASM_SOCKET");
	}
	return false;
}

static _Noreturn void run_child(char *const *argv, int output_fd, int release_fd, int error_fd)
{
	int error = output_fd >= 0 ? -detach(output_fd) : 0;
	if (await_release(release_fd)) {
		if (error == 0) {
			execvp(argv[0], argv);
			error = errno;
		}
		if (error == EACCES && !is_on_path(argv[0]))
			error = ENOENT;
		io_write_all(error_fd, &error, sizeof(error));
	}
	_exit(EXIT_FAILURE);
}

/* With an output_fd of -1, the child is not detached. */
static int prepare(struct launch *launch, char *const *argv, int output_fd)
{
	int release[2], error[2];
	if (pipe2(release, O_CLOEXEC) < 0 || pipe2(error, O_CLOEXEC) < 0)
		return negative_errno();
	*launch = (struct launch){ fork(), release[1], error[0] };
	if (launch->pid < 0)
		return negative_errno();
	if (launch->pid == 0) {
		close(release[1]);
		run_child(argv, output_fd, release[0], error[1]);
	}
	signal(SIGCHLD, SIG_DFL);
	close(release[0]);
	close(error[1]);
	return 0;
}

int launch_prepare(struct launch *launch, char *const *argv)
{
	return prepare(launch, argv, -1);
}

int launch_prepare_detached(struct launch *launch, char *const *argv, int output_fd)
{
	return prepare(launch, argv, output_fd);
}

void launch_tell_trial(const struct launch *launch, const char *id, const char *socket_path)
{
	struct launch_order order = { .is_go = false };
	copy_text(order.trial, sizeof(order.trial), id);
	copy_text(order.socket_path, sizeof(order.socket_path), socket_path ? socket_path : "");
	/* The child may have been killed, which its status will tell. */
	sighandler_t before = signal(SIGPIPE, SIG_IGN);
	io_write_all(launch->release_fd, &order, sizeof(order));
	signal(SIGPIPE, before);
}

int launch_release(struct launch *launch)
{
	int error = 0;
	io_write_all(launch->release_fd, &(struct launch_order){ .is_go = true }, sizeof(struct launch_order));
	io_read_exact(launch->error_fd, &error, sizeof(error));
	closep(&launch->release_fd);
	closep(&launch->error_fd);
	return -error;
}

int launch_shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void launch_abandon(struct launch *launch)
{
	closep(&launch->release_fd);
	closep(&launch->error_fd);
	waitpid(launch->pid, NULL, 0);
}

/* Reaps every child that has exited, since this process may have adopted the command's orphans. Returns whether the
 * command is gone. */
static bool reap_children(pid_t command, int *ret_status)
{
	for (;;) {
		int status = 0;
		pid_t pid = waitpid(-1, &status, WNOHANG);
		if (pid == command)
			*ret_status = status;
		if (pid == command || pid <= 0)
			return pid != 0;
	}
}

int launch_run(struct launch *launch)
{
	static const int caught[] = { SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE };
	sigset_t set, before;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, &before);

	int r = launch_release(launch), status = 0;
	for (siginfo_t info; !reap_children(launch->pid, &status);) {
		/* Only signals from kill() are forwarded. The terminal sends its own, such as Ctrl-C, to the whole
		 * process group, so the command has those already. */
		if (sigwaitinfo(&set, &info) > 0 && info.si_code == SI_USER && info.si_pid != launch->pid)
			kill(launch->pid, info.si_signo);
	}
	while (sigtimedwait(&set, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r < 0 ? r : launch_shell_status(status);
}
