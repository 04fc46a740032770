/* Unwinds HotSpot's frames on x86-64. Follows frame_x86.hpp, templateInterpreterGenerator_x86.cpp, interp_masm_x86.cpp
 * and sharedRuntime_x86_64.cpp, in src/hotspot/cpu/x86/ of the JDK.
 *
 * A frame that is waiting for a call to return is complete, and is one of three kinds:
 *
 * - An nmethod or runtime stub has a frame of fixed size. Its highest two words are the return address and the caller's
 *   rbp. Compiled code may use rbp as a general register.
 * - An interpreted frame varies in size and is linked through rbp, with the slots listed below.
 * - A stub routine declares no frame size, and is linked through rbp like a C function.
 *
 * An interrupted frame may be partly built or partly removed, so the instructions around its pc are decoded. Since that
 * is a heuristic, the return address of an interrupted nmethod or stub is checked before it is believed. */

#include "daemon/resolver/runtimes/hotspot/stacks/frames.h"

/* How far from an entry point a pc may still be in the prologue. */
#define PROLOGUE_BYTES 96
#define ENTER "\x55\x48\x8b\xec" /* MacroAssembler::enter(): push %rbp; mov %rsp,%rbp */
/* How far above rsp the caller's stack pointer may be while a method is being entered. */
#define MAX_ARGUMENT_BYTES 2048

/* The slots of an interpreted frame, in bytes below rbp: frame::interpreter_frame_*_offset. vmStructs lacks some. */
enum {
	SLOT_SENDER_SP = 8,     /* the caller's rsp, before the arguments were extended with local variables */
	SLOT_METHOD = 24,       /* the Method */
	SLOT_BCP_IN_JDK_8 = 56, /* JDK 8 has no slot for the class mirror above it */
	SLOT_BCP = 64           /* the bytecode pointer, as of the last call */
};

/* What a blob's unwind_facts can say of an address, to save reading and decoding its instructions again. */
enum {
	FOLLOWS_CALL,
	HAS_COMPLETE_FRAME
};

/* Only a return address is on the stack. */
static const struct partial_frame no_frame = { 0, false };

/* CodeBlob::_frame_size includes the return address, which struct partial_frame does not count. */
static struct partial_frame complete_frame(const struct blob *blob)
{
	return (struct partial_frame){ (int64_t)blob->frame_bytes - 8, true };
}

static struct cursor read_code(const struct unwind *unwind, uint64_t address, uint8_t *buffer, size_t size)
{
	return cursor_of(buffer, process_read_some(unwind->process, address, buffer, size));
}

static bool is_deopt_handler(const struct blob *blob, uint64_t address)
{
	return address == blob->landmarks[LANDMARK_DEOPT_HANDLER] ||
	       address == blob->landmarks[LANDMARK_DEOPT_MH_HANDLER];
}

/* Whether a value is a plausible return address. Most follow a call instruction. Two kinds do not: the interpreter
 * pushes the address of a "return entry points" codelet and jumps, and deoptimization substitutes a deopt handler's
 * address. */
static bool is_return_address(struct code_cache *cache, const struct unwind *unwind, uint64_t address)
{
	struct blob *blob = code_cache_peek(cache, address);
	bool is_current = blob && blob->confirmed_ns > cache->vm->epoch_changed_ns;
	if (is_current && map_get(&blob->unwind_facts, address, FOLLOWS_CALL))
		return true;
	uint64_t target;
	if (unwind_follows_call(unwind, address, &target)) {
		if (is_current)
			map_put(&blob->unwind_facts, address, FOLLOWS_CALL, true);
		return true;
	}
	const struct stub *stub = stubs_peek(&cache->stubs, address);
	if (stub)
		return strstr(catalog_text(cache->vm->catalog, stub->name), "entry points");
	return blob && is_deopt_handler(blob, address);
}

