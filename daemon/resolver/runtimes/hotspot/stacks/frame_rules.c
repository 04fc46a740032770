/* Any one path from the pc will do, since a frame's layout at an instruction does not depend on the way there. The
 * places where the layout is known are:
 *
 * - a return, where the frame is gone;
 * - in an nmethod, a call or a safepoint poll with a PcDesc, where the frame has its declared size, and a jump to other
 *   code, before which the frame has been removed;
 * - in a stub that never returns, its final jump. That comes last, since it could also be one through a table. */

#include "daemon/resolver/runtimes/hotspot/stacks/frame_rules.h"

#include "daemon/resolver/runtimes/hotspot/stacks/cpu.h"
#include "isa/isa.h"

/* These bound the time for one rule. Only the longest cryptographic stubs have more instructions before their end. */
#define MAX_INSTRUCTIONS 2500
#define MAX_PENDING_PATHS 64
#define WINDOW_BYTES 512
#define MAX_PLAIN_INSTRUCTIONS 500
#define MAX_QUICK_INSTRUCTIONS 64

/* A quick look is repeated for each sample, and the result of a thorough one is kept. */
enum effort {
	EFFORT_QUICK,
	EFFORT_THOROUGH,
};

struct path {
	uint64_t address;
	struct frame_tracker tracker;
};

/* The code that was read last. */
struct window {
	uint64_t start;
	struct cursor code;
	uint8_t buffer[WINDOW_BYTES];
};

struct walk {
	const struct vm *vm;
	struct blob *blob;
	enum final_jump final_jump;
	VEC(struct path) pending;
	struct map seen; /* the targets of jumps */
	struct frame_rule rule;
	bool is_sure; /* of `rule`, so the walk is over */
	struct window window;
};

/* The JVM patches an nmethod's calls, its entry and C1's unresolved accesses. None of that changes a frame, or where an
 * instruction that has run starts, so an old copy will do. */
struct cursor frame_rules_read_code(const struct process *process, const struct blob *blob, uint64_t address,
				    uint8_t *buffer, size_t size)
{
	const struct code *code = blob->code;
	if (!code || code->data.count != code->size || address - code->address >= code->size)
		return cursor_of(buffer, process_read_some(process, address, buffer, size));
	uint64_t offset = address - code->address;
	return cursor_of(code->data.items + offset, MIN(size, code->size - offset));
}

static struct cursor code_at(const struct vm *vm, const struct blob *blob, struct window *window, uint64_t address)
{
	struct cursor code = window->code;
	if (cursor_skip(&code, address - window->start) == 0 && code.left >= MAX_INSTRUCTION_BYTES)
		return code;
	window->start = address;
	window->code = frame_rules_read_code(vm->process, blob, address, window->buffer, sizeof(window->buffer));
	return window->code;
}

static bool is_in_blob(const struct walk *walk, uint64_t address)
{
	return address >= walk->blob->code_begin && address < walk->blob->code_end;
}

static bool has_pc_desc(const struct walk *walk, uint64_t address)
{
	return walk->blob->is_nmethod && blob_has_pc_desc(walk->vm, walk->blob, address - walk->blob->code_begin);
}

/* Makes this the walk's result, unless it has a rule that is as good. */
static void offer_rule(struct walk *walk, const struct frame_tracker *tracker, struct formula pc, struct formula sp,
		       bool is_sure)
{
	if (!pc.is_known || !sp.is_known || (walk->rule.kind == FRAME_CALLED && !is_sure))
		return;
	walk->is_sure = is_sure;
	walk->rule = (struct frame_rule){ .kind = FRAME_CALLED };
	/* Compiled Java code preserves only the frame pointer for its caller. Stubs are also called as C functions. */
	uint64_t preserved = walk->blob->is_nmethod ? REGISTER_BIT(REGISTER_FP) : CALLEE_SAVED_REGISTERS;
	for (unsigned number = 0; number < REGISTER_PC; number++)
		if (preserved & REGISTER_BIT(number))
			walk->rule.caller[number] = tracker->registers[number];
	walk->rule.caller[REGISTER_PC] = pc;
	walk->rule.caller[REGISTER_SP] = sp;
}

