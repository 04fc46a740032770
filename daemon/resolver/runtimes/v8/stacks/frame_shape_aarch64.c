/* Follows src/builtins/arm64/builtins-arm64.cc and src/compiler/backend/arm64/code-generator-arm64.cc of V8. */

#include "common/map.h"
#include "daemon/resolver/runtimes/v8/stacks/frame_shape.h"
#include "isa/frame_tracker.h"

#define MAX_INSTRUCTIONS 512 /* on all paths together */
#define MAX_WAITING_PATHS 16
/* Where the code is taken to lie, since a target of 0 stands for an indirect jump. */
#define CODE_ADDRESS (UINT64_C(1) << 32)

struct path {
	uint64_t address;
	struct frame_tracker tracker;
};

struct search {
	struct cursor code;
	bool is_builtin, is_settled;
	VEC(struct path) waiting;
	struct map targets;
	struct frame_shape best;
};

static struct frame_shape shape_of(struct formula place)
{
	int32_t offset = place.offsets[0];
	if (place.is_known && place.loads == 0 && offset == 0)
		return (struct frame_shape){ .kind = SHAPE_IN_REGISTER, .place = place.base };
	bool is_slot = place.is_known && place.base == REGISTER_SP && place.loads == 1 && place.offsets[1] == 0;
	if (is_slot && offset >= 0 && offset <= UINT16_MAX && offset % 8 == 0)
		return (struct frame_shape){ .kind = SHAPE_IN_SLOT, .place = (uint16_t)(offset / 8) };
	return (struct frame_shape){ .kind = SHAPE_LOST };
}

static void end_frameless(struct search *search, struct formula return_address, bool may_be_linked)
{
	if (!may_be_linked || search->is_builtin)
		search->is_settled = frame_shape_merge(&search->best, shape_of(return_address), may_be_linked);
}

/* Whether a jump leads to a place in the code where no path has gone yet. */
static bool claim_target(struct search *search, uint64_t target)
{
	if (target - CODE_ADDRESS >= search->code.left || map_get(&search->targets, target, 0))
		return false;
	map_put(&search->targets, target, 0, true);
	return true;
}

/* Follows one instruction. Returns false at the end of the path. */
static bool follow(struct search *search, struct path *path)
{
	struct cursor code = search->code;
	struct tracked_step step;
	const struct formula *registers = path->tracker.registers;
	uint32_t word;
	if (cursor_skip(&code, path->address - CODE_ADDRESS) < 0 || cursor_peek(code, 0, &word) < 0 ||
	    frame_tracker_run(&path->tracker, code, path->address, &step) < 0)
		return false;
	path->address += step.decoded.length;
	enum flow flow = step.decoded.flow;
	uint64_t target = step.decoded.target;
	if ((word & 0xffc003ff) == 0x910003fd) { /* add x29, sp, #N */
		end_frameless(search, frame_tracker_load(&path->tracker, formula_add(registers[REGISTER_FP], 8)),
			      false);
		return false;
	}
	/* A builtin needs no frame to call the write barrier, so its calls tell nothing. */
	if (step.written & REGISTER_BIT(REGISTER_FP) || (flow == FLOW_CALL && !search->is_builtin)) {
		search->best = (struct frame_shape){ .kind = SHAPE_LINKED };
		search->is_settled = true;
		return false;
	}
	if (flow == FLOW_RETURN || (flow == FLOW_JUMP && target - CODE_ADDRESS >= search->code.left)) {
		end_frameless(search, registers[REGISTER_LINK],
			      flow == FLOW_JUMP && (target == 0 || !search->is_builtin));
		return false;
	}
	if (flow == FLOW_BRANCH && search->waiting.count < MAX_WAITING_PATHS && claim_target(search, target))
		vec_add(&search->waiting, *path)->address = target;
	if (flow == FLOW_JUMP)
		path->address = target;
	return flow == FLOW_JUMP ? claim_target(search, target) : flow != FLOW_TRAP;
}

static struct frame_shape find_shape(struct cursor code, size_t offset, bool is_builtin)
{
	struct search search = { code, is_builtin, .best = { .kind = SHAPE_LINKED } };
	struct path path = { CODE_ADDRESS + offset };
	frame_tracker_init(&path.tracker, sizeof(uint64_t));
	for (int count = 0; count < MAX_INSTRUCTIONS && !search.is_settled; count++) {
		if (follow(&search, &path))
			continue;
		if (search.waiting.count == 0)
			break;
		path = search.waiting.items[--search.waiting.count];
	}
	vec_free(&search.waiting);
	map_clear(&search.targets);
	return search.best;
}

struct frame_shape frame_shape_in_builtin(struct cursor code, size_t offset)
{
	return find_shape(code, offset, true);
}

struct frame_shape frame_shape_in_compiled(struct cursor code, size_t offset)
{
	return find_shape(code, offset, false);
}

/* Here Sparkplug's code links its frame by itself. */
bool frame_shape_is_before_first_call(struct cursor code, size_t offset)
{
	return false;
}
