/* Follows src/builtins/x64/builtins-x64.cc and src/compiler/backend/x64/code-generator-x64.cc of V8. */

#include "daemon/resolver/runtimes/v8/stacks/frame_shape.h"

#include "isa/isa.h"

#define MAX_INSTRUCTIONS 512 /* on all paths together */
#define MAX_WAITING_PATHS 16
#define MAX_TARGETS 64
#define MAX_SPARKPLUG_PROLOGUE_BYTES 48
#define TRACKED_WORDS 16 /* on each side of the stack pointer */
#define REGISTERS 16

/* Where a value was when the search began: nowhere, in a register, or in a slot at or above the stack pointer. */
enum {
	FROM_NOWHERE,
	FROM_REGISTER,
	FROM_SLOT = FROM_REGISTER + REGISTERS,
	MAX_SLOTS = 1024
};

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4
};

struct path {
	size_t offset;
	int32_t top;     /* the stack pointer, in words from its first value */
	bool is_sp_lost; /* `top` counts from a value that is not known */
	uint16_t registers[REGISTERS], words[2 * TRACKED_WORDS];
};

struct search {
	struct cursor code;
	bool is_builtin;
	struct path waiting[MAX_WAITING_PATHS];
	size_t targets[MAX_TARGETS];
	size_t waiting_count, target_count, instructions;
	struct frame_shape best;
	bool is_settled;
};

static const struct frame_shape linked = { .kind = SHAPE_LINKED };

static bool begins_with(struct cursor code, const char *bytes)
{
	return cursor_accept(&code, bytes);
}

static uint16_t word_at(const struct path *path, int32_t index)
{
	if (index >= -TRACKED_WORDS && index < TRACKED_WORDS)
		return path->words[index + TRACKED_WORDS];
	return index > 0 && index < MAX_SLOTS && !path->is_sp_lost ? (uint16_t)(FROM_SLOT + index) : FROM_NOWHERE;
}

static void lose_sp(struct path *path)
{
	path->is_sp_lost = true;
	path->top = 0;
	memset(path->words, 0, sizeof(path->words));
}

static void push(struct path *path, uint16_t value)
{
	if (path->top <= -TRACKED_WORDS || path->top > TRACKED_WORDS)
		lose_sp(path);
	path->words[--path->top + TRACKED_WORDS] = value;
}

static struct frame_shape shape_of(uint16_t value)
{
	/* By a register's number in an instruction. */
	static const uint8_t dwarf_numbers[REGISTERS] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	if (value == FROM_NOWHERE)
		return (struct frame_shape){ .kind = SHAPE_LOST };
	if (value >= FROM_SLOT)
		return (struct frame_shape){ .kind = SHAPE_IN_SLOT, .place = (uint16_t)(value - FROM_SLOT) };
	return (struct frame_shape){ .kind = SHAPE_IN_REGISTER, .place = dwarf_numbers[value - FROM_REGISTER] };
}

/* A path has ended without a frame. The search goes on if another path may tell more. */
static void end_frameless(struct search *search, uint16_t return_address, bool may_be_linked)
{
	if (!may_be_linked || search->is_builtin)
		search->is_settled = frame_shape_merge(&search->best, shape_of(return_address), may_be_linked);
}

/* The words that "add $N,%rsp" or "sub $N,%rsp" adds to the stack pointer; 0 for any other instruction. */
static int32_t added_words(struct cursor code)
{
	uint8_t modrm = 0;
	int8_t small = 0;
	int32_t large = 0;
	if (cursor_accept(&code, "\x48\x83") && cursor_read(&code, &modrm) == 0)
		cursor_read(&code, &small);
	else if (cursor_accept(&code, "\x48\x81") && cursor_read(&code, &modrm) == 0)
		cursor_read(&code, &large);
	int32_t words = large / 8 + small / 8;
	if (words <= -MAX_SLOTS || words >= MAX_SLOTS)
		return 0;
	return modrm == 0xc4 ? words : modrm == 0xec ? -words : 0;
}

/* Whether the operand that starts at a ModRM byte is "N(%rsp)" for a small N, and which word that is. */
static bool is_stack_word(const struct path *path, struct cursor operand, uint8_t rex, int32_t *ret_index)
{
	uint8_t modrm, sib;
	int8_t displacement = 0;
	if (cursor_read(&operand, &modrm) < 0 || (modrm & 0x87) != 0x04 || rex & (REX_X | REX_B))
		return false;
	if (cursor_read(&operand, &sib) < 0 || sib != 0x24 ||
	    (modrm & 0x40 && cursor_read(&operand, &displacement) < 0))
		return false;
	*ret_index = path->top + displacement / 8;
	return displacement % 8 == 0;
}

