#include "daemon/resolver/unwind_stack.h"

#define MAX_SIGNAL_FRAME_BYTES (16 * KIB)
#define CACHE_LINE_BYTES 64
/* A longer copy is likely to have large frames, of which little is read. */
#define PREFETCHED_BYTES (16 * KIB)

static enum unwind_step repeat_step(struct unwind *unwind)
{
	if (unwind->is_interrupted || unwind_register(unwind, REGISTER_SP) == 0)
		return UNWIND_NOT_MINE;
	struct cached_step *step = unwind_find_step(unwind, unwind->registers.values[REGISTER_PC]);
	if (!step)
		return UNWIND_NOT_MINE;
	*unwind->missed_address = 0;
	unwind->runtime = step->runtime;
	return unwind->process->context->runtimes[step->runtime]->repeat_step(unwind, step);
}

static enum unwind_step find_step(struct unwind *unwind, bool is_first)
{
	const struct mapping *mapping = process_mapping(unwind->process, unwind_address(unwind));
	if (!mapping || unwind_register(unwind, REGISTER_SP) == 0) {
		if (mapping && is_first)
			unwind->truncation = TRUNCATION_NO_COPY;
		/* A return address outside every mapping is garbage, but the sampled address always counts. */
		if (mapping || unwind->is_sampled)
			unwind_add_frame(unwind, unwind_address(unwind));
		return UNWIND_STUCK;
	}
	*unwind->missed_address = 0;
	unwind->runtime = 0;
	runtimes_foreach(runtime, unwind->process->context) {
		enum unwind_step step = runtime->unwind ? runtime->unwind(unwind, mapping) : UNWIND_NOT_MINE;
		if (step != UNWIND_NOT_MINE)
			return step;
		unwind->runtime++;
	}
	return UNWIND_STUCK;
}

/* Whether the last step left a signal handler that ran on an alternate stack. On the thread's own stack, the kernel's
 * signal frame lies right below the interrupted code's, and holds little more than the registers. */
static bool has_switched_stacks(const struct unwind *unwind, uint64_t callee_sp)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP);
	bool is_in_copy = sp - unwind->stack_start < unwind->stack.left;
	return unwind->is_interrupted && !is_in_copy && sp - callee_sp > MAX_SIGNAL_FRAME_BYTES;
}

/* Another process wrote the copy, and each frame tells where the next is, so its cache misses would come one by one. */
static void prefetch_copy(struct cursor stack)
{
	for (size_t offset = 0; offset < MIN(stack.left, PREFETCHED_BYTES); offset += CACHE_LINE_BYTES)
		__builtin_prefetch(stack.at + offset, 0, 2);
}

static void note_frame_ends(const struct unwind *unwind, uint64_t end)
{
	while (unwind->frame_ends && unwind->frame_ends->count < unwind->locations->count)
		vec_add(unwind->frame_ends, end);
}

static bool walk_frames(struct unwind *unwind)
{
	size_t first = unwind->locations->count;
	/* One frame of the limit is left for the [truncated] marker. */
	while (unwind->locations->count - first + 1 < unwind->process->context->limits.frames) {
		uint64_t sp = unwind_register(unwind, REGISTER_SP);
		enum unwind_step step = repeat_step(unwind);
		if (step == UNWIND_NOT_MINE)
			step = find_step(unwind, unwind->locations->count == first);
		unwind->is_sampled = false;
		if (step != UNWIND_CALLER)
			return step == UNWIND_ROOT;
		note_frame_ends(unwind, unwind_register(unwind, REGISTER_SP));
		if (has_switched_stacks(unwind, sp)) {
			if (process_mapping(unwind->process, unwind_address(unwind)))
				unwind_add_frame(unwind, unwind_address(unwind));
			unwind->truncation = TRUNCATION_STACK_SWITCH;
			return false;
		}
		/* Stacks grow down, so a caller's frame cannot lie below its callee's. */
		if (unwind_register(unwind, REGISTER_SP) < sp)
			return false;
	}
	unwind->truncation = TRUNCATION_DEPTH;
	return false;
}

bool unwind_stack(struct unwind *unwind)
{
	prefetch_copy(unwind->stack);
	note_frame_ends(unwind, 0);
	bool is_whole = walk_frames(unwind);
	note_frame_ends(unwind, UNKNOWN_FRAME_END);
	return is_whole;
}
