/* Accepts connections on the daemon's Unix socket: the one that systemd passes by socket activation, or else one
 * made at a path. */
#pragma once

#include "daemon/service/connection.h"

struct listener;

/* Hands each connection that it accepts to the pool. `path` is used only if systemd passed no socket. */
int listener_new(struct connection_pool *pool, const char *path, struct listener **ret, struct failure *failure);

/* Removes the socket file too, if the listener made it. */
void listener_free(struct listener *listener);
