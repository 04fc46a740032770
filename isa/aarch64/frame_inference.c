/* Infers the rule of an aarch64 frame from its function's instructions, by walking them with a frame tracker: from the
 * pc to a return, or else from the function's entry to the pc.
 *
 * A call overwrites the link register, so a walk that runs on past a call which never returns, into the next function,
 * comes to that one's return with no return address. It thus gives no rule, and not a wrong one. */

#include "common/map.h"
#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/memory_access.h"
#include "isa/frame_tracker.h"

/* These bound the time for one rule, which is worked out once for each address. */
#define MAX_INSTRUCTIONS 12000
#define MAX_PENDING_PATHS 128
#define ENTRY_SEARCH_BYTES 4096
#define MAX_WORDS_BEFORE_RECORD 8 /* in a prologue */
#define THREAD_START_WORDS 32

#define SAVE_FOR_LAZY_BINDING 0xa9bf7bf0 /* stp x16, x30, [sp, #-16]!, with which a PLT's header begins */
#define CLEAR_X29 0xd280001d
#define CLEAR_X29_BY_COPY 0xaa1f03fd
/* From the stack pointer at a signal trampoline to the registers in its struct rt_sigframe, which has a siginfo_t and a
 * struct ucontext. See arch/arm64/kernel/signal.c in Linux. */
#define SIGNAL_REGISTERS_OFFSET 312

struct path {
	uint64_t vaddr;
	struct frame_tracker tracker;
};

struct walk {
	const struct frame_site *site;
	VEC(struct path) pending;
	struct map seen; /* by vaddr: the offset of the stack pointer with which it was reached */
	unsigned budget;
	bool has_moving_sp; /* a loop moves it, as one that probes a large frame does */
};

static void walk_clear(struct walk *walk)
{
	vec_free(&walk->pending);
	map_clear(&walk->seen);
}

static struct cursor code_at(const struct frame_site *site, uint64_t vaddr)
{
	struct cursor code = site->code;
	return cursor_skip(&code, vaddr - site->code_vaddr) < 0 ? cursor_of(NULL, 0) : code;
}

/* 0, which is a trap, outside the code. */
static uint32_t word_at(const struct frame_site *site, uint64_t vaddr)
{
	uint32_t word;
	return cursor_peek(code_at(site, vaddr), 0, &word) < 0 ? 0 : word;
}

static struct path path_from(uint64_t vaddr)
{
	struct path path = { .vaddr = vaddr };
	frame_tracker_init(&path.tracker, sizeof(uint64_t));
	return path;
}

/* Returns false if the instruction has been walked before. */
static bool mark_seen(struct walk *walk, const struct path *path)
{
	int64_t offset;
	bool is_plain = formula_distance(path->tracker.registers[REGISTER_SP], formula_register(REGISTER_SP), &offset);
	uint64_t mark = is_plain ? (uint64_t)offset << 2 | 2 : 1, earlier = map_get(&walk->seen, path->vaddr, 0);
	if (earlier == 0)
		map_put(&walk->seen, path->vaddr, 0, mark);
	else if (earlier != mark && path->tracker.registers[REGISTER_LINK].is_known)
		walk->has_moving_sp = true;
	return earlier == 0;
}

/* Runs one instruction. Gives FLOW_NEXT if the path goes on, FLOW_RETURN or FLOW_JUMP if it leaves through a register,
 * and FLOW_TRAP if it ends in any other way. */
