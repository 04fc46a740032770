/* Reads a target's memory and /proc/PID/task/TID/syscall, as common/os/yama.h does and with the same results.
 *
 * Under Yama's ptrace_scope 1, only an ancestor of the target may make those reads. So the private daemon of a
 * "hotasmctl run" asks hotasmctl to make them: see common/os/memory_proxy.h. Any other sampler makes them itself, as
 * does this one while hotasmctl does not answer. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

int proxy_client_open_memory(int dir_fd);
ssize_t proxy_client_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size);
int proxy_client_read_syscall(pid_t pid, pid_t tid, char *text, size_t size);

/* If Yama has kept this sampler from seeing where a thread waits, a warning that says so. Else NULL. */
const char *proxy_client_explain_refusal(void);
