/* An interpreted frame varies in size and is linked through the frame pointer, with the slots listed below. */

#include "daemon/resolver/runtimes/hotspot/stacks/interpreter.h"

#include "daemon/resolver/runtimes/hotspot/stacks/callers.h"
#include "daemon/resolver/runtimes/hotspot/stacks/cpu.h"
#include "daemon/resolver/runtimes/hotspot/stacks/frame_rules.h"
#include "daemon/resolver/runtimes/hotspot/stacks/java_steps.h"

/* A method's expression stack has at most 65,535 slots. */
#define MAX_INTERPRETED_FRAME_BYTES (512 * KIB)

/* Slots of an interpreted frame, in bytes below the frame pointer: frame::interpreter_frame_*_offset. vmStructs lacks
 * some. */
enum {
	SLOT_SENDER_SP = 8, /* the caller's stack pointer, before the arguments were extended with local variables */
	SLOT_METHOD = 24,   /* the Method */
};

/* The interpreter keeps the bytecode pointer in a register, and saves it in the frame only for calls. So an interrupted
 * frame goes by the register if that points into the method. If neither value does, as in a native method, the bci is
 * 0.
 */
static uint64_t current_bci(const struct vm *vm, const struct unwind *unwind, const struct java_method *method,
			    uint64_t saved_bcp)
{
	uint64_t live = unwind_register(unwind, cpu_interpreter(vm).bcp_register) - method->bytecodes;
	uint64_t saved = saved_bcp - method->bytecodes;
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
	vec_add(unwind->locations,
		locator_locate_bytecode(locator, method, current_bci(locator->cache->vm, unwind, method, saved_bcp)));
	return true;
}

/* The same for a frame that is waiting for a call, whose saved bytecode pointer says it all. */
static bool add_interpreted_caller(struct locator *locator, struct unwind *unwind, uint64_t address, uint64_t bcp)
{
	uint32_t location = java_steps_find_bytecode(locator->cache->vm, unwind, address, bcp);
	if (location != NO_LOCATION) {
		unwind_add_location(unwind, location);
		return true;
	}
	locator->cache->methods.sample_ns = unwind->time_ns;
	vm_poll(locator->cache->vm, unwind->time_ns);
	const struct java_method *method = method_cache_get(&locator->cache->methods, address);
	if (!method)
		return false;
	bool is_bcp_valid = bcp == 0 || bcp - method->bytecodes < method->code_size;
	unwind_add_location(
		unwind, locator_locate_bytecode(locator, method, current_bci(locator->cache->vm, unwind, method, bcp)));
	if (is_bcp_valid)
		java_steps_remember_bytecode(unwind, address, bcp);
	return true;
}

/* Whether a "method entry point" codelet is an intrinsic, such as Math.sin(), that runs in its caller's frame. */
static bool is_frameless_entry(const struct unwind *unwind, struct blob *blob, const struct stub *codelet)
{
	uint64_t fact = map_get(&blob->unwind_facts, codelet->start, FACT_IS_FRAMELESS_ENTRY);
	if (fact == 0) {
		uint8_t bytes[4 * KIB];
		struct cursor code = frame_rules_read_code(unwind->process, blob, codelet->start, bytes,
							   MIN(codelet->end - codelet->start, sizeof(bytes)));
		fact = 1 + (code.left > 0 && !cpu_builds_interpreted_frame(code));
		map_put(&blob->unwind_facts, codelet->start, FACT_IS_FRAMELESS_ENTRY, fact);
	}
	return fact == 2;
}

/* Leaves interpreter code in which the frame pointer is the caller's: an intrinsic, or a return bytecode after its
 * `leave`. Returns UNWIND_NOT_MINE anywhere else. */
