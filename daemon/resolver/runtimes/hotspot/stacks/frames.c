/* Unwinds HotSpot's frames. cpu.h has what differs between machines.
 *
 * A frame that is waiting for a call to return is complete, and is one of three kinds:
 *
 * - An nmethod or runtime stub has a frame of fixed size. Its highest two words are the return address and the caller's
 *   frame pointer. Compiled code may use that as a general register.
 * - An interpreted frame varies in size and is linked through the frame pointer; see interpreter.h.
 * - A stub routine declares no frame size, and is linked through the frame pointer like a C function.
 *
 * That holds at safepoints. An interrupted frame may be partly built or partly removed, and code that calls C may push
 * registers first, so the instructions decide: see frame_rules.h. Unless they plainly show a complete frame, the return
 * address that they lead to is checked before it is believed: see callers.h. */

#include "daemon/resolver/runtimes/hotspot/stacks/frames.h"

#include "daemon/resolver/runtimes/hotspot/stacks/callers.h"
#include "daemon/resolver/runtimes/hotspot/stacks/continuations.h"
#include "daemon/resolver/runtimes/hotspot/stacks/cpu.h"
#include "daemon/resolver/runtimes/hotspot/stacks/frame_rules.h"
#include "daemon/resolver/runtimes/hotspot/stacks/interpreter.h"
#include "daemon/resolver/runtimes/hotspot/stacks/java_steps.h"

/* How far from an entry point a pc may still be in the prologue. */
#define PROLOGUE_BYTES 96

/* CodeBlob::_frame_size includes the return address, which struct partial_frame does not count. */
static struct partial_frame complete_frame(const struct blob *blob)
{
	return (struct partial_frame){ (int64_t)blob->frame_bytes - 8, true };
}

static uint64_t return_address_of(const struct unwind *unwind, struct partial_frame frame)
{
	return unwind_read_return(unwind, unwind_register(unwind, REGISTER_SP) + (uint64_t)frame.bytes);
}

static enum unwind_step leave_checked(struct code_cache *cache, struct unwind *unwind, struct partial_frame frame)
{
	if (!callers_is_return_address(cache, unwind, return_address_of(unwind, frame)))
		return UNWIND_STUCK;
	return unwind_leave(unwind, frame);
}

static enum unwind_step leave_frameless(struct code_cache *cache, struct unwind *unwind)
{
	if (!callers_is_return_address(cache, unwind, unwind_entry_return(unwind)))
		return UNWIND_STUCK;
	return unwind_leave_frameless(unwind);
}

static enum unwind_step leave_by_frame_pointer(struct code_cache *cache, struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	if (fp < unwind_register(unwind, REGISTER_SP) ||
	    !callers_is_return_address(cache, unwind, unwind_read_return(unwind, fp + 8)))
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), fp + 16, unwind_read(unwind, fp));
}

/* The frame at an interrupted pc, if that is in the prologue that starts at `entry` or in an epilogue. Otherwise its
 * `bytes` is -1, as it always is where such a frame can have its return address in a register. */
static struct partial_frame find_partial_frame(const struct unwind *unwind, const struct blob *blob, uint64_t entry,
					       int64_t complete_bytes)
{
	const struct isa *isa = isa_host();
	uint8_t bytes[PROLOGUE_BYTES];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	if (HAS_LINK_REGISTER)
		return PARTIAL_FRAME_UNKNOWN;
	if (pc - entry <= sizeof(bytes)) {
		struct partial_frame frame = isa->frame_after_entry(
			frame_rules_read_code(unwind->process, blob, entry, bytes, pc - entry), complete_bytes);
		if (frame.bytes >= 0)
			return frame;
	}
	return isa->frame_before_return(frame_rules_read_code(unwind->process, blob, pc, bytes, sizeof(bytes) / 2));
}

/* The first of the handlers that follow an nmethod's code, or else its end. From JDK 26, C2's code has no exception
 * handler. */
static uint64_t handlers_begin(const struct blob *blob)
{
	uint64_t begin = blob->code_end;
	for (enum landmark i = LANDMARK_EXCEPTION_HANDLER; i <= LANDMARK_DEOPT_MH_HANDLER; i++)
		if (blob->landmarks[i])
			begin = MIN(begin, blob->landmarks[i]);
	return begin;
}

