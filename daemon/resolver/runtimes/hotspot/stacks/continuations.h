/* Leads a virtual thread's stack on into its carrier (JDK 21 on).
 *
 * A carrier mounts a virtual thread by calling Continuation.enterSpecial, whose frame is a ContinuationEntry. The
 * virtual thread's frames lie below that. When it yields they are frozen: moved into a StackChunk on the Java heap.
 * When it runs again only the innermost few are thawed, and the outermost of those returns to the return barrier, a
 * stub that thaws some more. A sample copies no StackChunk, and the next yield rewrites it, so the frames that are
 * still frozen are shown as one frame, [frozen frames]. The entry is shown as [virtual thread NAME].
 *
 * Follows runtime/continuationEntry.hpp and runtime/continuationFreezeThaw.cpp, and each architecture's
 * generate_cont_thaw() and gen_continuation_enter(). */
#pragma once

#include "daemon/resolver/runtimes/hotspot/locator.h"
#include "daemon/resolver/runtimes/unwind.h"

/* Whether an address is in the stubs that thaw frames. A frame can return to those without having been called. */
bool continuations_has_stub_at(struct code_cache *cache, uint64_t address);

/* Adds and leaves the current frame, whose pc is in `blob`, if it is where a virtual thread's frames end. For any other
 * frame it returns UNWIND_NOT_MINE, and `blob` is still valid. */
enum unwind_step continuations_unwind(struct code_cache *cache, struct unwind *unwind, const struct blob *blob);
