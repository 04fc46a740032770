#pragma once

#include "daemon/messages.h"

/* Gives up everything but talking on the descriptors that it was started with, and reading files as the target's user:
 * beneath root_fd, unless that is -1, as landlock.h says. The merger can open nothing. It cannot be undone. */
int sandbox_enter(const struct setup_record *setup, int root_fd);