static enum unwind_step leave_checked(struct code_cache *cache, struct unwind *unwind, struct partial_frame frame)
{
	uint64_t slot = unwind_register(unwind, REGISTER_SP) + (uint64_t)frame.bytes;
	if (!is_return_address(cache, unwind, unwind_read(unwind, slot)))
		return UNWIND_STUCK;
	return unwind_leave(unwind, frame);
}

static enum unwind_step leave_by_frame_pointer(struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_BP);
	if (fp < unwind_register(unwind, REGISTER_SP))
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), fp + 16, unwind_read(unwind, fp));
}

/* The frame at an interrupted pc, if that is in the prologue that starts at `entry` or in an epilogue. Otherwise its
 * `bytes` is -1. */
static struct partial_frame find_partial_frame(const struct unwind *unwind, uint64_t entry, int64_t complete_bytes)
{
	const struct isa *isa = isa_host();
	uint8_t bytes[PROLOGUE_BYTES];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	if (pc - entry <= sizeof(bytes)) {
		struct partial_frame frame =
			isa->frame_after_entry(read_code(unwind, entry, bytes, pc - entry), complete_bytes);
		if (frame.bytes >= 0)
			return frame;
	}
	return isa->frame_before_return(read_code(unwind, pc, bytes, sizeof(bytes) / 2));
}

static enum unwind_step leave_nmethod(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	struct partial_frame complete = complete_frame(blob);
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	if (!unwind->is_interrupted)
		return blob->frame_bytes ? unwind_leave(unwind, complete) : UNWIND_STUCK;

	/* The class check before the verified entry runs before the prologue. The stub code runs just after one of this
	 * nmethod's calls, on the way to an interpreted callee. In both, rsp points to a return address. */
	const uint64_t *landmarks = blob->landmarks;
	uint64_t entry = landmarks[blob->osr_bci < 0 ? LANDMARK_VERIFIED_ENTRY : LANDMARK_OSR_ENTRY];
	bool is_before_entry = blob->osr_bci < 0 && pc < entry;
	bool is_in_stub_code = landmarks[LANDMARK_STUB_CODE] && pc >= landmarks[LANDMARK_STUB_CODE] &&
			       pc < landmarks[LANDMARK_EXCEPTION_HANDLER];
	if (blob->frame_bytes == 0 || is_in_stub_code || is_before_entry)
		return leave_checked(cache, unwind, no_frame);

	if (map_get(&blob->unwind_facts, pc, HAS_COMPLETE_FRAME))
		return leave_checked(cache, unwind, complete);
	struct partial_frame partial = find_partial_frame(unwind, entry, complete.bytes);
	if (partial.bytes >= 0)
		return leave_checked(cache, unwind, partial);
	map_put(&blob->unwind_facts, pc, HAS_COMPLETE_FRAME, true);
	return leave_checked(cache, unwind, complete);
}

/* Leaves an I2C/C2I adapter, or an interpreter entry before it has a frame. These move rsp to make room for arguments
 * or local variables. Meanwhile they keep the return address in rax and the caller's stack pointer in r13. */
static enum unwind_step leave_while_entering(struct code_cache *cache, struct unwind *unwind)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP), r13 = unwind_register(unwind, REGISTER_13);
	uint64_t pc = unwind_register(unwind, REGISTER_AX), caller_sp = sp;
	if (!is_return_address(cache, unwind, pc)) {
		pc = unwind_read(unwind, sp);
		caller_sp = sp + 8;
		if (!is_return_address(cache, unwind, pc))
			return UNWIND_STUCK;
	}
	if (r13 - sp <= MAX_ARGUMENT_BYTES)
		caller_sp = r13;
	return unwind_return(unwind, pc, caller_sp, unwind_register(unwind, REGISTER_BP));
}

