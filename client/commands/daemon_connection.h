/* The client's end of the daemon's socket: sends the requests of proto/control.proto, and checks the replies. It
 * reconnects when the daemon restarts, can start a private daemon when none is running, and has a deadline on every
 * wait. */
#pragma once

#include "client/commands/options.h"
#include "common/framing.h"
#include "common/log.h"
#include "common/os/unix_socket.h"

#define _cleanup_message_ _cleanup_(message_freep)

/* How many commands the client will launch and profile, one after another. */
enum launches {
	LAUNCHES_NONE,
	LAUNCHES_ONE,
	LAUNCHES_MANY,
};

struct daemon_connection {
	const char *path;
	int fd;                                    /* -1 while the connection is lost */
	int private_pidfd;                         /* of a daemon that runs for this connection alone, or -1 */
	enum launches launches;                    /* set before daemon_connection_open() */
	struct proxy_server *proxy;                /* for a private daemon of a client that launches, or NULL */
	uint32_t session;                          /* getsid(), by which the daemon prefers this terminal's trials */
	uint64_t timeout_ns;                       /* the wait for an overdue reply, and the time spent on retries */
	bool may_retry;                            /* whether a call is repeated after a hang-up or a rate limit */
	bool has_served;                           /* a request has succeeded */
	bool is_fresh;                             /* the present socket has had no reply yet */
	unsigned lost_connections;                 /* each loss ended the trials attached to that socket */
	char private_path[UNIX_SOCKET_NAME_BYTES]; /* where a private daemon listens, once it has said so */
	struct failure failure;                    /* why the last call failed */
};

#define DAEMON_CONNECTION_CLOSED ((struct daemon_connection){ .fd = -1, .private_pidfd = -1, .may_retry = true })

const char *daemon_connection_socket_path(const struct options *options);

/* Connects to the daemon. With may_go_private, if none listens on the default socket, it starts a private daemon
 * that runs as this user. */
int daemon_connection_open(struct daemon_connection *connection, const struct options *options, bool may_go_private);
void daemon_connection_close(struct daemon_connection *connection);

bool daemon_connection_is_private(const struct daemon_connection *connection);

/* What HOTASM_SOCKET must be for another process to reach this daemon, from any directory; or NULL for the default. The
 * caller frees it. */
char *daemon_connection_shared_path(const struct daemon_connection *connection);

/* Drops the connection, so that the next call reaches whichever daemon listens by then. */
void daemon_connection_disconnect(struct daemon_connection *connection);

/* Sends a request and waits for the reply. If `file` is not NULL, it receives the bytes of a profile file, and the
 * daemon's notes about it are logged unless the caller takes the reply. A successful reply to anything but a list has
 * exactly one trial, whose text is sanitized. Among the failures:
 *   -EPERM       the daemon refused
 *   -EAGAIN      it refused for now, because this user asks too much of it
 *   -ECONNRESET  it has gone away
 *   -ETIMEDOUT   it does not answer */
int daemon_connection_call(struct daemon_connection *connection, Hotasm__Request *request, Hotasm__Reply **ret,
			   byte_vec *file);

/* Sends a stop, fetch, status or remove request about the trial with this name or id. NULL means HOTASM_TRIAL, or
 * else the caller's running or latest trial. */
int daemon_connection_ask(struct daemon_connection *connection, Hotasm__Request__BodyCase what, const char *trial,
			  Hotasm__Reply **ret, byte_vec *file);

/* Sends a pause, resume or mark request, with the same meaning of `trial`. `phase` is for a mark. */
int daemon_connection_switch(struct daemon_connection *connection, Hotasm__Request__BodyCase what, const char *trial,
			     const char *phase);

/* Whether a call failed because the daemon went away or fell silent. */
static inline bool daemon_connection_is_outage(int error)
{
	return error == -ECONNRESET || error == -ETIMEDOUT;
}

int daemon_connection_list(struct daemon_connection *connection, bool everyone, Hotasm__Reply **ret);

/* Logs the last failure, and returns EXIT_FAILURE. */
int daemon_connection_log_failure(const struct daemon_connection *connection);