static void offer_empty_frame(struct walk *walk, const struct frame_tracker *tracker, bool is_sure)
{
	struct formula sp = tracker->registers[REGISTER_SP];
	if (HAS_LINK_REGISTER)
		offer_rule(walk, tracker, tracker->registers[REGISTER_LINK], sp, is_sure);
	else
		offer_rule(walk, tracker, frame_tracker_load(tracker, sp), formula_add(sp, 8), is_sure);
}

static void offer_complete_frame(struct walk *walk, struct frame_tracker *tracker)
{
	struct formula end = formula_add(tracker->registers[REGISTER_SP], walk->blob->frame_bytes);
	tracker->registers[REGISTER_FP] = frame_tracker_load(tracker, formula_add(end, -16));
	offer_rule(walk, tracker, frame_tracker_load(tracker, formula_add(end, -8)), end, true);
}

static void offer_final_jump(struct walk *walk, const struct frame_tracker *tracker, struct cursor jump, bool is_direct)
{
	struct formula sp = tracker->registers[REGISTER_SP];
	if (walk->blob->is_nmethod) {
		if (is_direct)
			offer_empty_frame(walk, tracker, true);
	} else if (walk->final_jump == JUMP_IS_RETURN) {
		offer_rule(walk, tracker, cpu_jump_destination(tracker, jump), sp, true);
	} else if (walk->final_jump == JUMP_PASSES_EXCEPTION && !is_direct) {
		offer_rule(walk, tracker, cpu_exception_pc(tracker), sp, true);
	} else {
		offer_empty_frame(walk, tracker, false);
	}
}

static bool is_new_target(struct walk *walk, uint64_t address)
{
	if (!is_in_blob(walk, address) || map_get(&walk->seen, address, 0))
		return false;
	map_put(&walk->seen, address, 0, true);
	return true;
}

/* Runs one instruction. Returns whether the path goes on. */
static bool advance(struct walk *walk, struct path *path)
{
	struct frame_tracker *tracker = &path->tracker;
	struct cursor code = code_at(walk->vm, walk->blob, &walk->window, path->address);
	if (cpu_may_be_poll(code) && has_pc_desc(walk, path->address)) {
		offer_complete_frame(walk, tracker);
		return false;
	}
	/* A declared frame is aligned already, or the JVM could not walk it either. So is a sender's stack pointer. */
	bool is_aligned = walk->blob->frame_bytes || (HAS_LINK_REGISTER && walk->final_jump == JUMP_IS_RETURN);
	size_t skipped = is_aligned ? cpu_skip_alignment(tracker, code) : 0;
	path->address += skipped;
	if (skipped > 0)
		return true;
	struct tracked_step step;
	if (!is_in_blob(walk, path->address) || frame_tracker_run(tracker, code, path->address, &step) < 0)
		return false;
	uint64_t target = step.decoded.target;
	path->address += step.decoded.length;
	switch (step.decoded.flow) {
	case FLOW_RETURN:
		offer_empty_frame(walk, tracker, true);
		return false;
	case FLOW_CALL:
		if (!has_pc_desc(walk, path->address))
			return true;
		offer_complete_frame(walk, tracker);
		return false;
	case FLOW_JUMP:
		if (!is_in_blob(walk, target))
			offer_final_jump(walk, tracker, code, target != 0);
		path->address = target;
		return is_new_target(walk, target);
	case FLOW_BRANCH:
		if (walk->pending.count < MAX_PENDING_PATHS && is_new_target(walk, target))
			vec_add(&walk->pending, *path)->address = target;
		return true;
	default:
		return step.decoded.flow != FLOW_TRAP;
	}
}

static void walk_from(struct walk *walk, uint64_t pc)
{
	struct path path = { .address = pc };
	frame_tracker_init(&path.tracker, sizeof(uint64_t));
	for (unsigned count = 0; count < MAX_INSTRUCTIONS && !walk->is_sure; count++) {
		if (advance(walk, &path))
			continue;
		if (walk->pending.count == 0)
			break;
		path = walk->pending.items[--walk->pending.count];
	}
	vec_free(&walk->pending);
	map_clear(&walk->seen);
}

