/* Infers the rule of an x86 frame from its function's instructions, by walking them with a frame tracker.
 *
 * The first way is from the pc to a return, which shows where the return address is and how registers are restored. It
 * needs no symbols, and covers leaves, PLT stubs and frame pointers alike. The second, for a function that never
 * returns, is from its entry to the pc. A frame pointer is thus followed only where the code is seen to keep one:
 * anywhere else it may still be the caller's, and following it would leave that caller out.
 *
 * Any one path will do, since a frame's layout at an instruction does not depend on the way there. A loop that moves
 * the stack pointer is the exception, and is looked for. */

#include "common/map.h"
#include "isa/frame_tracker.h"
#include "isa/x86/x86.h"

/* These bound the time for one rule, which is worked out once for each address. */
#define MAX_INSTRUCTIONS 12000
#define MAX_PENDING_PATHS 256
#define ENTRY_SEARCH_BYTES 4096
#define MAX_ENTRY_GUESSES 8
#define MAX_INSTRUCTIONS_FOR_COPIES 500 /* see find_copy_of_sp() */
#define THREAD_START_BYTES 32

struct path {
	uint64_t vaddr;
	struct frame_tracker tracker;
	/* Of the calls on the way, the last of those with the least on the stack. */
	struct formula call_sp;
	uint64_t call_target;
	bool is_binding_lazily; /* the last instruction pushed a slot, as a PLT's header does */
};

typedef VEC(struct path) path_vec;

struct walk {
	const struct frame_site *site;
	uint8_t word_bytes;
	unsigned *budget; /* of instructions */
	/* Code after a call is walked last, since the call may be one that never returns. */
	path_vec branches, after_calls;
	struct map seen; /* by vaddr: see mark_seen() */
	bool has_moving_sp, has_gaps;
	uint64_t written, rewritten; /* the registers that one instruction writes, and that several do */
};

static void walk_clear(struct walk *walk)
{
	vec_free(&walk->branches);
	vec_free(&walk->after_calls);
	map_clear(&walk->seen);
}

static struct cursor code_at(const struct frame_site *site, uint64_t vaddr)
{
	struct cursor code = site->code;
	return cursor_skip(&code, vaddr - site->code_vaddr) < 0 ? cursor_of(NULL, 0) : code;
}

static bool is_at(const struct frame_site *site, uint64_t vaddr, const char *bytes)
{
	struct cursor code = code_at(site, vaddr);
	return cursor_accept(&code, bytes);
}

static int decode_at(const struct walk *walk, uint64_t vaddr, struct decoded *ret)
{
	return (walk->word_bytes == 4 ? i386_decode : x86_64_decode)(code_at(walk->site, vaddr), vaddr, ret);
}

/* "push %rbp; mov %rsp,%rbp", or the same on i386. */
static bool is_prologue(const struct frame_site *site, uint64_t vaddr)
{
	return is_at(site, vaddr, "\x55\x48\x89\xe5") || is_at(site, vaddr, "\x55\x89\xe5");
}

static void add_path(struct walk *walk, path_vec *paths, const struct path *path, uint64_t vaddr)
{
	if (paths->count < MAX_PENDING_PATHS)
		vec_add(paths, *path)->vaddr = vaddr;
	else
		walk->has_gaps = true;
}

static bool take_path(struct walk *walk, struct path *ret)
{
	path_vec *paths = walk->branches.count ? &walk->branches : &walk->after_calls;
	if (paths->count == 0)
		return false;
	*ret = paths->items[--paths->count];
	return true;
}

/* Returns false if the instruction has been walked before. It keeps the stack pointer that it was reached with. */
static bool mark_seen(struct walk *walk, const struct path *path)
{
	struct formula sp = path->tracker.registers[REGISTER_SP];
	bool is_plain = sp.is_known && sp.base == REGISTER_SP && sp.loads == 0;
	uint64_t mark = is_plain ? (uint64_t)(uint32_t)sp.offsets[0] << 2 | 2 : 1;
	uint64_t earlier = map_get(&walk->seen, path->vaddr, 0);
	if (earlier == 0)
		map_put(&walk->seen, path->vaddr, 0, mark);
	/* Paths through a call prove nothing, since what follows one that never returns is reached in error. */
	else if (earlier != mark && !path->call_sp.is_known)
		walk->has_moving_sp = true;
	return earlier == 0;
}

