/* Confines the resolver before it parses anything from a target: resource limits, the target's uid, no capabilities,
 * Landlock and a seccomp allow-list. A target that exploits a parser then gains nothing that its user lacks. */
#pragma once

#include "daemon/messages.h"

/* Afterwards the process can only use the descriptors that it has or is sent, and read files as the target's user.
 * Unless root_fd is -1, landlock_confine() limits which files. The merger can open none. This cannot be undone. */
int sandbox_enter(const struct setup_record *setup, int root_fd);

/* The merger's sandbox, for a process that keeps its own uid: it can open no file. */
int sandbox_enter_without_files(uint64_t memory_bytes);