/* An nmethod's call stubs run just after one of its calls, on the way to an interpreted callee. C1 and C2 put the
 * handlers after them, and Graal before. */
static bool is_in_call_stub(const struct blob *blob, uint64_t pc)
{
	uint64_t begin = blob->landmarks[LANDMARK_STUB_CODE], handlers = handlers_begin(blob);
	return begin && pc >= begin && (pc < handlers || handlers < begin);
}

/* Leaves an nmethod that may have pushed something on its frame: x87 operands in JDK 8, or the live registers in a
 * garbage collector's barrier. It may also have removed the frame to pass on an exception. */
static enum unwind_step leave_nmethod_body(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	/* To follow the instructions takes time, and is needless if the frame ends where a call to this very code
	 * left its return address. */
	struct partial_frame complete = complete_frame(blob);
	uint64_t target = callers_call_target(cache, unwind, return_address_of(unwind, complete));
	bool may_be_partial = HAS_LINK_REGISTER && unwind->is_interrupted;
	if (target >= blob->code_begin && target < blob->code_end && !may_be_partial)
		return unwind_leave(unwind, complete);
	*unwind->missed_address = 0;
	const struct frame_rule *rule =
		frame_rules_find(cache, blob, unwind->registers.values[REGISTER_PC], JUMP_IS_TAIL_CALL);
	return rule->kind == FRAME_CALLED ? callers_leave_by_rule(cache, unwind, rule)
					  : leave_checked(cache, unwind, complete);
}

/* The frame's location has just been added. */
static enum unwind_step leave_calling_nmethod(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	if (blob->frame_bytes == 0)
		return UNWIND_STUCK;
	bool is_native_wrapper = blob->comp_level == 0;
	/* A leaf call has no PcDesc, but C2 seldom pushes anything around one. */
	if (!is_native_wrapper && !blob_has_pc_desc(cache->vm, blob, pc - blob->code_begin) &&
	    !frame_rules_is_plainly_complete(cache->vm, blob, pc))
		return leave_nmethod_body(cache, unwind, blob);

	const struct location *location = &cache->vm->catalog->locations.items[unwind_last_location(unwind)];
	bool is_named = blob->code && location->code == blob->code->id;
	/* What follows the frame of a continuation's native wrapper, or of a deopt handler, depends on the stack. */
	if (is_named && !is_native_wrapper && !callers_is_deopt_handler(blob, pc))
		java_steps_remember_nmethod(unwind, blob);
	return unwind_leave(unwind, complete_frame(blob));
}

static enum unwind_step leave_interrupted_nmethod(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	struct partial_frame complete = complete_frame(blob);
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	uint64_t entry = blob->landmarks[blob->osr_bci < 0 ? LANDMARK_VERIFIED_ENTRY : LANDMARK_OSR_ENTRY];
	/* The class check before the verified entry runs before the prologue. */
	bool is_before_entry = blob->osr_bci < 0 && pc < entry;
	if (blob->frame_bytes == 0 || is_before_entry || is_in_call_stub(blob, pc))
		return leave_frameless(cache, unwind);
	if (pc >= handlers_begin(blob))
		return leave_checked(cache, unwind, complete);

	if (!map_get(&blob->unwind_facts, pc, FACT_IS_IN_BODY)) {
		if (frame_rules_is_plainly_complete(cache->vm, blob, pc))
			return unwind_leave(unwind, complete);
		struct partial_frame partial = find_partial_frame(unwind, blob, entry, complete.bytes);
		if (partial.bytes >= 0)
			return leave_checked(cache, unwind, partial);
		map_put(&blob->unwind_facts, pc, FACT_IS_IN_BODY, true);
	}
	return leave_nmethod_body(cache, unwind, blob);
}

