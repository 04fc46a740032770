/* Follows frame_aarch64.hpp, macroAssembler_aarch64.cpp and templateInterpreterGenerator_aarch64.cpp, in
 * src/hotspot/cpu/aarch64/ of the JDK. */

#include "daemon/resolver/runtimes/hotspot/stacks/cpu.h"

#define FIRST_JDK_WITH_SENDER_IN_X19 20
#define REGISTER_EXCEPTION_PC 3

/* Whether the instruction at an index has these bits. */
static bool is_at(struct cursor code, size_t index, uint32_t mask, uint32_t value)
{
	uint32_t word;
	return cursor_peek(code, index * sizeof(word), &word) == 0 && (word & mask) == value;
}

static unsigned source_register(struct cursor code)
{
	uint32_t word = 0;
	cursor_read(&code, &word);
	return word >> 5 & 31;
}

struct interpreter_convention cpu_interpreter(const struct vm *vm)
{
	/* JDK 8 has no slots for the class mirror and its neighbour, above that of the bytecode pointer. */
	unsigned version = vm->layout.major_version;
	return (struct interpreter_convention){ .method_register = 12,
						.sender_sp_register = version >= FIRST_JDK_WITH_SENDER_IN_X19 ? 19 : 13,
						.return_register = REGISTER_LINK,
						.bcp_register = 22,
						.bcp_slot = version == 8 ? 56 : 72 };
}

/* "add x29, sp, #N", where enter() has an N of 0. generate_fixed_frame() has stored the Method by then. */
static bool links_interpreted_frame(struct cursor code, size_t index)
{
	return is_at(code, index, 0xffc003ff, 0x910003fd) && !is_at(code, index, UINT32_MAX, 0x910003fd);
}

struct entry_progress cpu_entry_progress(const struct unwind *unwind, struct cursor codelet, size_t offset)
{
	struct entry_progress progress = { 0 };
	for (size_t i = 0; i < offset / sizeof(uint32_t) && !progress.is_complete; i++) {
		if (links_interpreted_frame(codelet, i))
			progress.record = unwind_register(unwind, REGISTER_FP);
		/* "stp xzr, SENDER, [sp, #N]" */
		progress.is_complete = progress.record && is_at(codelet, i, 0xffc003ff, 0xa90003ff);
	}
	return progress;
}

bool cpu_builds_interpreted_frame(struct cursor codelet)
{
	for (size_t i = 0; i < codelet.left / sizeof(uint32_t); i++)
		if (links_interpreted_frame(codelet, i))
			return true;
	return false;
}

/* "stp x29, x30, [sp, #-16]!; mov x29, sp", after an instruction that signs x30 if the JVM protects returns. */
bool cpu_is_enter(struct cursor code)
{
	size_t first = is_at(code, 0, 0xfffff01f, 0xd503201f);
	return is_at(code, first, UINT32_MAX, 0xa9bf7bfd) && is_at(code, first + 1, UINT32_MAX, 0x910003fd);
}

/* "ldr wzr, [REGISTER]" */
bool cpu_may_be_poll(struct cursor code)
{
	return is_at(code, 0, 0xfffffc1f, 0xb940001f);
}

/* "stp x29, x30, [sp, #N]" */
bool cpu_saves_frame_pointer(struct cursor code, int64_t slot)
{
	return is_at(code, 0, 0xffc07fff, 0xa9007bfd);
}

/* "add sp, sp, #SIZE"; or for a large frame "add sp, sp, #SLOT; ldp x29, x30, [sp], #16". */
bool cpu_removes_frame(struct cursor code, int64_t slot)
{
	const uint32_t add = 0x910003ff;
	if (slot + 16 > 0xfff)
		return false;
	return is_at(code, 0, UINT32_MAX, add | (uint32_t)(slot + 16) << 10) ||
	       (is_at(code, 0, UINT32_MAX, add | (uint32_t)slot << 10) && is_at(code, 1, UINT32_MAX, 0xa8c17bfd));
}

/* "and sp, REGISTER, #-16" */
size_t cpu_skip_alignment(struct frame_tracker *tracker, struct cursor code)
{
	if (!is_at(code, 0, 0xfffffc1f, 0x927cec1f) || source_register(code) == REGISTER_SP)
		return 0;
	tracker->registers[REGISTER_SP] = tracker->registers[source_register(code)];
	return sizeof(uint32_t);
}

/* An intrinsic that calls C keeps its return address in a register that C preserves. */
struct formula cpu_jump_destination(const struct frame_tracker *tracker, struct cursor code)
{
	uint64_t holders = CALLEE_SAVED_REGISTERS | REGISTER_BIT(REGISTER_LINK);
	bool is_return = is_at(code, 0, 0xfffffc1f, 0xd61f0000) && holders & REGISTER_BIT(source_register(code));
	return is_return ? tracker->registers[source_register(code)] : (struct formula){ 0 };
}

struct formula cpu_exception_pc(const struct frame_tracker *tracker)
{
	struct formula link = tracker->registers[REGISTER_LINK];
	return link.is_known ? link : tracker->registers[REGISTER_EXCEPTION_PC];
}
