#include "daemon/resolver/runtime_table.h"

#include "daemon/resolver/runtimes/go/go.h"
#include "daemon/resolver/runtimes/hotspot/hotspot.h"
#include "daemon/resolver/runtimes/jit/jit_code.h"
#include "daemon/resolver/runtimes/native/elf_code.h"
#include "daemon/resolver/runtimes/native/unwind_frame_pointer.h"

/* The last two are fallbacks, so a new runtime goes above them: jit_runtime locates every address that it is asked
 * about, and frame_pointer_runtime takes every frame. */
const struct runtime *const runtime_table[] = {
	&go_runtime, &native_runtime, &hotspot_runtime, &jit_runtime, &frame_pointer_runtime, NULL,
};

_Static_assert(ARRAY_SIZE(runtime_table) - 1 <= MAX_RUNTIMES, "each runtime needs a slot in struct process");
