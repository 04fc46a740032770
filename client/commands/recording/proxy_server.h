/* A thread of "hotasmctl run" or "compare" that reads its descendants' memory for a private daemon. Under Yama's
 * ptrace_scope 1 only an ancestor may read a process, and the daemon's sampler is none. common/os/memory_proxy.h has
 * the protocol. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* Listens on a new socket, and makes this process adopt its orphaned descendants, which Yama would otherwise put out of
 * its reach. Returns NULL if there is no socket to be had. */
struct proxy_server *proxy_server_new(bool serves_many);
void proxy_server_free(struct proxy_server *server);

/* The value for MEMORY_PROXY_VARIABLE. */
const char *proxy_server_name(const struct proxy_server *server);

/* Starts the thread. It serves one peer: the first child of that daemon to connect, which is its sampler. With
 * `serves_many`, each later sampler takes the place of the one before. */
int proxy_server_start(struct proxy_server *server, pid_t daemon_pid);
