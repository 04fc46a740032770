/* Recognizes x86-64 calls, prologues and epilogues by their bytes. A sample can interrupt a function while its frame is
 * half built or half removed; in code without call frame information, only the instructions tell how much is there. */

#include "isa/frame_tracker.h"
#include "isa/x86/x86.h"

#define MAX_EPILOGUE_INSTRUCTIONS 6

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"

/* The ModRM bytes that make opcode 0x81 or 0x83 an addition to %rsp or a subtraction from it. */
#define ADD_TO_RSP '\xc4'
#define SUBTRACT_FROM_RSP '\xec'

static bool begins_with(struct cursor code, const char *bytes)
{
	return cursor_accept(&code, bytes);
}

static bool ends_with_call(const struct isa *isa, struct cursor before, uint64_t address, uint64_t *ret_target)
{
	/* x86 cannot be decoded backwards, so each length that a call can have is tried, the most common first. */
	static const uint8_t lengths[] = { 5, 2, 3, 6, 7, 4, 8 };
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct cursor bytes = before;
		struct decoded call;
		if (lengths[i] > before.left)
			continue;
		cursor_skip(&bytes, before.left - lengths[i]);
		if (isa->decode(bytes, address - lengths[i], &call) == 0 && call.flow == FLOW_CALL &&
		    call.length == lengths[i]) {
			*ret_target = call.target;
			return true;
		}
	}
	return false;
}

bool x86_64_ends_with_call(struct cursor before, uint64_t address, uint64_t *ret_target)
{
	return ends_with_call(&isa_x86_64, before, address, ret_target);
}

bool i386_ends_with_call(struct cursor before, uint64_t address, uint64_t *ret_target)
{
	return ends_with_call(&isa_i386, before, address, ret_target);
}

/* The immediate of "add $N,%rsp" or "sub $N,%rsp", whichever modrm selects; 0 for any other instruction. */
static int32_t stack_adjustment(struct cursor code, char modrm)
{
	int8_t small;
	int32_t large;
	if (cursor_accept(&code, (char[]){ '\x48', '\x83', modrm, 0 }))
		return cursor_read(&code, &small) < 0 ? 0 : small;
	if (cursor_accept(&code, (char[]){ '\x48', '\x81', modrm, 0 }))
		return cursor_read(&code, &large) < 0 ? 0 : large;
	return 0;
}

/* Whether an instruction is one of those that compilers put in an epilogue and that leave the stack alone. Most belong
 * to the safepoint poll and the exception check with which the JVM's compiled methods end. */
static bool is_epilogue_filler(struct cursor code, const struct decoded *instruction)
{
	static const char *const starts[] = {
		"\x49\x3b",     /* cmp OFFSET(%r15),REGISTER */
		"\x49\x81\x7f", /* cmpq $N,OFFSET(%r15) */
		"\x49\x83\x7f", /* cmpq $N,OFFSET(%r15), with a one-byte N */
		"\x85",         /* test %eax,ADDRESS */
		"\x41\x85",     /* test %eax,(%r10) */
		"\x4d\x8b",     /* mov OFFSET(%r15),%r10 */
		"\x49\x8b\x8f", /* mov OFFSET(%r15),%rcx, in Graal's code */
		"\x49\xba",     /* movabs $ADDRESS,%r10 */
		"\xc5\xf8\x77", /* vzeroupper */
	};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (begins_with(code, starts[i]))
			return true;
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_PADDING;
}

struct partial_frame x86_64_frame_before_return(struct cursor ahead)
{
	struct partial_frame frame = { 0 };
	struct decoded instruction;
	for (int i = 0; i < MAX_EPILOGUE_INSTRUCTIONS && x86_64_decode(ahead, 0, &instruction) == 0; i++) {
		if (instruction.flow == FLOW_RETURN)
			return frame;
		int32_t released = stack_adjustment(ahead, ADD_TO_RSP);
		if (begins_with(ahead, POP_RBP) && !frame.has_saved_fp)
			frame = (struct partial_frame){ frame.bytes + 8, true };
		else if (released > 0 && !frame.has_saved_fp)
			frame.bytes += released;
		else if (!is_epilogue_filler(ahead, &instruction))
			break;
		cursor_skip(&ahead, instruction.length);
	}
	return PARTIAL_FRAME_UNKNOWN;
}

/* The frame, if `ahead` starts inside the standard prologue that saves and sets the frame pointer. */
static struct partial_frame frame_before_link(struct cursor ahead)
{
	/* The prologue is "push %rbp; mov %rsp,%rbp", and the mov has two encodings. Until the mov has run, %rbp still
	 * holds the caller's frame pointer, so the pushed copy is not needed. */
	bool is_before_push = cursor_accept(&ahead, PUSH_RBP);
	if (!begins_with(ahead, "\x48\x89\xe5") && !begins_with(ahead, "\x48\x8b\xec"))
		return PARTIAL_FRAME_UNKNOWN;
	return (struct partial_frame){ is_before_push ? 0 : 8, false };
}

bool x86_64_infer_nearby_frame(const struct frame_site *site, struct frame_rule *ret)
{
	struct cursor ahead = site->code;
	if (cursor_skip(&ahead, site->pc - site->code_vaddr) < 0)
		return false;
	struct partial_frame frame = site->is_interrupted ? frame_before_link(ahead) : PARTIAL_FRAME_UNKNOWN;
	if (frame.bytes < 0)
		frame = x86_64_frame_before_return(ahead);
	if (frame.bytes < 0)
		return false;
	struct formula slot = formula_add(formula_register(REGISTER_SP), frame.bytes);
	*ret = (struct frame_rule){ .kind = FRAME_CALLED };
	ret->caller[REGISTER_PC] = formula_load(slot);
	ret->caller[REGISTER_SP] = formula_add(slot, 8);
	ret->caller[REGISTER_FP] =
		frame.has_saved_fp ? formula_load(formula_add(slot, -8)) : formula_register(REGISTER_FP);
	return true;
}

struct partial_frame x86_64_frame_after_entry(struct cursor executed, int64_t complete_bytes)
{
	struct partial_frame frame = { 0 };
	for (struct decoded instruction; executed.left > 0; cursor_skip(&executed, instruction.length)) {
		if (x86_64_decode(executed, 0, &instruction) < 0)
			return PARTIAL_FRAME_UNKNOWN;
		if (frame.bytes >= complete_bytes || instruction.flow == FLOW_CALL)
			return PARTIAL_FRAME_UNKNOWN;
		if (begins_with(executed, PUSH_RBP))
			frame = (struct partial_frame){ frame.bytes + 8, true };
		frame.bytes += stack_adjustment(executed, SUBTRACT_FROM_RSP);
	}
	return frame;
}
