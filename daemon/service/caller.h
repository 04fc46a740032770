/* Who is at the other end of a connection, as the kernel tells it. */
#pragma once

#include <sys/socket.h>

#include "daemon/messages.h"

struct caller {
	struct ucred peer;
	u32_vec groups;
	bool is_root;
	uint64_t capabilities;
	uint32_t pid_level;     /* how far its pid namespace lies below the daemon's */
	uint64_t pid_namespace; /* 0 for the daemon's own; never the same for two namespaces, even after a reboot */
	int pid_namespace_fd, user_namespace_fd;
};

#define CALLER_UNKNOWN ((struct caller){ .peer.uid = (uid_t)-1, .pid_namespace_fd = -1, .user_namespace_fd = -1 })

/* Learns the ids, which costs next to nothing. */
int caller_read_ids(struct caller *caller, int socket, struct failure *failure);

/* Learns the rest from /proc. Call it right after accept(): before Linux 6.5, only the pid ties a socket to a process.
 */
int caller_identify(struct caller *caller, int socket, struct failure *failure);
void caller_clear(struct caller *caller);
