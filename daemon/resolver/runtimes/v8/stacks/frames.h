/* Unwinds V8's frames: those of interpreted and compiled JavaScript, of builtins, of regular expressions and of
 * WebAssembly. Its C++, and that of Node and of addons, is left to the native runtime. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"
#include "daemon/resolver/runtimes/v8/locator.h"
#include "daemon/resolver/runtimes/v8/wasm.h"

/* The members `unwind` and `repeat_step` of struct runtime. */
enum unwind_step v8_frames_unwind(struct v8_locator *locator, struct wasm_code *wasm, struct unwind *unwind,
				  const struct mapping *mapping);
enum unwind_step v8_frames_repeat_step(struct v8_locator *locator, struct unwind *unwind,
				       const struct cached_step *step);
