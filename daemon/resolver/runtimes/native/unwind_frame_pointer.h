/* The last resort for a frame without call frame information (CFI). The chain of frame pointers is followed in code
 * that is known to keep one: Go, V8's builtins, and JIT code that a perf map or a jitdump names. Other code may use
 * that register for anything, so its instructions must show the frame: see unwind_inferred.h. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime frame_pointer_runtime;
