/* The runtime for any JIT compiler that lists its code in a perf map (perf_map.h) or a jitdump (jitdump.h). Names come
 * from those files, and bytes from the live process. It is also the fallback for every address that no other runtime
 * claims, which becomes nameless code.
 *
 * The files say what was at an address but not when it was freed, so a sample is matched to an entry by time
 * (jit_table.h), and the bytes are checked for change (live_code.h). Frames are unwound only by frame pointer. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime jit_runtime;
