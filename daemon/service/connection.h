/* The service's end of a client's socket. The client sends a request, gets one reply, and may then send the next.
 * This module frames the messages and applies policy/gate.h, and leaves their meaning to callbacks. Nothing here
 * blocks. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/config.h"
#include "daemon/service/policy/refusals.h"
#include "proto/control.pb-c.h"

struct connection;

struct connection_handlers {
	/* Returns the handlers' own state for a new connection, which the other two get as `peer`. */
	void *(*on_open)(void *context, struct connection *connection);
	/* Must lead to one reply, failure or refusal, now or later. The message is borrowed. */
	void (*on_request)(void *peer, struct cursor message);
	/* The connection is about to be freed, and must not be answered any more. */
	void (*on_close)(void *peer);
	void *context;
};

/* The open connections, and what they share. */
struct connection_pool {
	/* These four are borrowed from the service, which replaces the config at a reload. */
	sd_event *loop;
	const struct config *config;
	struct accounts *accounts;
	struct refusals *refusals;

	bool is_private;   /* see struct service_options */
	char *socket_path; /* where a private daemon listens, which its replies tell; or NULL. Borrowed */
	struct connection_handlers handlers;
	void (*on_hang_up)(void *context); /* called after a connection has ended and left the pool */
	void *context;
	VEC(struct connection *) open;
};

/* Takes over a connected socket. A user who may not have another connection is told so, and the socket is closed. */
void connection_accept(struct connection_pool *pool, int accepted);

/* Closes every connection, without calling on_hang_up. */
void connection_pool_clear(struct connection_pool *pool);

const struct caller *connection_caller(const struct connection *connection);
struct account *connection_account(const struct connection *connection);
bool connection_is_private(const struct connection *connection);

/* Answers the present request, and then sends the bytes of profile_fd, which it takes over, unless that is -1. Neither
 * this function nor the next two ever closes the connection, so they never call a handler. */
void connection_reply(struct connection *connection, Hotasm__Reply *reply, int profile_fd);

/* Answers the present request with an error. The message may hold untrusted text. */
void connection_fail(struct connection *connection, const char *message);

/* Fails the request, and writes that to the audit log. `pid` is that of the request's target, or 0. */
void connection_refuse(struct connection *connection, uint32_t pid, const char *reason);
