/* The reads of common/os/yama.h, with the same results. Under a private "hotasmctl run" that Yama restricts, hotasmctl
 * makes them: see common/os/memory_proxy.h. In any other sampler, or while hotasmctl does not answer, this process
 * does. A sampler has one connection for its whole life. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

int proxy_client_open_memory(int dir_fd);
ssize_t proxy_client_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size);
int proxy_client_read_syscall(pid_t pid, pid_t tid, char *text, size_t size);

/* If Yama has kept this sampler from seeing where a thread waits, a warning that says so. Else NULL. */
const char *proxy_client_explain_refusal(void);
