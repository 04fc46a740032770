/* The socket that clients connect to: the one that systemd passes, or else one made at a path. */
#pragma once

#include "daemon/service/service.h"

int listener_new(struct service *service, const char *path, struct listener **ret, struct failure *failure);

/* Removes the socket file too, if the listener made it. */
void listener_free(struct listener *listener);
