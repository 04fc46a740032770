/* A connection to the daemon. */
#pragma once

#include "client/commands/options.h"
#include "common/framing.h"
#include "common/log.h"

#define _cleanup_message_ _cleanup_(message_freep)

struct link {
	int fd;
	int private_pidfd;          /* of a daemon that runs for this link alone, or -1 */
	bool launches_targets;      /* set before link_open() by a client whose targets are its descendants */
	struct proxy_server *proxy; /* for a private daemon of such a client, or NULL */
	uint32_t session;
	struct failure failure; /* why the last call failed */
};

#define LINK_CLOSED ((struct link){ .fd = -1, .private_pidfd = -1 })

const char *link_socket_path(const struct options *options);

/* With may_go_private, starts a daemon as the caller if none answers on the default socket. */
int link_open(struct link *link, const struct options *options, bool may_go_private);
void link_close(struct link *link);

/* Sends a request and waits for the reply. The daemon's refusal is a failure too. If `file` is not NULL, it receives
 * the bytes of a profile file. A successful reply to anything but a list has exactly one trial, in plain text. */
int link_call(struct link *link, Hotasm__Request *request, Hotasm__Reply **ret, byte_vec *file);

/* The same for a request about the trial with a name, or with NULL the implied one. */
int link_ask(struct link *link, Hotasm__Request__BodyCase what, const char *trial, Hotasm__Reply **ret, byte_vec *file);

int link_list(struct link *link, bool everyone, Hotasm__Reply **ret);

/* Logs the last failure, and returns EXIT_FAILURE. */
int link_log_failure(const struct link *link);