static enum unwind_step leave_frameless_codelet(struct code_cache *cache, struct unwind *unwind, struct blob *blob)
{
	const struct stub *codelet = stubs_peek(&cache->stubs, unwind_address(unwind));
	const char *name = codelet ? catalog_text(cache->vm->catalog, codelet->name) : "";
	bool is_return = unwind->is_interrupted && ends_with(name, "return");
	if (!is_return && !(starts_with(name, "method entry point") && is_frameless_entry(unwind, blob, codelet)))
		return UNWIND_NOT_MINE;
	const struct frame_rule *rule =
		frame_rules_find(cache, blob, unwind->registers.values[REGISTER_PC], JUMP_IS_RETURN);
	bool has_left = formula_equals(rule->caller[REGISTER_FP], formula_register(REGISTER_FP)) ||
			unwind_register(unwind, REGISTER_SP) == unwind_register(unwind, REGISTER_FP);
	if (is_return && !has_left)
		return UNWIND_NOT_MINE;
	enum unwind_step step = callers_leave_by_rule(cache, unwind, rule);
	/* An entry that only jumps on to another has no rule, and is left as that one would be. */
	return step == UNWIND_STUCK && !is_return && unwind->is_interrupted ? UNWIND_NOT_MINE : step;
}

/* A "method entry point" codelet gets the Method and the caller's stack pointer in registers, and builds the frame in
 * TemplateInterpreterGenerator::generate_fixed_frame(). Returns UNWIND_NOT_MINE if the pc is in no such codelet, or if
 * the frame already has its slots. */
static enum unwind_step leave_interpreter_entry(struct locator *locator, struct unwind *unwind, const struct blob *blob)
{
	struct code_cache *cache = locator->cache;
	uint8_t bytes[KIB];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	const struct stub *codelet = stubs_peek(&cache->stubs, pc);
	if (!codelet || !strstr(catalog_text(cache->vm->catalog, codelet->name), "method entry point") ||
	    pc - codelet->start > sizeof(bytes) - ENTER_BYTES)
		return UNWIND_NOT_MINE;

	size_t offset = pc - codelet->start;
	struct cursor code = frame_rules_read_code(unwind->process, blob, codelet->start, bytes, offset + 3);
	struct entry_progress progress =
		code.left > 0 ? cpu_entry_progress(unwind, code, offset) : (struct entry_progress){ 0 };
	struct interpreter_convention convention = cpu_interpreter(cache->vm);
	if (progress.is_complete)
		return UNWIND_NOT_MINE;
	if (!add_interpreted_method(locator, unwind, unwind_register(unwind, convention.method_register), 0))
		return UNWIND_STUCK;
	if (!progress.record)
		return callers_leave_while_entering(cache, unwind);
	uint64_t caller_sp = progress.has_sender_sp ? unwind_read(unwind, progress.record - SLOT_SENDER_SP)
						    : unwind_register(unwind, convention.sender_sp_register);
	return unwind_return(unwind, unwind_read(unwind, progress.record + 8), caller_sp,
			     unwind_read(unwind, progress.record));
}

enum unwind_step interpreter_leave_frame(struct locator *locator, struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	uint64_t bcp_slot = cpu_interpreter(locator->cache->vm).bcp_slot;
	/* A value outside the frame's reach is no frame pointer, so a larger copy would not help. */
	if (fp - unwind_register(unwind, REGISTER_SP) > MAX_INTERPRETED_FRAME_BYTES)
		return UNWIND_STUCK;
	uint64_t method = unwind_read(unwind, fp - SLOT_METHOD), bcp = unwind_read(unwind, fp - bcp_slot);
	bool is_added = unwind->is_interrupted ? add_interpreted_method(locator, unwind, method, bcp)
					       : add_interpreted_caller(locator, unwind, method, bcp);
	if (!is_added)
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), unwind_read(unwind, fp - SLOT_SENDER_SP),
			     unwind_read(unwind, fp));
}

enum unwind_step interpreter_leave(struct locator *locator, struct unwind *unwind, struct blob *blob)
{
	enum unwind_step step = leave_frameless_codelet(locator->cache, unwind, blob);
	if (step == UNWIND_NOT_MINE && unwind->is_interrupted)
		step = leave_interpreter_entry(locator, unwind, blob);
	if (step != UNWIND_NOT_MINE)
		return step;
	if (!unwind->is_interrupted && locator->cache->stubs.has_codelets)
		unwind_remember_step(unwind, (struct cached_step){ .kind = STEP_INTERPRETER });
	return interpreter_leave_frame(locator, unwind);
}