/* Applies an instruction that is no branch. A tail call with other arguments copies the return address. */
static void move_stack(struct path *path, struct cursor code, bool may_set_sp)
{
	int32_t added = added_words(code);
	uint8_t opcode = 0, modrm = 0, rex = 0;
	if (cursor_read(&code, &opcode) == 0 && (opcode & 0xf0) == 0x40) {
		rex = opcode;
		cursor_read(&code, &opcode);
	}
	int32_t index = 0;
	bool is_on_stack = is_stack_word(path, code, rex, &index);
	cursor_read(&code, &modrm);
	unsigned number = (opcode & 7U) | (rex & REX_B ? 8 : 0), operand = (modrm >> 3 & 7U) | (rex & REX_R ? 8 : 0);
	if ((opcode & 0xf8) == 0x50)
		push(path, path->registers[number]);
	else if (opcode == 0x68 || opcode == 0x6a)
		push(path, FROM_NOWHERE);
	else if (opcode == 0xff && (modrm >> 3 & 7) == 6)
		push(path, is_on_stack ? word_at(path, index) : FROM_NOWHERE);
	else if ((opcode & 0xf8) == 0x58)
		path->registers[number] = word_at(path, path->top++);
	else if (opcode == 0x8f)
		path->top++;
	else if (added != 0)
		path->top += added;
	else if (may_set_sp)
		lose_sp(path);
	else if (opcode == 0x8b)
		path->registers[operand] = is_on_stack ? word_at(path, index) : FROM_NOWHERE;
	else if (opcode == 0x89 && is_on_stack && index >= -TRACKED_WORDS && index < TRACKED_WORDS)
		path->words[index + TRACKED_WORDS] = path->registers[operand];
}

static bool removes_frame(struct cursor code)
{
	uint8_t displacement = 1;
	/* A tail call restores the caller's frame pointer with "mov 0(%rbp),%rbp". */
	if (cursor_accept(&code, "\x48\x8b\x6d"))
		return cursor_read(&code, &displacement) == 0 && displacement == 0;
	return begins_with(code, "\xc9") || begins_with(code, "\x5d") || begins_with(code, "\x48\x8b\xe5") ||
	       begins_with(code, "\x48\x89\xec");
}

static bool links_frame(struct cursor code)
{
	return begins_with(code, "\x48\x8b\xec") || begins_with(code, "\x48\x89\xe5");
}

/* Returns false if a path has gone there already. */
static bool claim_target(struct search *search, size_t target)
{
	for (size_t i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return false;
	if (search->target_count == MAX_TARGETS)
		return false;
	search->targets[search->target_count++] = target;
	return true;
}

/* Targets are offsets in the code, plus 1, since a target of 0 stands for an indirect jump. */
static int decode(struct cursor code, size_t offset, struct decoded *ret, bool *ret_may_set_sp)
{
	*ret_may_set_sp = false;
	if (isa_host()->decode_common(code, offset + 1, ret, ret_may_set_sp) == 0)
		return 0;
	return isa_host()->decode(code, offset + 1, ret);
}

/* Returns false at the end of the path. */
static bool follow_jump(struct search *search, struct path *path, const struct decoded *jump)
{
	bool is_inside = jump->target - 1 < search->code.left;
	if (jump->flow == FLOW_BRANCH) {
		if (is_inside && search->waiting_count < MAX_WAITING_PATHS && claim_target(search, jump->target - 1)) {
			search->waiting[search->waiting_count] = *path;
			search->waiting[search->waiting_count++].offset = jump->target - 1;
		}
		return true;
	}
	if (!is_inside) {
		end_frameless(search, word_at(path, path->top), jump->target == 0 || !search->is_builtin);
		return false;
	}
	path->offset = jump->target - 1;
	return claim_target(search, path->offset);
}

/* Follows one instruction. Returns false at the end of the path. */
static bool follow(struct search *search, struct path *path)
{
	struct cursor code = search->code;
	struct decoded instruction;
	bool may_set_sp;
	if (cursor_skip(&code, path->offset) < 0 || decode(code, path->offset, &instruction, &may_set_sp) < 0)
		return false;
	path->offset += instruction.length;
	if (removes_frame(code) || (instruction.flow == FLOW_CALL && !search->is_builtin)) {
		search->best = linked;
		search->is_settled = true;
		return false;
	}
	if (links_frame(code) || instruction.flow == FLOW_RETURN) {
		end_frameless(search, word_at(path, path->top + links_frame(code)), false);
		return false;
	}
	if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
		return follow_jump(search, path, &instruction);
	/* A builtin needs no frame to call the write barrier, so its calls tell nothing. */
	if (instruction.flow == FLOW_NEXT)
		move_stack(path, code, may_set_sp);
	return instruction.flow != FLOW_TRAP;
}

static struct frame_shape find_shape(struct cursor code, size_t offset, bool is_builtin)
{
	struct search search = { .code = code, .is_builtin = is_builtin, .waiting_count = 1, .best = linked };
	struct path *first = &search.waiting[0];
	first->offset = offset;
	for (unsigned i = 0; i < REGISTERS; i++)
		first->registers[i] = (uint16_t)(FROM_REGISTER + i);
	for (unsigned i = 0; i < TRACKED_WORDS; i++)
		first->words[TRACKED_WORDS + i] = (uint16_t)(FROM_SLOT + i);

	while (search.waiting_count > 0 && !search.is_settled) {
		struct path path = search.waiting[--search.waiting_count];
		for (bool goes_on = true; goes_on && search.instructions < MAX_INSTRUCTIONS; search.instructions++)
			goes_on = follow(&search, &path);
	}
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

bool frame_shape_is_before_first_call(struct cursor code, size_t offset)
{
	struct decoded instruction = { .flow = FLOW_NEXT };
	bool may_set_sp;
	if (offset > MAX_SPARKPLUG_PROLOGUE_BYTES)
		return false;
	for (size_t at = 0; at < offset; at += instruction.length)
		if (decode(code, at, &instruction, &may_set_sp) < 0 || instruction.flow == FLOW_CALL ||
		    cursor_skip(&code, instruction.length) < 0)
			return false;
	return true;
}