/* `entry` is the stub's first instruction. A stub that starts with enter() is linked through rbp. */
static enum unwind_step leave_interrupted_stub(struct code_cache *cache, struct unwind *unwind, const struct blob *blob,
					       uint64_t entry)
{
	uint8_t bytes[sizeof(ENTER)];
	struct cursor start = read_code(unwind, entry, bytes, sizeof(bytes));
	bool is_linked = cursor_accept(&start, ENTER);
	struct partial_frame complete = blob->frame_bytes ? complete_frame(blob) : no_frame;
	struct partial_frame partial = find_partial_frame(unwind, entry, is_linked ? 8 : complete.bytes);
	if (partial.bytes >= 0)
		return leave_checked(cache, unwind, partial);
	if (!is_linked)
		return leave_checked(cache, unwind, complete);
	if (!is_return_address(cache, unwind, unwind_read(unwind, unwind_register(unwind, REGISTER_BP) + 8)))
		return UNWIND_STUCK;
	return leave_by_frame_pointer(unwind);
}

static enum unwind_step leave_stub(struct code_cache *cache, struct unwind *unwind, const struct blob *blob)
{
	const struct stub *stub = blob->frame_bytes ? NULL : stubs_peek(&cache->stubs, unwind_address(unwind));
	const char *name = catalog_text(cache->vm->catalog, stub ? stub->name : blob->name);
	/* Beyond a continuation's return barrier, a virtual thread's frames are on the Java heap, which a sample does
	 * not copy. The stub is "Cont thaw return barrier" in JDK 21 and "cont_returnBarrier" in JDK 25. */
	if (strcasestr(name, "barrier") && strcasestr(name, "cont"))
		return unwind_stop(unwind, TRUNCATION_STACK_SWITCH);
	if (!unwind->is_interrupted)
		return blob->frame_bytes ? unwind_leave(unwind, complete_frame(blob)) : leave_by_frame_pointer(unwind);
	if (strstr(name, "I2C"))
		return leave_while_entering(cache, unwind);
	return leave_interrupted_stub(cache, unwind, blob, stub ? stub->start : blob->code_begin);
}

/* The interpreter keeps the bytecode pointer in r13, and saves it in the frame only for calls. So an interrupted frame
 * goes by r13 if that points into the method. If neither value does, as in a native method, the bci is 0. */
static uint64_t current_bci(const struct unwind *unwind, const struct java_method *method, uint64_t saved_bcp)
{
	uint64_t live = unwind_register(unwind, REGISTER_13) - method->bytecodes, saved = saved_bcp - method->bytecodes;
	if (unwind->is_interrupted && live < method->code_size)
		return live;
	return saved < method->code_size ? saved : 0;
}

/* Adds a Java method to the stack. Returns false if there is no Method at the address. */
static bool add_interpreted_method(struct locator *locator, struct unwind *unwind, uint64_t address, uint64_t saved_bcp)
{
	const struct java_method *method = method_cache_get(&locator->cache->methods, address);
	if (!method)
		return false;
	vec_add(unwind->locations, locator_locate_bytecode(locator, method, current_bci(unwind, method, saved_bcp)));
	return true;
}

/* The interpreter returns with "leave; pop %r13; mov %rbx,%rsp; jmp *%r13", so after the `leave` rbp is already the
 * caller's. Returns UNWIND_NOT_MINE unless the pc is at one of the last three instructions. */
static enum unwind_step leave_interpreter_return(struct unwind *unwind)
{
	uint8_t bytes[8];
	struct cursor ahead = read_code(unwind, unwind->registers.values[REGISTER_PC], bytes, sizeof(bytes));
	uint64_t sp = unwind_register(unwind, REGISTER_SP), fp = unwind_register(unwind, REGISTER_BP);
	uint64_t rbx = unwind_register(unwind, REGISTER_BX), r13 = unwind_register(unwind, REGISTER_13);
	if (cursor_accept(&ahead, "\x41\x5d\x48\x8b\xe3")) /* pop %r13; mov %rbx,%rsp */
		return unwind_return(unwind, unwind_read(unwind, sp), rbx, fp);
	if (cursor_accept(&ahead, "\x48\x8b\xe3")) /* mov %rbx,%rsp */
		return unwind_return(unwind, r13, rbx, fp);
	if (cursor_accept(&ahead, "\x41\xff\xe5")) /* jmp *%r13 */
		return unwind_return(unwind, r13, sp, fp);
	return UNWIND_NOT_MINE;
}

