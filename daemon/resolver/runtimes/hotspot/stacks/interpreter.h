/* Unwinds the frames of HotSpot's template interpreter, each of which is shown as its Java method. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/locator.h"
#include "daemon/resolver/runtimes/unwind.h"

/* Adds and leaves the current frame, whose pc is in `blob`, the interpreter. */
enum unwind_step interpreter_leave(struct locator *locator, struct unwind *unwind, struct blob *blob);

/* Adds and leaves a frame that is known to be complete. */
enum unwind_step interpreter_leave_frame(struct locator *locator, struct unwind *unwind);
