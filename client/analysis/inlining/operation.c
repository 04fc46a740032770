#include "client/analysis/inlining/operation.h"

/* A JVM records a scope after the instruction that does the bytecode's work. Those before it get the same frame only
 * for lack of a record of their own. So, as in -XX:+PrintAssembly, the bytecode goes with the last of a run. */
char *operation_text(const struct profile *profile, const struct profile_code *code,
		     const struct instruction *instruction)
{
	uint32_t operation = profile_frame(profile, instruction->frame).operation;
	if (operation == 0)
		return NULL;
	struct decoded decoded;
	bool is_call =
		code->isa->decode(instruction->bytes, instruction->address, &decoded) >= 0 && decoded.flow == FLOW_CALL;
	uint32_t end = (uint32_t)(instruction->address - code->address + instruction->bytes.left);
	if (end < code->size && profile_code_frame(code, end) == instruction->frame)
		return NULL;
	const char *doubt = code->has_approximate_lines && !is_call ? "~" : "";
	return xasprintf("%s*%s", doubt, profile_string(profile, operation));
}
