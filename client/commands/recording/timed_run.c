#include "client/commands/recording/timed_run.h"

#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/os/clock.h"
#include "common/os/io.h"
#include "common/os/pidfd.h"
#include "common/text.h"

/* The most that Linux gives an ordinary user by default. A command that writes much then seldom waits for us. */
#define PIPE_BYTES (1 << 20)
/* The time that a process gets to clean up after SIGTERM, and then to die of SIGKILL. */
#define GRACE_NS (2 * NS_PER_S)
#define GRACE_POLL_MS 10
/* With the message above them, these fit a terminal of 24 rows. */
#define MAX_TAIL_LINES 20

static sigset_t caught_signals(void)
{
	static const int always[] = { SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGCONT };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		sigaddset(&set, always[i]);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	struct sigaction hang_up;
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

int timed_run_catch_signals(void)
{
	sigset_t set = caught_signals();
	sigprocmask(SIG_BLOCK, &set, NULL);
	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? negative_errno() : fd;
}

static void read_signals(struct timed_run *run, int signal_fd)
{
	for (struct signalfd_siginfo info; read(signal_fd, &info, sizeof(info)) > 0;) {
		if (info.ssi_signo == SIGCONT)
			run->was_paused = true;
		else if (info.ssi_signo != SIGCHLD)
			run->interruption = (int)info.ssi_signo;
	}
}

int timed_run_release_signals(int signal_fd)
{
	struct timed_run none = { 0 };
	read_signals(&none, signal_fd);
	sigset_t set = caught_signals();
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	return none.interruption;
}

int timed_run_prepare(struct timed_run *run, const char *command)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return negative_errno();
	_cleanup_close_ int ours = ends[0], theirs = ends[1];
	fcntl(ours, F_SETPIPE_SZ, PIPE_BYTES);
	io_set_nonblocking(ours);
	*run = (struct timed_run){ .output_fd = -1 };
	/* Adopting the orphans gives us their CPU time, which the shell never learns. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	int r = launch_prepare_detached(&run->launch, (char *[]){ _PATH_BSHELL, "-c", (char *)command, NULL }, theirs);
	if (r < 0)
		return r;
	run->output_fd = take_fd(&ours);
	return 0;
}

void timed_run_abandon(struct timed_run *run)
{
	launch_abandon(&run->launch);
	closep(&run->output_fd);
}

/* Reads what the pipe holds, but no more than a pipeful, so that an endless writer cannot keep us here. */
static void read_output(struct timed_run *run)
{
	char buffer[PIPE_BYTES / 16];
	for (size_t total = 0; total < PIPE_BYTES && run->output_fd >= 0;) {
		ssize_t result = read(run->output_fd, buffer, sizeof(buffer));
		if (result == 0)
			closep(&run->output_fd);
		if (result <= 0)
			return;
		size_t size = (size_t)result;
		for (size_t i = size - MIN(size, sizeof(run->tail)); i < size; i++)
			run->tail[(run->output_bytes + i) % sizeof(run->tail)] = buffer[i];
		run->output_bytes += size;
		total += size;
	}
}

static uint64_t timeval_ns(struct timeval time)
{
	return timespec_ns((struct timespec){ time.tv_sec, time.tv_usec * 1000 });
}

/* Reaps a child if it has exited, and returns its status. Its CPU time counts if it was a part of this run. */
static int reap(struct timed_run *run, pid_t pid)
{
	bool is_of_run = getsid(pid) == run->launch.pid;
	int status = 0;
	struct rusage usage;
	if (wait4(pid, &status, WNOHANG, &usage) == pid && is_of_run)
		run->cpu_ns += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
	return status;
}

/* Reaps the orphans that have exited, and returns whether the shell has. That is left unreaped, so that no other
 * session can get its number. */
static bool has_shell_exited(struct timed_run *run)
{
	for (;;) {
		siginfo_t info = { 0 };
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == run->launch.pid)
			return true;
		if (info.si_pid == 0)
			return false;
		reap(run, info.si_pid);
	}
}

/* Sends a signal, which may be 0, to each live process of a session, and returns whether there was one. A signal to
 * the process group would miss those that make their own, such as timeout(1). */
static bool signal_session(struct timed_run *run, int signal)
{
	pid_t session = run->launch.pid;
	bool has_members = false;
	_cleanup_(closedirp) DIR *processes = io_open_directory(AT_FDCWD, "/proc");
	for (pid_t pid; processes && (pid = io_next_number(processes)) > 0;) {
		if (getsid(pid) != session)
			continue;
		_cleanup_close_ int pidfd = pidfd_of(pid);
		/* The second look proves that the pidfd is not that of a new process with the same number. */
		if (pidfd < 0 || getsid(pid) != session)
			continue;
		bool is_zombie = poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 0) > 0;
		if (!is_zombie)
			has_members |= pidfd_kill(pidfd, signal) == 0;
		else if (pid != session)
			reap(run, pid);
	}
	return has_members;
}

/* Ends what is left of the run, which would otherwise slow the next one, or outlive this process. */
static void end_session(struct timed_run *run)
{
	uint64_t kill_ns = now_ns() + GRACE_NS;
	bool has_members = signal_session(run, SIGTERM);
	while (has_members && now_ns() < kill_ns + GRACE_NS) {
		poll(NULL, 0, GRACE_POLL_MS);
		read_output(run);
		has_members = signal_session(run, now_ns() < kill_ns ? 0 : SIGKILL);
	}
}

int timed_run_execute(struct timed_run *run, int signal_fd)
{
	read_signals(run, signal_fd);
	run->was_paused = false;
	if (run->interruption) {
		timed_run_abandon(run);
		return 0;
	}
	uint64_t start_ns = now_ns();
	int r = launch_release(&run->launch);
	while (!run->interruption && !has_shell_exited(run)) {
		struct pollfd wakers[] = { { signal_fd, POLLIN, 0 }, { run->output_fd, POLLIN, 0 } };
		poll(wakers, ARRAY_SIZE(wakers), -1);
		read_signals(run, signal_fd);
		read_output(run);
	}
	run->wall_ns = now_ns() - start_ns;
	read_signals(run, signal_fd);

	end_session(run);
	read_output(run);
	closep(&run->output_fd);
	run->status = launch_shell_status(reap(run, run->launch.pid));
	return r;
}

static void print_line(char *line, FILE *out)
{
	if (ends_with(line, "\r"))
		line[strlen(line) - 1] = '\0';
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	_cleanup_free_ char *shown = text_sanitize(line);
	fprintf(out, "  | %s\n", shown);
}

void timed_run_print_tail(const struct timed_run *run, FILE *out)
{
	char text[sizeof(run->tail) + 1];
	size_t size = MIN(run->output_bytes, sizeof(run->tail));
	uint64_t skipped = run->output_bytes - size;
	for (size_t i = 0; i < size; i++) {
		text[i] = run->tail[(skipped + i) % sizeof(run->tail)];
		if (text[i] == '\0')
			text[i] = '?';
	}
	if (size == 0)
		return;
	size -= text[size - 1] == '\n';
	text[size] = '\0';

	size_t start = size;
	for (unsigned lines = 1; start > 0; start--)
		if (text[start - 1] == '\n' && ++lines > MAX_TAIL_LINES)
			break;
	if (skipped + start > 0)
		fprintf(out, "  (%" PRIu64 " bytes before this are left out)\n", skipped + start);
	for (char *rest = text + start; rest;)
		print_line(strsep(&rest, "\n"), out);
}
