/* The kernel's two layouts of a thread's registers, turned into the resolver's. */
#pragma once

#include "bpf/records.h"
#include "daemon/messages.h"

/* What to ask perf for: ax to ip, and r8 to r15. */
#define PERF_REGISTER_MASK 0xff01ffULL

/* Reads the part of a perf sample that holds the registers. They stay unknown for a 32-bit thread. */
int registers_from_perf(struct cursor *input, struct registers *ret);
struct registers registers_from_kernel(const struct pt_regs *kernel);
