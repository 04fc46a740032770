/* Unwinds by the chain of frame pointers, as the last resort for a frame without call frame information (CFI). It is
 * used only for code that is known to keep a frame pointer: Go, V8's builtins, and JIT code that a perf map or a
 * jitdump names. Other code may use that register for anything, and a truncated stack is better than a wrong one. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime frame_pointer_runtime;
