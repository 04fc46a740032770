/* What loading any of the BPF programs takes. */
#pragma once

#include "bpf/records.h"
#include "common/base.h"

/* Keeps libbpf from writing to the log: a kernel without BPF is an ordinary case. */
void bpf_support_silence(void);

/* Reads the kernel's types, which takes some milliseconds, if `needs_tasks` or if the daemon is in a container. */
int bpf_support_layout(bool needs_tasks, struct kernel_layout *ret);