/* Goes on after a call that ends at path->vaddr, unless that is plainly the end of its function. */
static void return_from_call(struct walk *walk, struct path *path, uint64_t target)
{
	struct formula sp = path->tracker.registers[REGISTER_SP];
	int64_t distance;
	if (!formula_distance(sp, path->call_sp, &distance) || distance >= 0) {
		path->call_sp = sp;
		path->call_target = target;
	}
	if (path->vaddr != walk->site->end && !is_prologue(walk->site, path->vaddr))
		add_path(walk, &walk->after_calls, path, path->vaddr);
}

enum progress {
	PATH_GOES_ON,
	PATH_ENDS,
	PATH_RETURNS,
	PATH_JUMPS_AWAY /* to another function, through a slot */
};

static enum progress advance(struct walk *walk, struct path *path)
{
	struct tracked_step step;
	if (!mark_seen(walk, path))
		return PATH_ENDS;
	if (*walk->budget == 0 ||
	    frame_tracker_run(&path->tracker, code_at(walk->site, path->vaddr), path->vaddr, &step) < 0) {
		walk->has_gaps = true;
		return PATH_ENDS;
	}
	--*walk->budget;
	uint64_t target = step.decoded.target, next = path->vaddr + step.decoded.length;
	uint64_t written = step.decoded.flow == FLOW_CALL ? ALL_REGISTERS : step.written;
	walk->rewritten |= walk->written & written;
	walk->written |= written;
	path->vaddr = next;
	switch (step.decoded.flow) {
	case FLOW_RETURN:
		return PATH_RETURNS;
	case FLOW_TRAP:
		return PATH_ENDS;
	case FLOW_CALL:
		return_from_call(walk, path, target);
		return PATH_ENDS;
	case FLOW_JUMP:
		path->vaddr = target;
		walk->has_gaps |= target == 0;
		if (target)
			return PATH_GOES_ON;
		return step.is_through_slot ? PATH_JUMPS_AWAY : PATH_ENDS;
	case FLOW_BRANCH:
		/* A loop is gone round before it is left, to see whether it moves the stack pointer. */
		add_path(walk, &walk->branches, path, MAX(target, next));
		path->vaddr = MIN(target, next);
		return PATH_GOES_ON;
	default:
		path->is_binding_lazily = step.is_push && step.is_through_slot;
		return PATH_GOES_ON;
	}
}

static struct path path_from(const struct walk *walk, uint64_t vaddr)
{
	struct path path = { .vaddr = vaddr };
	frame_tracker_init(&path.tracker, walk->word_bytes);
	return path;
}

/* A new walk over the same code. */
static struct walk walk_like(const struct walk *walk)
{
	return (struct walk){ .site = walk->site, .word_bytes = walk->word_bytes, .budget = walk->budget };
}

static bool function_returns(const struct walk *outer, uint64_t entry)
{
	_cleanup_(walk_clear) struct walk walk = walk_like(outer);
	struct path path = path_from(&walk, entry);
	do {
		enum progress progress;
		while ((progress = advance(&walk, &path)) == PATH_GOES_ON)
			continue;
		/* With more on the stack than at the entry, this is the return of the function that follows. */
		struct formula sp = path.tracker.registers[REGISTER_SP];
		if (progress == PATH_RETURNS && (sp.loads > 0 || formula_equals(sp, formula_register(REGISTER_SP))))
			return true;
	} while (take_path(&walk, &path));
	return false;
}

/* After a call that never returns, a walk runs on into the next function, and reaches that one's return with the stack
 * as it was at the call. Compilers keep the stack aligned and so hardly ever call from an empty frame, but hand-written
 * code does. Then the callee must be seen to return. */
static bool is_true_return(const struct walk *walk, const struct path *path)
{
	int64_t frame_bytes;
	if (!formula_distance(path->tracker.registers[REGISTER_SP], path->call_sp, &frame_bytes) || frame_bytes > 0)
		return true;
	return frame_bytes == 0 && path->call_target && function_returns(walk, path->call_target);
}

