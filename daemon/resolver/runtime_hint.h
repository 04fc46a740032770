#pragma once

#include "daemon/resolver/process.h"

/* A sentence on how to make the runtime in a process name its JIT code. */
const char *runtime_hint(const struct process *process);
