/* Converts a thread's user-mode registers from the kernel's two layouts, a perf sample's and struct pt_regs, to DWARF
 * numbering. The build links the one registers_ARCH.c of its architecture. */
#pragma once

#include "bpf/records.h"
#include "daemon/messages.h"

/* The sample_regs_user to open an event with, for registers_from_perf() to read its samples. */
extern const uint64_t registers_perf_mask;

/* Reads the PERF_SAMPLE_REGS_USER part of a sample. */
int registers_from_perf(struct cursor *input, struct registers *ret);
struct registers registers_from_kernel(const kernel_registers *kernel);