static enum flow advance(struct walk *walk, struct path *path)
{
	struct tracked_step step;
	if (walk->budget == 0 || !mark_seen(walk, path))
		return FLOW_TRAP;
	walk->budget--;
	if (frame_tracker_run(&path->tracker, code_at(walk->site, path->vaddr), path->vaddr, &step) < 0)
		return FLOW_TRAP;
	uint64_t target = step.decoded.target, next = path->vaddr + WORD_BYTES;
	if (step.decoded.flow == FLOW_RETURN || step.decoded.flow == FLOW_TRAP ||
	    (step.decoded.flow == FLOW_JUMP && !target))
		return step.decoded.flow;
	path->vaddr = step.decoded.flow == FLOW_JUMP ? target : next;
	if (step.decoded.flow == FLOW_BRANCH) {
		/* A loop is gone round before it is left, to see whether it moves the stack pointer. */
		if (walk->pending.count < MAX_PENDING_PATHS)
			vec_add(&walk->pending, *path)->vaddr = MAX(target, next);
		path->vaddr = MIN(target, next);
	}
	return step.decoded.flow == FLOW_CALL && next == walk->site->end ? FLOW_TRAP : FLOW_NEXT;
}

static bool take_path(struct walk *walk, struct path *ret)
{
	if (walk->pending.count == 0)
		return false;
	*ret = walk->pending.items[--walk->pending.count];
	return true;
}

/* Whether the jump at a vaddr is a linker's: the end of a PLT stub, or of a veneer that extends a call's reach. */
static bool is_linkers_jump(const struct frame_site *site, uint64_t vaddr)
{
	unsigned through = field(word_at(site, vaddr), 5, 5);
	for (uint64_t back = 1; back <= 4 && (through == X16 || through == X17); back++)
		if (matches(word_at(site, vaddr - back * WORD_BYTES), 0x9f00001f, 0x90000000 | X16))
			return true;
	return false;
}

/* The rule for a path that has come to the instruction with which it leaves its function. */
static bool rule_at_exit(const struct walk *walk, const struct path *path, enum flow flow, struct frame_rule *ret)
{
	const struct frame_tracker *tracker = &path->tracker;
	uint32_t word = word_at(walk->site, path->vaddr);
	struct formula sp = tracker->registers[REGISTER_SP];
	if (flow == FLOW_TRAP || (flow == FLOW_JUMP && !is_linkers_jump(walk->site, path->vaddr)))
		return false;
	if (flow == FLOW_JUMP && word_at(walk->site, path->vaddr - 4UL * WORD_BYTES) == SAVE_FOR_LAZY_BINDING)
		sp = formula_add(sp, 16);
	if (walk->has_moving_sp && sp.base == REGISTER_SP)
		return false;
	bool names_register = flow == FLOW_RETURN && !field(word, 11, 1); /* unlike retaa */
	for (unsigned number = 0; number < REGISTER_PC; number++)
		ret->caller[number] = CALLEE_SAVED_REGISTERS & REGISTER_BIT(number) ? tracker->registers[number]
										    : (struct formula){ 0 };
	ret->caller[REGISTER_PC] = tracker->registers[names_register ? field(word, 5, 5) : X30];
	ret->caller[REGISTER_SP] = sp;
	return ret->caller[REGISTER_PC].is_known && sp.is_known;
}

static bool infer_from_return(const struct frame_site *site, struct frame_rule *ret)
{
	_cleanup_(walk_clear) struct walk walk = { site, .budget = MAX_INSTRUCTIONS };
	struct path path = path_from(site->pc);
	if (!site->is_interrupted && site->pc == site->end)
		return false;
	if (!site->is_interrupted)
		path.tracker.registers[REGISTER_LINK] = (struct formula){ 0 };
	do {
		enum flow flow;
		while ((flow = advance(&walk, &path)) == FLOW_NEXT)
			continue;
		if (rule_at_exit(&walk, &path, flow, ret))
			return true;
	} while (take_path(&walk, &path));
	return false;
}

/* How far a value lies above the stack pointer at the function's entry. Returns false if that is not known. */
static bool offset_from_entry(struct formula value, int64_t *ret)
{
	return formula_distance(value, formula_register(REGISTER_SP), ret);
}

