/* What both BPF programs need before they are loaded: above all the offsets of the kernel's fields, from its BTF. */
#pragma once

#include "bpf/records.h"
#include "common/base.h"

/* Keeps libbpf from writing to the log: a kernel without BPF is an ordinary case. */
void bpf_support_silence(void);

/* Fills in the layout. Its offsets take some milliseconds to read from BTF, so they are read only if `needs_tasks`, or
 * if the daemon is not in the initial pid namespace and ids must be translated. */
int bpf_support_layout(bool needs_tasks, struct kernel_layout *ret);
