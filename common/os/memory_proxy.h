/* What a private daemon's sampler and "hotasmctl run" say to each other under Yama's ptrace_scope 1.
 *
 * Yama lets a process read the memory of its descendants only. hotasmctl is an ancestor of the command and of all that
 * the command starts, and the sampler is not, so hotasmctl makes those system calls for it. Each request is one packet
 * on a SOCK_SEQPACKET socket, and gets one reply. */
#pragma once

#include <stdint.h>

#include "common/bounds.h"

/* Holds the abstract name of the socket. Only a private daemon has this in its environment. */
#define MEMORY_PROXY_VARIABLE "HOTASM_MEMORY_PROXY"

#define MAX_PROXY_DATA_BYTES MAX_STACK_BYTES

struct proxy_request {
	enum {
		PROXY_OPEN_MEMORY,  /* comes with a descriptor of a task's /proc directory; the reply has its "mem" */
		PROXY_READ_MEMORY,  /* process_vm_readv() */
		PROXY_READ_SYSCALL, /* /proc/PID/task/TID/syscall */
	} type;
	int32_t pid, tid;
	uint32_t size; /* the most to read */
	uint64_t address;
};

/* Only as much of `data` is sent as was read. */
struct proxy_reply {
	int32_t result; /* how many bytes were read, or a negative errno */
	char data[MAX_PROXY_DATA_BYTES];
};