/* The rule for a path that has come to its function's return. */
static bool rule_at_return(const struct path *path, struct frame_rule *ret)
{
	const struct frame_tracker *tracker = &path->tracker;
	struct formula slot = tracker->registers[REGISTER_SP];
	memcpy(ret->caller, tracker->registers, sizeof(ret->caller));
	ret->caller[REGISTER_PC] = frame_tracker_load(tracker, slot);
	ret->caller[REGISTER_SP] = formula_add(slot, tracker->word_bytes);
	return ret->caller[REGISTER_PC].is_known;
}

static bool infer_from_return(const struct walk *outer, struct frame_rule *ret)
{
	_cleanup_(walk_clear) struct walk walk = walk_like(outer);
	const struct frame_site *site = walk.site;
	struct path path = path_from(&walk, site->pc);
	if (site->is_interrupted) {
		add_path(&walk, &walk.branches, &path, site->pc);
	} else {
		uint64_t target = 0;
		struct cursor before = cursor_of(site->code.at, MIN(site->pc - site->code_vaddr, site->code.left));
		(walk.word_bytes == 4 ? i386_ends_with_call : x86_64_ends_with_call)(before, site->pc, &target);
		return_from_call(&walk, &path, target);
	}
	while (take_path(&walk, &path)) {
		enum progress progress;
		while ((progress = advance(&walk, &path)) == PATH_GOES_ON)
			continue;
		/* A PLT passes the dynamic linker two words on top of the return address. */
		struct formula *sp = &path.tracker.registers[REGISTER_SP];
		if (progress == PATH_JUMPS_AWAY && path.is_binding_lazily)
			*sp = formula_add(*sp, 2 * (int64_t)walk.word_bytes);
		if (walk.has_moving_sp && sp->base == REGISTER_SP)
			continue;
		if (progress != PATH_ENDS && is_true_return(&walk, &path) && rule_at_return(&path, ret))
			return true;
	}
	return false;
}

/* How far a value lies above the stack pointer at the function's entry. Returns false if that is not known. */
static bool offset_from_entry(struct formula value, int64_t *ret)
{
	return formula_distance(value, formula_register(REGISTER_SP), ret);
}

/* Whether the frame pointer points to the word in which the caller's was saved. */
static bool has_frame_pointer(const struct frame_tracker *tracker)
{
	int64_t offset;
	struct formula fp = tracker->registers[REGISTER_FP];
	return offset_from_entry(fp, &offset) &&
	       formula_equals(frame_tracker_load(tracker, fp), formula_register(REGISTER_FP));
}

/* A register into which the function has copied the stack pointer before aligning that, or -1. Nothing else in the
 * function may write to it, so the rest is walked too, if it is short. */
static int find_copy_of_sp(struct walk *walk, const struct path *at_pc)
{
	unsigned budget = MAX_INSTRUCTIONS_FOR_COPIES, *shared_budget = walk->budget;
	struct path path = *at_pc;
	walk->budget = &budget;
	do {
		while (advance(walk, &path) == PATH_GOES_ON)
			continue;
	} while (take_path(walk, &path));
	walk->budget = shared_budget;
	int64_t offset;
	for (int number = 0; number < REGISTER_PC && !walk->has_gaps; number++)
		if (!(walk->rewritten & REGISTER_BIT(number)) &&
		    offset_from_entry(at_pc->tracker.registers[number], &offset))
			return number;
	return -1;
}

/* Where the value is that a register had at the function's entry, given where the return address is. */
static struct formula find_saved(const struct frame_tracker *tracker, unsigned number, struct formula slot)
{
	int64_t offset;
	for (size_t i = 0; i < tracker->store_count; i++)
		if (formula_equals(tracker->stores[i].value, formula_register(number)) &&
		    offset_from_entry(tracker->stores[i].address, &offset))
			return formula_load(formula_add(slot, offset));
	bool is_untouched = formula_equals(tracker->registers[number], formula_register(number));
	return is_untouched ? formula_register(number) : (struct formula){ 0 };
}

