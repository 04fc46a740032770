/* Identifies the process at the other end of a connection, from the socket's credentials and from /proc. Nothing
 * that the client sends is believed. */
#pragma once

#include <sys/socket.h>

#include "daemon/messages.h"

struct caller {
	struct ucred peer;
	u32_vec groups;
	bool is_root;           /* uid 0 with CAP_SYS_PTRACE, in the daemon's own pid and user namespaces */
	uint64_t capabilities;  /* in its own user namespace */
	uint32_t pid_level;     /* how many levels its pid namespace lies below the daemon's */
	uint64_t pid_namespace; /* an id that no other namespace gets, even after a reboot; 0 for the daemon's own */
	int pid_namespace_fd, user_namespace_fd;
};

#define CALLER_UNKNOWN ((struct caller){ .peer.uid = (uid_t)-1, .pid_namespace_fd = -1, .user_namespace_fd = -1 })

/* Reads the pid, uid, gid and groups from the socket. This is cheap, so it comes before the quotas are checked. */
int caller_read_ids(struct caller *caller, int socket, struct failure *failure);

/* Fills in the other fields from /proc, or fails if this daemon does not serve the caller. Call it right after
 * accept(): before Linux 6.5 only the pid ties a socket to a process, and a pid can be reused. */
int caller_identify(struct caller *caller, int socket, struct failure *failure);
void caller_clear(struct caller *caller);
