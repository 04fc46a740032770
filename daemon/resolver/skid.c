#include "daemon/resolver/skid.h"

/* The most that a thread is assumed to run between a precise event and its interrupt. */
#define MAX_SKID_FRAMES 4
#define MAX_SKID_BYTES 128

static const struct location *location_of(const struct unwind *unwind, size_t frame)
{
	return &unwind->process->context->catalog.locations.items[unwind->locations->items[frame]];
}

static const struct code *code_of(const struct unwind *unwind, size_t frame)
{
	return unwind->process->context->catalog.codes.items[location_of(unwind, frame)->code];
}

/* Whether a call to `target` can have entered the leaf's function. An indirect call, whose target is given as 0, and a
 * call through the PLT can lead anywhere. */
static bool may_lead_to_leaf(const struct unwind *unwind, uint64_t target, uint64_t leaf_address)
{
	const struct code *leaf = code_of(unwind, 0);
	uint64_t entry = leaf_address - location_of(unwind, 0)->offset - leaf->entry_distance;
	if (target == 0 || target - entry < (uint64_t)leaf->entry_distance + leaf->size)
		return true;
	_cleanup_free_ char *name = runtimes_name(unwind->process, target, unwind->time_ns);
	return name && (ends_with(name, "@plt") || ends_with(name, "$plt"));
}

/* Whether the thread has just returned from the leaf's function: a call that can lead there ends shortly before pc. */
static bool has_just_returned(const struct unwind *unwind, uint64_t leaf_address, uint64_t pc)
{
	uint64_t reach = MIN(location_of(unwind, 1)->offset, MAX_SKID_BYTES), target;
	bool has_returned = false;
	process_cache_reads(unwind->process);
	for (uint64_t back = 0; back < reach && !has_returned; back++)
		has_returned = unwind_follows_call(unwind, pc - back, &target) &&
			       may_lead_to_leaf(unwind, target, leaf_address);
	process_uncache_reads(unwind->process);
	return has_returned;
}

/* Whether the leaf is an interpreter's own machine code and the next frame is the method that it is interpreting. Such
 * a method's code has a size, in bytecodes, but no address. */
static bool is_interpreted_leaf(const struct unwind *unwind)
{
	const struct code *leaf = code_of(unwind, 0), *top = code_of(unwind, 1);
	return top->address == 0 && top->size > 0 && top->path == 0 && top->origin == leaf->origin;
}

bool skid_repair_stack(struct unwind *unwind, uint64_t leaf_address, uint64_t pc)
{
	u32_vec *locations = unwind->locations;
	if (locations->count < 2)
		return false;
	/* The thread is still in the leaf's function, or in what that has called since. */
	for (size_t frame = 1; frame < locations->count && frame <= MAX_SKID_FRAMES; frame++) {
		if (code_of(unwind, frame) == code_of(unwind, 0)) {
			vec_remove(locations, 1, frame);
			return true;
		}
	}
	if (is_interpreted_leaf(unwind) || has_just_returned(unwind, leaf_address, pc))
		return true;
	/* After a tail call, or a return and another call, the top frame is no caller of the leaf. */
	locations->count = 1;
	return false;
}