/* The rule for a path that has come from its function's entry to the pc. */
static bool rule_at_pc(struct walk *walk, const struct path *path, bool may_be_frameless, struct frame_rule *ret)
{
	const struct frame_tracker *tracker = &path->tracker;
	int64_t offset;
	int base = REGISTER_SP;
	if (walk->has_moving_sp || !offset_from_entry(tracker->registers[REGISTER_SP], &offset))
		base = has_frame_pointer(tracker) ? REGISTER_FP : find_copy_of_sp(walk, path);
	if (base < 0 || !offset_from_entry(tracker->registers[base], &offset))
		return false;
	if (base == REGISTER_SP && (offset > 0 || (offset == 0 && !may_be_frameless)))
		return false;

	struct formula slot = formula_add(formula_register((unsigned)base), -offset);
	uint64_t kept = (walk->word_bytes == 4 ? &isa_i386 : &isa_x86_64)->callee_saved_registers;
	for (unsigned number = 0; number < REGISTER_PC; number++)
		ret->caller[number] =
			kept & REGISTER_BIT(number) ? find_saved(tracker, number, slot) : (struct formula){ 0 };
	ret->caller[REGISTER_PC] = formula_load(slot);
	ret->caller[REGISTER_SP] = formula_add(slot, walk->word_bytes);
	return true;
}

/* Whether a call ends at the start of padding, as it does where a function ends with one that never returns. */
static bool is_padding(const struct walk *walk, uint64_t vaddr)
{
	struct decoded instruction;
	return decode_at(walk, vaddr, &instruction) == 0 && instruction.flow == FLOW_PADDING && instruction.length > 1;
}

static bool infer_from_entry(const struct walk *outer, uint64_t entry, struct frame_rule *ret)
{
	_cleanup_(walk_clear) struct walk walk = walk_like(outer);
	const struct frame_site *site = walk.site;
	bool is_guess = entry != site->entry;
	struct path path = path_from(&walk, entry);
	do {
		if (is_guess && path.call_sp.is_known && path.vaddr != site->pc && is_padding(&walk, path.vaddr))
			continue;
		struct decoded next;
		do {
			/* A return address stands for its call: other paths may lead there with another frame. */
			bool is_there = path.vaddr == site->pc;
			if (!site->is_interrupted)
				is_there = site->pc - path.vaddr <= MAX_INSTRUCTION_BYTES &&
					   decode_at(&walk, path.vaddr, &next) == 0 && next.flow == FLOW_CALL &&
					   path.vaddr + next.length == site->pc;
			if (is_there)
				return rule_at_pc(&walk, &path, site->is_interrupted && !is_guess, ret);
		} while (advance(&walk, &path) == PATH_GOES_ON);
	} while (take_path(&walk, &path));
	return false;
}

/* Without a symbol, a function may begin wherever the code before it does not run on. Decoding from an arbitrary byte
 * falls into step with the instructions after a few. A guess counts only if it builds a frame and leads to the pc. */
static bool infer_from_guessed_entry(const struct walk *walk, struct frame_rule *ret)
{
	const struct frame_site *site = walk->site;
	uint64_t guesses[MAX_ENTRY_GUESSES], vaddr = site->pc - MIN(site->pc - site->code_vaddr, ENTRY_SEARCH_BYTES);
	size_t count = 0;
	enum flow before = FLOW_TRAP;
	for (struct decoded instruction; vaddr < site->pc; vaddr += instruction.length) {
		if (decode_at(walk, vaddr, &instruction) < 0)
			instruction = (struct decoded){ .length = 1, .flow = FLOW_TRAP };
		bool is_filler = instruction.flow == FLOW_PADDING || instruction.flow == FLOW_TRAP;
		if (!is_filler &&
		    (before == FLOW_JUMP || before == FLOW_RETURN || before == FLOW_TRAP || is_prologue(site, vaddr)))
			guesses[count++ % MAX_ENTRY_GUESSES] = vaddr;
		if (instruction.flow != FLOW_PADDING)
			before = instruction.flow;
		else if (before == FLOW_CALL && instruction.length > 1)
			before = FLOW_TRAP;
	}
	for (size_t i = 1; i <= MIN(count, MAX_ENTRY_GUESSES); i++)
		if (infer_from_entry(walk, guesses[(count - i) % MAX_ENTRY_GUESSES], ret))
			return true;
	return false;
}