/* Leaves a stub whose instructions give no rule, as when its end is too far. `entry` is its first instruction. */
static enum unwind_step leave_stub_by_entry(struct code_cache *cache, struct unwind *unwind, const struct blob *blob,
					    uint64_t entry)
{
	uint8_t bytes[ENTER_BYTES];
	struct cursor start = frame_rules_read_code(unwind->process, blob, entry, bytes, sizeof(bytes));
	bool is_linked = cpu_is_enter(start);
	if (!is_linked && blob->frame_bytes == 0)
		return unwind_stop(unwind, *unwind->missed_address ? TRUNCATION_BAD_FRAME : TRUNCATION_NO_TABLE);
	struct partial_frame partial = PARTIAL_FRAME_UNKNOWN;
	if (unwind->is_interrupted)
		partial = find_partial_frame(unwind, blob, entry, is_linked ? 8 : complete_frame(blob).bytes);
	if (partial.bytes >= 0)
		return leave_checked(cache, unwind, partial);
	return is_linked ? leave_by_frame_pointer(cache, unwind) : leave_checked(cache, unwind, complete_frame(blob));
}

/* These are C2's "ExceptionBlob" and "rethrow", C1's "unwind_exception", and "forward exception". */
static bool passes_exceptions(const char *name)
{
	return streq(name, "ExceptionBlob") || strstr(name, "rethrow") || strstr(name, "unwind_exception") ||
	       (strstr(name, "forward") && !strstr(name, "Runtime"));
}

/* These only find the callee of a virtual or interface call, and push nothing. A large program has thousands. */
static bool is_dispatch_stub(const char *name)
{
	return streq(name, "vtable stub") || streq(name, "itable stub");
}

static enum unwind_step leave_stub(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	const struct stub *stub = blob->frame_bytes ? NULL : stubs_peek(&cache->stubs, unwind_address(unwind));
	const char *name = catalog_text(cache->vm->catalog, stub ? stub->name : blob->name);
	if (unwind->is_interrupted && strstr(name, "I2C"))
		return callers_leave_while_entering(cache, unwind);
	if (unwind->is_interrupted && is_dispatch_stub(name) && leave_frameless(cache, unwind) == UNWIND_CALLER)
		return UNWIND_CALLER;
	const struct frame_rule *rule =
		frame_rules_find(cache, blob, unwind->registers.values[REGISTER_PC],
				 passes_exceptions(name) ? JUMP_PASSES_EXCEPTION : JUMP_IS_TAIL_CALL);
	if (callers_leave_by_rule(cache, unwind, rule) == UNWIND_CALLER)
		return UNWIND_CALLER;
	/* The return address of a SafepointBlob is that of a poll, so it passes no check. */
	if (!unwind->is_interrupted && blob->frame_bytes)
		return unwind_leave(unwind, complete_frame(blob));
	return leave_stub_by_entry(cache, unwind, blob, stub ? stub->start : blob->code_begin);
}

/* Every Java thread's stack passes through "call_stub". The frame's location has just been added. */
static enum unwind_step leave_calling_stub(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	enum unwind_step step = leave_stub(cache, unwind, blob);
	const struct frame_rule *rule = map_get_pointer(&blob->unwind_facts, pc, FACT_RULE);
	bool is_routine = starts_with(catalog_text(cache->vm->catalog, blob->name), "StubRoutines");
	if (step == UNWIND_CALLER && is_routine && cache->stubs.has_codelets && rule && rule->kind == FRAME_CALLED)
		unwind_remember_step_at(unwind, pc,
					(struct cached_step){ .kind = STEP_STUB,
							      .location = unwind_last_location(unwind),
							      .rule = rule });
	return step;
}

/* Leaves a frame whose code the JVM may have replaced before it was first read. That is common where the resolver lags,
 * though code is seldom really replaced. The frame goes unnamed, but its callers need not be lost: the interpreter and
 * the stub routines are never freed, and other code is unlikely to have a call that ends at the very same address. */
