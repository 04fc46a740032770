#include "daemon/resolver/runtimes/hotspot/explain/traps.h"

#define PREFIX "Deoptimization::"

static int64_t constant_of(const struct vm *vm, const char *kind, const char *name, int64_t fallback)
{
	char constant[96];
	snprintf(constant, sizeof(constant), PREFIX "%s_%s", kind, name);
	return vm_structs_constant(vm->tables, constant, fallback);
}

/* The one among `names`, which end in NULL, whose constant has a value. */
static const char *name_of(const struct vm *vm, const char *kind, const char *const *names, int64_t value)
{
	for (; *names && value >= 0; names++)
		if (constant_of(vm, kind, *names, -1) == value)
			return *names;
	return NULL;
}

const char *trap_reason_name(const struct vm *vm, int64_t reason, bool is_jvmci)
{
	/* clang-format off */
	static const char *const reasons[] = {
		"unstable_if", "null_check", "range_check", "class_check", "predicate", "profile_predicate", "none",
		"null_assert", "array_check", "intrinsic", "bimorphic", "unloaded", "uninitialized", "initialized",
		"unreached", "unhandled", "constraint", "div0_check", "age", "loop_limit_check",
		"auto_vectorization_check", "short_running_long_loop", "speculate_class_check", "speculate_null_check",
		"speculate_null_assert", "rtm_state_change", "unstable_fused_if", "receiver_constraint", "aliasing",
		"transfer_to_interpreter", "not_compiled_exception_handler", "unresolved", "jsr_mismatch", "tenured", NULL
	};
	/* clang-format on */
	static const char *const jvmci_reasons[] = { "unreached0", "type_checked_inlining", "optimized_type_check",
						     NULL };
	const char *name = is_jvmci ? name_of(vm, "Reason", jvmci_reasons, reason) : NULL;
	if (!name)
		name = name_of(vm, "Reason", reasons, reason);
	/* JDK 8 leaves this one out of vmStructs. */
	if (!name && vm->layout.major_version == 8 && reason > 0 &&
	    reason - 1 == constant_of(vm, "Reason", "loop_limit_check", -1))
		return "speculate_class_check";
	return name;
}

/* A request holds the action in its lowest bits and the reason above them. JDK 8 does not export their widths. */
static unsigned width_of(const struct vm *vm, const char *name, unsigned fallback)
{
	int64_t bits = vm_structs_constant(vm->tables, name, fallback);
	return bits > 0 && bits <= 8 ? (unsigned)bits : fallback;
}

bool trap_request_decode(const struct vm *vm, int32_t request, bool is_jvmci, const char **ret_reason,
			 const char **ret_action)
{
	static const char *const actions[] = {
		"none", "maybe_recompile", "reinterpret", "make_not_entrant", "make_not_compilable", NULL
	};
	/* A request that is not negative is the constant pool index of a class that has yet to be loaded. */
	if (request >= 0) {
		*ret_reason = "unloaded";
		*ret_action = "reinterpret";
		return !is_jvmci && request <= UINT16_MAX;
	}
	unsigned action_bits = width_of(vm, PREFIX "_action_bits", 3);
	unsigned reason_bits = width_of(vm, PREFIX "_reason_bits", 5);
	uint32_t bits = ~(uint32_t)request;
	*ret_action = name_of(vm, "Action", actions, bits & ((1U << action_bits) - 1));
	*ret_reason = trap_reason_name(vm, (bits >> action_bits) & ((1U << reason_bits) - 1), is_jvmci);
	return *ret_action && *ret_reason;
}