/* The psABI asks the code that starts a thread to mark its frame as the deepest, with "xor %ebp,%ebp". */
static bool is_thread_start(const struct walk *walk)
{
	const struct frame_site *site = walk->site;
	for (uint64_t back = 2; back <= THREAD_START_BYTES && !site->is_interrupted; back++) {
		uint64_t vaddr = site->pc - back;
		struct decoded instruction = { .flow = FLOW_NEXT };
		if (!is_at(site, vaddr, "\x31\xed"))
			continue;
		while (vaddr < site->pc && instruction.flow == FLOW_NEXT && decode_at(walk, vaddr, &instruction) == 0)
			vaddr += instruction.length;
		/* What it calls does not return to run on: the thread exits, or faults. */
		for (int i = 0; i < 8 && vaddr >= site->pc && decode_at(walk, vaddr, &instruction) == 0; i++) {
			if (instruction.flow != FLOW_NEXT)
				return instruction.flow == FLOW_TRAP;
			vaddr += instruction.length;
		}
	}
	return false;
}

/* A signal trampoline makes the system call sigreturn or rt_sigreturn, with the kernel's struct sigcontext at a fixed
 * offset from the stack pointer. See arch/x86/include/asm/sigframe.h in Linux. */
static bool infer_signal_frame(const struct frame_site *site, uint8_t word_bytes, struct frame_rule *ret)
{
	/* For each register, its word in struct sigcontext. That of i386 begins with four segment registers. */
	static const uint8_t x86_64_words[REGISTER_COUNT] = {
		13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16
	};
	static const uint8_t i386_words[REGISTER_COUNT] = { 11, 9, 10, 8, 5, 4, 6, 7, [REGISTER_PC] = 14 };
	static const struct {
		uint8_t word_bytes, context_offset, length, code[9];
	} trampolines[] = {
		{ 8, 40, 9, { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 } }, /* mov $15,%rax; syscall */
		{ 4, 4, 8, { 0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80 } },        /* pop %eax; mov $119,%eax; int $0x80 */
		{ 4, 160, 7, { 0xb8, 0xad, 0, 0, 0, 0xcd, 0x80 } },            /* mov $173,%eax; int $0x80 */
	};
	struct cursor code = code_at(site, site->pc);
	const uint8_t *words = word_bytes == 4 ? i386_words : x86_64_words;
	for (size_t i = 0; i < ARRAY_SIZE(trampolines); i++) {
		if (trampolines[i].word_bytes != word_bytes || code.left < trampolines[i].length)
			continue;
		if (memcmp(code.at, trampolines[i].code, trampolines[i].length) != 0)
			continue;
		struct formula context = formula_add(formula_register(REGISTER_SP), trampolines[i].context_offset);
		for (size_t number = 0; number < REGISTER_COUNT; number++)
			ret->caller[number] = formula_load(formula_add(context, (int64_t)words[number] * word_bytes));
		return true;
	}
	return false;
}

static void infer_frame(const struct frame_site *site, uint8_t word_bytes, struct frame_rule *ret)
{
	unsigned budget = MAX_INSTRUCTIONS;
	const struct walk walk = { .site = site, .word_bytes = word_bytes, .budget = &budget };
	*ret = (struct frame_rule){ .kind = FRAME_CALLED };
	if (infer_signal_frame(site, word_bytes, ret)) {
		ret->kind = FRAME_SIGNAL;
		return;
	}
	if (site->inference == INFER_SIGNAL) {
		ret->kind = FRAME_UNKNOWN;
		return;
	}
	if (site->inference == INFER_ANY && infer_from_return(&walk, ret))
		return;
	budget = MAX_INSTRUCTIONS;
	if (site->entry ? infer_from_entry(&walk, site->entry, ret) : infer_from_guessed_entry(&walk, ret))
		return;
	ret->kind = is_thread_start(&walk) ? FRAME_OUTERMOST : FRAME_UNKNOWN;
}

void x86_64_infer_frame(const struct frame_site *site, struct frame_rule *ret)
{
	infer_frame(site, 8, ret);
}

void i386_infer_frame(const struct frame_site *site, struct frame_rule *ret)
{
	infer_frame(site, 4, ret);
}