/* Where the value is that a register had at the function's entry, given what the stack pointer was then. */
static struct formula find_saved(const struct frame_tracker *tracker, unsigned number, struct formula entry_sp)
{
	int64_t offset;
	for (size_t i = 0; i < tracker->store_count; i++)
		if (formula_equals(tracker->stores[i].value, formula_register(number)) &&
		    offset_from_entry(tracker->stores[i].address, &offset))
			return formula_load(formula_add(entry_sp, offset));
	bool is_untouched = formula_equals(tracker->registers[number], formula_register(number));
	return is_untouched ? formula_register(number) : (struct formula){ 0 };
}

/* The rule for a path that has come from its function's entry to the pc. */
static bool rule_at_pc(const struct walk *walk, const struct frame_tracker *tracker, struct frame_rule *ret)
{
	int64_t offset;
	unsigned base = REGISTER_FP;
	if (!offset_from_entry(tracker->registers[base], &offset))
		base = REGISTER_SP;
	if (!offset_from_entry(tracker->registers[base], &offset) || (base == REGISTER_SP && walk->has_moving_sp))
		return false;
	struct formula entry_sp = formula_add(formula_register(base), -offset);
	for (unsigned number = 0; number < REGISTER_PC; number++)
		ret->caller[number] = CALLEE_SAVED_REGISTERS & REGISTER_BIT(number)
					      ? find_saved(tracker, number, entry_sp)
					      : (struct formula){ 0 };
	ret->caller[REGISTER_PC] = find_saved(tracker, REGISTER_LINK, entry_sp);
	ret->caller[REGISTER_SP] = entry_sp;
	return ret->caller[REGISTER_PC].is_known && (walk->site->is_interrupted || ret->caller[REGISTER_PC].loads > 0);
}

static bool infer_from_entry(const struct frame_site *site, uint64_t entry, struct frame_rule *ret)
{
	_cleanup_(walk_clear) struct walk walk = { site, .budget = MAX_INSTRUCTIONS };
	struct path path = path_from(entry);
	/* A return address stands for its call: other paths may lead there with another frame. */
	uint64_t goal = site->is_interrupted ? site->pc : site->pc - WORD_BYTES;
	do {
		do {
			if (path.vaddr == goal)
				return rule_at_pc(&walk, &path.tracker, ret);
		} while (advance(&walk, &path) == FLOW_NEXT);
	} while (take_path(&walk, &path));
	return false;
}

/* Whether an instruction stores the link register on the stack. */
static bool saves_link(uint32_t word)
{
	struct memory_access access;
	return memory_access_decode(word, &access) && access.is_store && access.is_plain && !access.is_vector &&
	       access.base == SP && access.bytes == 8 && access.data[access.data_count - 1] == X30;
}

/* Without a symbol, a function is taken to begin with the straight code that leads to the nearest save of the link
 * register. The guess counts only if it leads on to the pc. */
static uint64_t guess_entry(const struct frame_site *site)
{
	uint64_t entry = site->pc - WORD_BYTES;
	while (!saves_link(word_at(site, entry))) {
		if (site->pc - entry >= ENTRY_SEARCH_BYTES)
			return 0;
		entry -= WORD_BYTES;
	}
	struct decoded before;
	for (int i = 0; i < MAX_WORDS_BEFORE_RECORD; i++, entry -= WORD_BYTES)
		if (aarch64_decode_word(word_at(site, entry - WORD_BYTES), 0, &before) < 0 || before.flow != FLOW_NEXT)
			return entry;
	return 0;
}

/* The ABI asks the code that starts a thread to end the chain of frame records, by clearing x29. */
static bool is_thread_start(const struct frame_site *site)
{
	for (uint64_t back = 1; back <= THREAD_START_WORDS && !site->is_interrupted; back++) {
		uint32_t word = word_at(site, site->pc - back * WORD_BYTES);
		if (word == CLEAR_X29 || word == CLEAR_X29_BY_COPY)
			return true;
		if (saves_link(word))
			break;
	}
	return false;
}