/* Few rules differ, so addresses share them. */
static const struct frame_rule *share_rule(struct map *rules, const struct frame_rule *rule)
{
	uint64_t hash = 0;
	for (size_t number = 0; number < REGISTER_COUNT; number++) {
		const struct formula *value = &rule->caller[number];
		hash = hash_pair(hash, (uint64_t)value->is_known << 16 | (uint64_t)value->base << 8 | value->loads);
		hash = hash_pair(hash, hash_bytes(value->offsets, sizeof(value->offsets)));
	}
	struct frame_rule *shared = map_get_pointer(rules, hash, rule->kind);
	if (!shared) {
		shared = xcalloc(1, sizeof(*shared));
		*shared = *rule;
		map_put_pointer(rules, hash, rule->kind, shared);
	}
	return shared;
}

/* Only the few uncommon instructions, such as the vector stores that clear a new object, take the full decoder. */
static int decode_plainly(struct cursor code, uint64_t pc, enum effort effort, struct decoded *ret,
			  bool *ret_may_set_sp)
{
	if (isa_host()->decode_common(code, pc, ret, ret_may_set_sp) == 0)
		return 0;
	if (effort == EFFORT_QUICK)
		return -EOPNOTSUPP;
	struct frame_tracker tracker;
	struct tracked_step step;
	frame_tracker_init(&tracker, sizeof(uint64_t));
	if (frame_tracker_run(&tracker, code, pc, &step) < 0 || step.decoded.flow != FLOW_NEXT)
		return -EOPNOTSUPP;
	*ret = step.decoded;
	*ret_may_set_sp = step.written & REGISTER_BIT(REGISTER_SP);
	return 0;
}

/* The frame is complete if nothing moves the stack pointer on the way to a call with a PcDesc, or to the start of an
 * epilogue. */
static bool leads_to_complete_frame(const struct vm *vm, struct blob *blob, uint64_t pc, enum effort effort)
{
	int64_t fp_slot = (int64_t)blob->frame_bytes - 16;
	if (blob->comp_level == 0 || fp_slot < 0)
		return false;
	struct window window = { 0 };
	int limit = effort == EFFORT_QUICK ? MAX_QUICK_INSTRUCTIONS : MAX_PLAIN_INSTRUCTIONS;
	for (int i = 0; i < limit && pc >= blob->code_begin && pc < blob->code_end; i++) {
		struct cursor code = code_at(vm, blob, &window, pc);
		struct decoded next;
		bool may_set_sp;
		if (decode_plainly(code, pc, effort, &next, &may_set_sp) < 0 || cpu_saves_frame_pointer(code, fp_slot))
			return false;
		if (next.flow == FLOW_CALL && blob_has_pc_desc(vm, blob, pc + next.length - blob->code_begin))
			return true;
		/* Any other call is to a leaf, such as a collector's barrier, and returns with the stack pointer as it
		 * was. */
		if ((may_set_sp && next.flow != FLOW_CALL) || next.flow == FLOW_TRAP)
			return cpu_removes_frame(code, fp_slot);
		pc = next.flow == FLOW_JUMP ? next.target : pc + next.length;
	}
	return false;
}

bool frame_rules_is_plainly_complete(const struct vm *vm, struct blob *blob, uint64_t pc)
{
	return leads_to_complete_frame(vm, blob, pc, EFFORT_QUICK);
}

const struct frame_rule *frame_rules_find(struct code_cache *cache, struct blob *blob, uint64_t pc,
					  enum final_jump final_jump)
{
	const struct frame_rule *rule = map_get_pointer(&blob->unwind_facts, pc, FACT_RULE);
	if (rule)
		return rule;
	struct walk walk = { .vm = cache->vm, .blob = blob, .final_jump = final_jump };
	if (blob->is_nmethod && leads_to_complete_frame(cache->vm, blob, pc, EFFORT_THOROUGH)) {
		struct frame_tracker tracker;
		frame_tracker_init(&tracker, sizeof(uint64_t));
		offer_complete_frame(&walk, &tracker);
	} else {
		walk_from(&walk, pc);
	}
	rule = share_rule(&cache->stubs.frame_rules, &walk.rule);
	map_put_pointer(&blob->unwind_facts, pc, FACT_RULE, rule);
	return rule;
}
