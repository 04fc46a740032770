/* Unwinds the frames of compiled Java methods, of the interpreter and of stubs. HotSpot's generated code has no DWARF
 * call frame information, and its frame layouts differ by architecture, so each implements this in a file of its
 * own. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/locator.h"
#include "daemon/resolver/runtimes/unwind.h"

/* Implements `unwind` of struct runtime, for a frame whose pc lies in the code cache. */
enum unwind_step frames_unwind(struct locator *locator, struct unwind *unwind);

/* Implements `repeat_step` of struct runtime; see java_steps.h. */
enum unwind_step frames_repeat_step(struct locator *locator, struct unwind *unwind, struct cached_step *step);