static enum unwind_step leave_unproven(struct locator *locator, struct unwind *unwind)
{
	struct code_cache *cache = locator->cache;
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	struct blob *blob = code_cache_peek(cache, pc);
	bool is_interpreter = blob && blob_is_interpreter(cache->vm, blob);
	if (!unwind->is_sampled && !is_interpreter)
		unwind_add_frame(unwind, unwind_address(unwind));
	blob = code_cache_peek(cache, pc);
	if (!blob || pc < blob->code_begin || pc >= blob->code_end || !blob_is_intact(cache->vm, blob))
		return unwind_stop(unwind, TRUNCATION_CODE_REPLACED);
	stubs_load(&cache->stubs);
	if (blob_is_interpreter(cache->vm, blob))
		return interpreter_leave(locator, unwind, blob);
	if (!blob->is_nmethod)
		return leave_stub(cache, unwind, blob);
	if (!unwind->is_interrupted && blob->frame_bytes && callers_call_target(cache, unwind, pc) &&
	    blob_has_pc_desc(cache->vm, blob, pc - blob->code_begin))
		return leave_checked(cache, unwind, complete_frame(blob));
	/* Anywhere else, it takes a return address that a call to this very code has left. */
	uint64_t target = callers_call_target(cache, unwind, return_address_of(unwind, complete_frame(blob)));
	if (blob->frame_bytes && target >= blob->code_begin && target < blob->code_end)
		return unwind_leave(unwind, complete_frame(blob));
	return unwind_stop(unwind, TRUNCATION_CODE_REPLACED);
}

enum unwind_step frames_unwind(struct locator *locator, struct unwind *unwind)
{
	struct code_cache *cache = locator->cache;
	const struct vm *vm = cache->vm;
	uint64_t *pc = &unwind->registers.values[REGISTER_PC];
	struct blob *blob;
	int r = code_cache_find(cache, *pc, unwind->time_ns, &blob);
	enum unwind_step step = r == 0 ? continuations_unwind(cache, unwind, blob) : UNWIND_NOT_MINE;
	if (step != UNWIND_NOT_MINE)
		return step;
	/* A deoptimized frame returns to its deopt handler. The original pc is in the frame, at
	 * nmethod::_orig_pc_offset. */
	if (r == 0 && !unwind->is_interrupted && callers_is_deopt_handler(blob, *pc)) {
		uint64_t sp = unwind_register(unwind, REGISTER_SP);
		*pc = unwind_read(unwind, sp + blob_field(blob, vm->layout.nmethod.orig_pc_offset));
		if (*pc <= blob->code_begin || *pc > blob->code_end)
			return UNWIND_STUCK;
	}
	/* An interpreted frame is shown as its Java method. Its codelet is added too only if the sample landed
	 * there. */
	if (unwind->is_sampled || (r == 0 && !blob_is_interpreter(vm, blob)))
		unwind_add_frame(unwind, unwind_address(unwind));
	if (r < 0)
		return r == -ESTALE ? leave_unproven(locator, unwind) : UNWIND_STUCK;
	/* Adding the frame looked up an address in the code cache, which may have freed `blob`. */
	if (code_cache_find(cache, *pc, unwind->time_ns, &blob) < 0)
		return UNWIND_STUCK;
	stubs_load(&cache->stubs);
	if (blob->is_nmethod)
		return unwind->is_interrupted ? leave_interrupted_nmethod(cache, unwind, blob)
					      : leave_calling_nmethod(cache, unwind, blob);
	if (blob_is_interpreter(vm, blob))
		return interpreter_leave(locator, unwind, blob);
	return unwind->is_interrupted ? leave_stub(cache, unwind, blob) : leave_calling_stub(cache, unwind, blob);
}

enum unwind_step frames_repeat_step(struct locator *locator, struct unwind *unwind, struct cached_step *step)
{
	if (!unwind->has_prefetched_steps)
		java_steps_prefetch(locator->cache->vm, unwind);
	switch (step->kind) {
	case STEP_NMETHOD:
	case STEP_OSR_NMETHOD:
		if (!java_steps_confirm_nmethod(locator->cache, unwind, step))
			return UNWIND_NOT_MINE;
		unwind_add_location(unwind, step->location);
		return unwind_leave(unwind, (struct partial_frame){ 8 * (int64_t)step->detail - 8, true });
	case STEP_INTERPRETER:
		return interpreter_leave_frame(locator, unwind);
	case STEP_STUB:
		if (callers_leave_by_rule(locator->cache, unwind, step->rule) != UNWIND_CALLER)
			return UNWIND_NOT_MINE;
		unwind_add_location(unwind, step->location);
		return UNWIND_CALLER;
	default:
		return UNWIND_NOT_MINE;
	}
}
