/* Code that no file holds: named by a perf map or a jitdump if possible, and read from the live process. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime jit_runtime;
