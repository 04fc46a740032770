/* Where the return address is at one instruction of V8's code. A complete frame is linked through the frame pointer.
 * But a function has none in its prologue and its epilogue, and builtins build one only on the paths that need it. Some
 * also hold the return address in a register, while they push or drop the arguments that lie beyond it. Nothing
 * describes all that, so the instructions ahead are followed until they build a frame, remove one, or leave. */
#pragma once

#include "common/cursor.h"

enum frame_shape_kind {
	SHAPE_LINKED = 1,  /* the frame pointer is the frame's own. In all other shapes it is the caller's */
	SHAPE_IN_SLOT,     /* the return address is `place` words above the stack pointer */
	SHAPE_IN_REGISTER, /* it is in the register whose DWARF number is `place` */
	SHAPE_LOST,        /* it is being moved in a way that is not followed */
};

struct frame_shape {
	uint8_t kind;
	bool may_be_linked; /* the code ends in an indirect jump, which may also be a switch within a frame */
	uint16_t place;
};

/* Adds to *best what a path has shown that ended without a frame. Returns whether no other path can tell more. */
static inline bool frame_shape_merge(struct frame_shape *best, struct frame_shape shape, bool may_be_linked)
{
	bool was_frameless = best->kind != SHAPE_LINKED && !best->may_be_linked;
	if (shape.kind != SHAPE_LOST || best->kind == SHAPE_LINKED)
		*best = shape;
	best->may_be_linked = may_be_linked && !was_frameless;
	return !best->may_be_linked && best->kind != SHAPE_LOST;
}

/* `code` is a whole builtin. The instruction is at `offset`, and may be the one after a call. */
struct frame_shape frame_shape_in_builtin(struct cursor code, size_t offset);

/* `code` is any part of the code that V8 has compiled at run time, which makes calls only from a complete frame. */
struct frame_shape frame_shape_in_compiled(struct cursor code, size_t offset);

/* Sparkplug's code can be the exception, where its first call is to a builtin that builds its frame. Returns whether
 * the instruction at `offset` in such a function comes before the end of that call. */
bool frame_shape_is_before_first_call(struct cursor code, size_t offset);