/* A "method entry point" codelet gets the Method in rbx and the caller's stack pointer in r13, and builds the frame in
 * TemplateInterpreterGenerator::generate_fixed_frame(). Returns UNWIND_NOT_MINE if the pc is in no such codelet, or if
 * the frame already has its SLOT_METHOD. */
static enum unwind_step leave_interpreter_entry(struct locator *locator, struct unwind *unwind)
{
	struct code_cache *cache = locator->cache;
	uint8_t bytes[KIB];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	const struct stub *codelet = stubs_peek(&cache->stubs, pc);
	if (!codelet || !strstr(catalog_text(cache->vm->catalog, codelet->name), "method entry point") ||
	    pc - codelet->start > sizeof(bytes) - strlen(ENTER))
		return UNWIND_NOT_MINE;

	/* Reading three bytes past the pc finds enter() exactly when at least its one-byte push has run. */
	struct cursor executed = read_code(unwind, codelet->start, bytes, pc - codelet->start + 3);
	const uint8_t *push = memmem(executed.at, executed.left, ENTER, strlen(ENTER));
	bool is_fp_set = push && codelet->start + (uint64_t)(push - bytes) + 1 < pc;
	uint64_t sp = unwind_register(unwind, REGISTER_SP), fp = unwind_register(unwind, REGISTER_BP);
	if (is_fp_set && sp + SLOT_METHOD <= fp)
		return UNWIND_NOT_MINE;
	if (!add_interpreted_method(locator, unwind, unwind_register(unwind, REGISTER_BX), 0))
		return UNWIND_STUCK;
	if (!push)
		return leave_while_entering(cache, unwind);
	uint64_t frame = is_fp_set ? fp : sp;
	uint64_t caller_sp =
		sp < frame ? unwind_read(unwind, frame - SLOT_SENDER_SP) : unwind_register(unwind, REGISTER_13);
	return unwind_return(unwind, unwind_read(unwind, frame + 8), caller_sp, unwind_read(unwind, frame));
}

static enum unwind_step leave_interpreted(struct locator *locator, struct unwind *unwind)
{
	if (unwind->is_interrupted) {
		enum unwind_step step = leave_interpreter_return(unwind);
		if (step == UNWIND_NOT_MINE)
			step = leave_interpreter_entry(locator, unwind);
		if (step != UNWIND_NOT_MINE)
			return step;
	}
	uint64_t fp = unwind_register(unwind, REGISTER_BP);
	uint64_t bcp_slot = locator->cache->vm->layout.major_version == 8 ? SLOT_BCP_IN_JDK_8 : SLOT_BCP;
	if (!add_interpreted_method(locator, unwind, unwind_read(unwind, fp - SLOT_METHOD),
				    unwind_read(unwind, fp - bcp_slot)))
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), unwind_read(unwind, fp - SLOT_SENDER_SP),
			     unwind_read(unwind, fp));
}

enum unwind_step frames_unwind(struct locator *locator, struct unwind *unwind)
{
	struct code_cache *cache = locator->cache;
	const struct vm *vm = cache->vm;
	uint64_t *pc = &unwind->registers.values[REGISTER_PC];
	struct blob *blob;
	int r = code_cache_find(cache, *pc, unwind->time_ns, &blob);
	/* A deoptimized frame returns to its deopt handler. The original pc is in the frame, at
	 * nmethod::_orig_pc_offset. */
	if (r == 0 && !unwind->is_interrupted && is_deopt_handler(blob, *pc)) {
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
		return UNWIND_STUCK;
	/* Adding the frame looked up an address in the code cache, which may have freed `blob`. */
	if (code_cache_find(cache, *pc, unwind->time_ns, &blob) < 0)
		return UNWIND_STUCK;
	if (blob->is_nmethod)
		return leave_nmethod(cache, unwind, blob);
	stubs_load(&cache->stubs);
	return blob_is_interpreter(vm, blob) ? leave_interpreted(locator, unwind) : leave_stub(cache, unwind, blob);
}
