/* The registers that the kernel keeps of a thread, on the machine that hotasm is built for. Its header defines the type
 * kernel_registers, the regs_*() that read one, BPF_RED_ZONE_BYTES and THREAD_POINTER_MEMBERS. */
#pragma once

#if defined(__x86_64__)
#include "bpf/x86.h"
#elif defined(__aarch64__)
#include "bpf/aarch64.h"
#endif
