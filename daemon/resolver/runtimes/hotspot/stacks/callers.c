#include "daemon/resolver/runtimes/hotspot/stacks/callers.h"

#include "daemon/resolver/runtimes/hotspot/stacks/continuations.h"
#include "daemon/resolver/runtimes/hotspot/stacks/cpu.h"
#include "daemon/resolver/runtimes/hotspot/stacks/frame_rules.h"
#include "daemon/resolver/runtimes/hotspot/stacks/java_steps.h"

/* How far above the stack pointer the caller's stack pointer may be while a method is being entered. */
#define MAX_ARGUMENT_BYTES 2048
/* Stands for the target of an indirect call. */
#define UNKNOWN_TARGET UINT64_MAX

bool callers_is_deopt_handler(const struct blob *blob, uint64_t address)
{
	return address == blob->landmarks[LANDMARK_DEOPT_HANDLER] ||
	       address == blob->landmarks[LANDMARK_DEOPT_MH_HANDLER];
}

uint64_t callers_call_target(struct code_cache *cache, const struct unwind *unwind, uint64_t address)
{
	struct blob *blob = code_cache_peek(cache, address);
	bool is_current = blob && MAX(blob->confirmed_ns, blob->ran_ns) > cache->vm->epoch_changed_ns;
	uint64_t target = is_current ? map_get(&blob->unwind_facts, address, FACT_CALL_TARGET) : 0;
	if (target || !unwind_follows_call(unwind, address, &target))
		return target;
	if (target == 0)
		target = UNKNOWN_TARGET;
	if (is_current)
		map_put(&blob->unwind_facts, address, FACT_CALL_TARGET, target);
	return target;
}

bool callers_is_return_address(struct code_cache *cache, const struct unwind *unwind, uint64_t address)
{
	if (java_steps_has_return_address(unwind, address))
		return true;
	const struct stub *stub = stubs_peek(&cache->stubs, address);
	if (stub && strstr(catalog_text(cache->vm->catalog, stub->name), "entry points"))
		return true;
	if (callers_call_target(cache, unwind, address) || continuations_has_stub_at(cache, address))
		return true;
	const struct blob *blob = code_cache_peek(cache, address);
	return blob && blob->is_nmethod && address && callers_is_deopt_handler(blob, address);
}

enum unwind_step callers_leave_by_rule(struct code_cache *cache, struct unwind *unwind, const struct frame_rule *rule)
{
	struct registers caller;
	if (!unwind_evaluate_rule(unwind, rule, sizeof(uint64_t), &caller))
		return UNWIND_STUCK;
	if (caller.values[REGISTER_SP] < unwind_register(unwind, REGISTER_SP) ||
	    !callers_is_return_address(cache, unwind, caller.values[REGISTER_PC]))
		return UNWIND_STUCK;
	unwind->registers = caller;
	unwind->is_interrupted = false;
	return UNWIND_CALLER;
}

enum unwind_step callers_leave_while_entering(struct code_cache *cache, struct unwind *unwind)
{
	/* These move the stack pointer to make room for arguments or local variables. Meanwhile they keep the return
	 * address and the caller's stack pointer in registers. */
	struct interpreter_convention convention = cpu_interpreter(cache->vm);
	uint64_t sp = unwind_register(unwind, REGISTER_SP),
		 sender_sp = unwind_register(unwind, convention.sender_sp_register);
	uint64_t pc = return_address_strip(unwind_register(unwind, convention.return_register)), caller_sp = sp;
	if (!callers_is_return_address(cache, unwind, pc)) {
		pc = unwind_entry_return(unwind);
		caller_sp = sp + 8;
		if (!callers_is_return_address(cache, unwind, pc))
			return UNWIND_STUCK;
	}
	if (sender_sp - sp <= MAX_ARGUMENT_BYTES)
		caller_sp = sender_sp;
	return unwind_return(unwind, pc, caller_sp, unwind_register(unwind, REGISTER_FP));
}
