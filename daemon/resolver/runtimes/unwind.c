#include "daemon/resolver/runtimes/unwind.h"

#include "isa/x86/disasm.h"

#define MAX_EPILOGUE_INSTRUCTIONS 6

uint32_t unwind_add_frame(struct unwind *unwind, uint64_t address)
{
	return *vec_add(unwind->locations,
			runtimes_locate(unwind->process, address, unwind->time_ns, !unwind->is_sampled));
}

uint64_t unwind_read(const struct unwind *unwind, uint64_t address)
{
	uint64_t value;
	return cursor_peek(unwind->stack, address - unwind->stack_start, &value) < 0 ? 0 : value;
}

uint64_t unwind_register(const struct unwind *unwind, unsigned number)
{
	return number < REGISTER_COUNT && unwind->registers.known & 1U << number ? unwind->registers.values[number] : 0;
}

enum unwind_step unwind_return(struct unwind *unwind, uint64_t pc, uint64_t sp, uint64_t fp)
{
	unwind->registers.values[REGISTER_PC] = pc;
	unwind->registers.values[REGISTER_SP] = sp;
	unwind->registers.values[REGISTER_BP] = fp;
	unwind->registers.known = 1U << REGISTER_PC | 1U << REGISTER_SP | 1U << REGISTER_BP;
	unwind->is_interrupted = false;
	return UNWIND_CALLER;
}

enum unwind_step unwind_leave(struct unwind *unwind, struct frame_rest rest)
{
	uint64_t slot = unwind_register(unwind, REGISTER_SP) + (uint64_t)rest.bytes;
	return unwind_return(unwind, unwind_read(unwind, slot), slot + 8,
			     rest.has_saved_fp ? unwind_read(unwind, slot - 8) : unwind_register(unwind, REGISTER_BP));
}

bool unwind_follows_call(const struct unwind *unwind, uint64_t address, uint64_t *ret_target)
{
	static const uint8_t lengths[] = { 5, 2, 3, 6, 7, 4, 8 };
	uint8_t bytes[8];
	if (!process_mapping(unwind->process, address) ||
	    process_read(unwind->process, address - sizeof(bytes), bytes, sizeof(bytes)) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct decoded call;
		if (disasm_decode(DISASM_64_BIT, cursor_of(bytes + sizeof(bytes) - lengths[i], lengths[i]),
				  address - lengths[i], &call) == 0 &&
		    call.flow == FLOW_CALL && call.length == lengths[i]) {
			*ret_target = call.target;
			return true;
		}
	}
	return false;
}

/* The constant in "add $N,%rsp" or "sub $N,%rsp", or 0. */
static int32_t stack_adjustment(struct cursor code, char operation)
{
	int8_t small;
	int32_t large;
	if (cursor_accept(&code, (char[]){ '\x48', '\x83', operation, 0 }) && cursor_read(&code, &small) == 0)
		return small;
	return cursor_accept(&code, (char[]){ '\x48', '\x81', operation, 0 }) && cursor_read(&code, &large) == 0 ? large
														 : 0;
}

static bool begins_with(struct cursor code, const char *bytes)
{
	return cursor_accept(&code, bytes);
}

/* Comparisons, branches, and HotSpot's load of its polling page: all that comes between a frame's end and a return. */
static bool is_harmless(struct cursor code, const struct decoded *instruction)
{
	static const char *const starts[] = { "\x49\x3b", "\x49\x81\x7f", "\x49\x83\x7f", "\x85",
					      "\x41\x85", "\x4d\x8b",     "\x49\xba",     "\xc5\xf8\x77" };
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (begins_with(code, starts[i]))
			return true;
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_PADDING;
}

struct frame_rest unwind_frame_before_return(struct cursor code)
{
	struct frame_rest rest = { 0 };
	struct decoded instruction;
	for (int i = 0; i < MAX_EPILOGUE_INSTRUCTIONS && disasm_decode(DISASM_64_BIT, code, 0, &instruction) == 0;
	     i++) {
		if (instruction.flow == FLOW_RETURN)
			return rest;
		if (begins_with(code, "\x5d") && !rest.has_saved_fp)
			rest = (struct frame_rest){ rest.bytes + 8, true };
		else if (stack_adjustment(code, '\xc4') > 0 && !rest.has_saved_fp)
			rest.bytes += stack_adjustment(code, '\xc4');
		else if (!is_harmless(code, &instruction))
			break;
		cursor_skip(&code, instruction.length);
	}
	return (struct frame_rest){ -1, false };
}

struct frame_rest unwind_frame_after_entry(struct cursor code, int64_t complete_bytes)
{
	struct frame_rest rest = { 0 };
	for (struct decoded instruction; code.left > 0; cursor_skip(&code, instruction.length)) {
		if (disasm_decode(DISASM_64_BIT, code, 0, &instruction) < 0 || rest.bytes >= complete_bytes ||
		    instruction.flow == FLOW_CALL)
			return (struct frame_rest){ -1, false };
		if (begins_with(code, "\x55"))
			rest = (struct frame_rest){ rest.bytes + 8, true };
		rest.bytes += stack_adjustment(code, '\xec');
	}
	return rest;
}
