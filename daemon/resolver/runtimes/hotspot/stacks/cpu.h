/* What the unwinding of HotSpot's frames must know of the machine: the registers that the JVM reserves, and the
 * instructions with which it builds and removes frames. The build links the one cpu_ARCH.c of its architecture. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"
#include "daemon/resolver/runtimes/unwind.h"
#include "isa/frame_tracker.h"

struct interpreter_convention {
	unsigned method_register;    /* while a method is being entered */
	unsigned sender_sp_register; /* likewise: the caller's stack pointer */
	unsigned return_register;    /* the return address, while an adapter or an entry moves the stack pointer */
	unsigned bcp_register;       /* the bytecode pointer */
	unsigned bcp_slot;           /* its copy as of the last call, in bytes below the frame pointer */
};

struct interpreter_convention cpu_interpreter(const struct vm *vm);

/* How much of its frame a "method entry point" codelet has built. */
struct entry_progress {
	bool is_complete;
	uint64_t record; /* where the caller's frame pointer and the return address are saved; or 0 */
	bool has_sender_sp;
};

/* `codelet` is the code from its start to at least three bytes past the pc, which lies `offset` bytes into it. */
struct entry_progress cpu_entry_progress(const struct unwind *unwind, struct cursor codelet, size_t offset);

/* Whether such a codelet builds an interpreted frame at all. */
bool cpu_builds_interpreted_frame(struct cursor codelet);

/* These look at the instructions at the start of `code`. */

/* Whether they are MacroAssembler::enter(), which saves the frame pointer and points it there. */
bool cpu_is_enter(struct cursor code);
#define ENTER_BYTES 16 /* at most */

/* Whether the first looks like a safepoint poll, which only a PcDesc can confirm. */
bool cpu_may_be_poll(struct cursor code);

/* Whether they save the frame pointer, at the end of a prologue, in the slot that lies so far above the stack pointer;
 * and whether they remove the whole of a frame that has it there. */
bool cpu_saves_frame_pointer(struct cursor code, int64_t slot);
bool cpu_removes_frame(struct cursor code, int64_t slot);

/* If the first aligns the stack pointer, this runs it as if its operand were aligned already, and gives its length.
 * Otherwise it returns 0. */
size_t cpu_skip_alignment(struct frame_tracker *tracker, struct cursor code);

/* Where the first jumps to, if that is through a register in which the interpreter can have a return address. */
struct formula cpu_jump_destination(const struct frame_tracker *tracker, struct cursor code);

/* The return address, where a stub passes an exception on. */
struct formula cpu_exception_pc(const struct frame_tracker *tracker);
