#include "daemon/resolver/unwind_stack.h"

static enum unwind_step unwind_frame(struct unwind *unwind, const struct mapping *mapping)
{
	runtimes_foreach(runtime, unwind->process->context) {
		enum unwind_step step = runtime->unwind ? runtime->unwind(unwind, mapping) : UNWIND_NOT_MINE;
		if (step != UNWIND_NOT_MINE)
			return step;
	}
	return UNWIND_STUCK;
}

bool unwind_stack(struct unwind *unwind)
{
	size_t first = unwind->locations->count;
	/* One frame of the limit is left for the [truncated] marker. */
	while (unwind->locations->count - first + 1 < unwind->process->context->limits.frames) {
		uint64_t sp = unwind_register(unwind, REGISTER_SP);
		const struct mapping *mapping = process_mapping(unwind->process, unwind_address(unwind));
		if (!mapping || sp == 0) {
			/* A return address outside every mapping is garbage, but the sampled address always counts. */
			if (mapping || unwind->is_sampled)
				unwind_add_frame(unwind, unwind_address(unwind));
			return false;
		}

		enum unwind_step step = unwind_frame(unwind, mapping);
		unwind->is_sampled = false;
		if (step != UNWIND_CALLER)
			return step == UNWIND_ROOT;
		/* Stacks grow down, so a caller's frame cannot lie below its callee's. */
		if (unwind_register(unwind, REGISTER_SP) < sp)
			return false;
	}
	return false;
}