/* The vDSO's trampoline, "mov x8, #139; svc #0", has had no call frame information since Linux 5.8. */
static bool infer_signal_frame(const struct frame_site *site, struct frame_rule *ret)
{
	if (word_at(site, site->pc) != 0xd2801168 || word_at(site, site->pc + WORD_BYTES) != 0xd4000001)
		return false;
	for (int64_t number = 0; number < REGISTER_COUNT; number++)
		ret->caller[number] =
			formula_load(formula_add(formula_register(REGISTER_SP), SIGNAL_REGISTERS_OFFSET + 8 * number));
	return true;
}

void aarch64_infer_frame(const struct frame_site *site, struct frame_rule *ret)
{
	*ret = (struct frame_rule){ .kind = FRAME_CALLED };
	if (infer_signal_frame(site, ret)) {
		ret->kind = FRAME_SIGNAL;
		return;
	}
	if (site->inference == INFER_SIGNAL) {
		ret->kind = FRAME_UNKNOWN;
		return;
	}
	if (site->inference == INFER_ANY && infer_from_return(site, ret))
		return;
	uint64_t entry = site->entry ?: guess_entry(site);
	if (entry && infer_from_entry(site, entry, ret))
		return;
	ret->kind = is_thread_start(site) ? FRAME_OUTERMOST : FRAME_UNKNOWN;
}

bool aarch64_ends_with_call(struct cursor before, uint64_t address, uint64_t *ret_target)
{
	uint32_t word;
	struct decoded call;
	if (cursor_peek(before, before.left - WORD_BYTES, &word) < 0 ||
	    aarch64_decode_word(word, address - WORD_BYTES, &call) < 0 || call.flow != FLOW_CALL)
		return false;
	*ret_target = call.target;
	return true;
}

int aarch64_decode_common(struct cursor bytes, uint64_t address, struct decoded *ret, bool *ret_may_set_sp)
{
	uint32_t word;
	struct operands operands;
	if (cursor_peek(bytes, 0, &word) < 0 || aarch64_decode_word(word, address, ret) < 0)
		return -EOPNOTSUPP;
	bool names_31 = field(word, 0, 5) == SP || field(word, 5, 5) == SP;
	*ret_may_set_sp =
		names_31 && aarch64_operands(bytes, address, &operands) == 0 && operands.overwrites & register_bit(SP);
	return 0;
}

/* Whether the straight code after the pc builds the frame record that x29 will point at, or has removed it. Either way,
 * x29 is the caller's and the return address is in the link register. The stack pointer is then only a lower bound. */
static bool is_outside_record(const struct frame_site *site)
{
	struct decoded next;
	for (uint64_t vaddr = site->pc; aarch64_decode_word(word_at(site, vaddr), vaddr, &next) == 0;
	     vaddr += WORD_BYTES) {
		uint32_t word = word_at(site, vaddr);
		if (next.flow == FLOW_CALL || next.flow == FLOW_JUMP || next.flow == FLOW_TRAP)
			return false;
		struct operands operands = { 0 };
		aarch64_operands(code_at(site, vaddr), vaddr, &operands);
		if (matches(word, 0xffc003ff, 0x910003fd)) /* add x29, sp, #N */
			return true;
		if (operands.overwrites & (register_bit(X29) | register_bit(X30)))
			return false;
		if (next.flow == FLOW_RETURN)
			return true;
	}
	return false;
}

bool aarch64_infer_nearby_frame(const struct frame_site *site, struct frame_rule *ret)
{
	/* A waiting frame is complete, and its stack pointer may be only a lower bound. */
	if (!site->is_interrupted)
		return false;
	*ret = (struct frame_rule){ .kind = FRAME_CALLED };
	if (infer_from_return(site, ret))
		return true;
	if (!is_outside_record(site))
		return false;
	*ret = (struct frame_rule){ .kind = FRAME_CALLED };
	ret->caller[REGISTER_PC] = formula_register(REGISTER_LINK);
	ret->caller[REGISTER_SP] = formula_register(REGISTER_SP);
	ret->caller[REGISTER_FP] = formula_register(REGISTER_FP);
	return true;
}
