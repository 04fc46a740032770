/* Unwinds a frame of an ELF file by a rule that is inferred from its instructions (isa/frame_rule.h). That serves code
 * without call frame information (CFI), and code whose CFI needs something that the sample lacks. A wrong caller is
 * worse than none, so a step is taken only if it comes to a real return address. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"

/* The rule of the current frame, whose code lies in `mapping`. This and unwind_by_inference() need the frame to have
 * been added to the stack. */
const struct frame_rule *unwind_inferred_rule(struct unwind *unwind, const struct mapping *mapping,
					      enum inference inference);

/* Steps to the caller. Returns UNWIND_NOT_MINE, with the registers unchanged, if there is no rule or it fails. */
enum unwind_step unwind_by_inference(struct unwind *unwind, const struct mapping *mapping);

/* Whether a return address is the one that the kernel gives a signal handler. */
bool unwind_is_signal_trampoline(const struct unwind *unwind, uint64_t address);

/* Whether a return address was not pushed by a call, but put there by code such as makecontext() when it made a new
 * stack. It is then the first instruction of the function that cleans up after that stack. */
bool unwind_is_planted(const struct unwind *unwind, uint64_t address);
