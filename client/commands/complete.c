#include "client/commands/complete.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "client/commands/daemon_connection.h"
#include "common/bounds.h"
#include "common/os/io.h"

void complete_pids(void)
{
	_cleanup_(closedirp) DIR *processes = io_open_directory(AT_FDCWD, "/proc");
	for (pid_t pid; processes && (pid = io_next_number(processes)) > 0;) {
		char name[16];
		struct stat status;
		snprintf(name, sizeof(name), "%d", pid);
		if (pid != getpid() && fstatat(dirfd(processes), name, &status, 0) == 0 &&
		    (status.st_uid == geteuid() || geteuid() == 0))
			puts(name);
	}
}

void complete_trials(const char *socket_path)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	if (daemon_connection_open(&connection, &(struct options){ .socket_path = socket_path }, false) < 0)
		return;
	/* The user's shell hangs until this returns, so a slow daemon gets one second and no retry. */
	connection.timeout_ns = NS_PER_S;
	connection.may_retry = false;
	if (daemon_connection_list(&connection, false, &reply) < 0)
		return;
	for (size_t i = 0; i < reply->n_trials; i++) {
		printf("%" PRIu64 "\n", reply->trials[i]->id);
		if (reply->trials[i]->name[0])
			puts(reply->trials[i]->name);
	}
}
