#include "daemon/resolver/runtime_table.h"

#include "daemon/resolver/runtimes/go/go.h"
#include "daemon/resolver/runtimes/hotspot/hotspot.h"
#include "daemon/resolver/runtimes/jit/jit_code.h"
#include "daemon/resolver/runtimes/native/elf_code.h"
#include "daemon/resolver/runtimes/native/unwind_frame_pointer.h"
#include "daemon/resolver/runtimes/python/python.h"
#include "daemon/resolver/runtimes/v8/v8.h"

/* The last two are fallbacks, so a new runtime goes above them: jit_runtime locates every address that it is asked
 * about, and frame_pointer_runtime takes every frame. V8's builtins lie in an ELF file, so v8_runtime is
 * asked before native_runtime. */
const struct runtime *const runtime_table[] = {
	&go_runtime,     &v8_runtime,  &native_runtime,        &hotspot_runtime,
	&python_runtime, &jit_runtime, &frame_pointer_runtime, NULL,
};

_Static_assert(ARRAY_SIZE(runtime_table) - 1 <= MAX_RUNTIMES, "each runtime needs a slot in struct process");
