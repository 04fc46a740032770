#pragma once

#include "daemon/resolver/process/process.h"

/* A sentence on how to make the runtime in a process name its JIT code. */
const char *runtime_hint(const struct process *process);

/* Takes note of a mapped file, whose name may tell what the runtime is. */
void runtime_hint_notice_file(struct process *process, const char *path);
