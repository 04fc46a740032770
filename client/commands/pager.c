#include "client/commands/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/base.h"

static const char *pager_command(void)
{
	const char *command = getenv("HOTASM_PAGER");
	if (!command)
		command = getenv("PAGER");
	return command ? command : "if command -v less >/dev/null; then exec less; else exec cat; fi";
}

FILE *pager_open(pid_t *ret_pid)
{
	const char *command = pager_command();
	int ends[2];
	if (!command[0] || pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	_cleanup_close_ int reading = ends[0], writing = ends[1];
	*ret_pid = fork();
	if (*ret_pid == 0) {
		/* Unless the user has set LESS: quit if the text fits on one screen (F), pass colours through (R),
		 * and do not clear the screen (X). */
		setenv("LESS", "FRX", false);
		if (dup2(reading, STDIN_FILENO) == STDIN_FILENO)
			execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(EXIT_FAILURE);
	}
	if (*ret_pid < 0)
		return NULL;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	return fdopen(take_fd(&writing), "w");
}

void pager_close(FILE *stream, pid_t pid)
{
	fclose(stream);
	waitpid(pid, NULL, 0);
	signal(SIGINT, SIG_DFL);
}
