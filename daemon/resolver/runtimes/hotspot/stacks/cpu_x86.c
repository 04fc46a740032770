/* Follows frame_x86.hpp, sharedRuntime_x86_64.cpp, templateInterpreterGenerator_x86.cpp and interp_masm_x86.cpp, in
 * src/hotspot/cpu/x86/ of the JDK. */

#include "daemon/resolver/runtimes/hotspot/stacks/cpu.h"

#define ENTER "\x55\x48\x8b\xec"     /* push %rbp; mov %rsp,%rbp */
#define ALIGN_RSP "\x48\x83\xe4\xf0" /* and $-16,%rsp */
#define REGISTER_DX 1
#define SLOT_METHOD 24 /* it is pushed after the sender's stack pointer */

struct interpreter_convention cpu_interpreter(const struct vm *vm)
{
	/* JDK 8 has no slot for the class mirror above that of the bytecode pointer. */
	return (struct interpreter_convention){ .method_register = REGISTER_BX,
						.sender_sp_register = REGISTER_13,
						.return_register = REGISTER_AX,
						.bcp_register = REGISTER_13,
						.bcp_slot = vm->layout.major_version == 8 ? 56 : 64 };
}

struct entry_progress cpu_entry_progress(const struct unwind *unwind, struct cursor codelet, size_t offset)
{
	/* Three bytes past the pc hold all of enter() exactly when at least its one-byte push has run. */
	const uint8_t *push = memmem(codelet.at, MIN(codelet.left, offset + 3), ENTER, strlen(ENTER));
	if (!push)
		return (struct entry_progress){ 0 };
	uint64_t sp = unwind_register(unwind, REGISTER_SP), fp = unwind_register(unwind, REGISTER_BP);
	if ((size_t)(push - codelet.at) + 1 >= offset)
		return (struct entry_progress){ .record = sp };
	return (struct entry_progress){ sp + SLOT_METHOD <= fp, fp, sp < fp };
}

bool cpu_builds_interpreted_frame(struct cursor codelet)
{
	return memmem(codelet.at, codelet.left, ENTER, strlen(ENTER));
}

static bool begins_with(struct cursor code, const char *bytes)
{
	return cursor_accept(&code, bytes);
}

bool cpu_is_enter(struct cursor code)
{
	return begins_with(code, ENTER);
}

/* test %eax,ADDRESS */
bool cpu_may_be_poll(struct cursor code)
{
	return begins_with(code, "\x85") || begins_with(code, "\x41\x85");
}

/* Consumes the first bytes of an instruction, in its short or its long form, and then its constant. Returns -1 if it is
 * another instruction. */
static int32_t accept_constant(struct cursor *code, const char *short_form, const char *long_form)
{
	int8_t small;
	int32_t large;
	if (cursor_accept(code, short_form))
		return cursor_read(code, &small) < 0 ? -1 : small;
	return cursor_accept(code, long_form) && cursor_read(code, &large) == 0 ? large : -1;
}

/* Whether this is "mov %rbp,SLOT(%rsp)", with which a prologue can end. */
bool cpu_saves_frame_pointer(struct cursor code, int64_t slot)
{
	return code.left > 1 && code.at[1] == 0x89 &&
	       accept_constant(&code, "\x48\x89\x6c\x24", "\x48\x89\xac\x24") == slot;
}

/* Whether this is "add $SLOT,%rsp; pop %rbp", which removes the whole frame. */
bool cpu_removes_frame(struct cursor code, int64_t slot)
{
	return accept_constant(&code, "\x48\x83\xc4", "\x48\x81\xc4") == slot && cursor_accept(&code, "\x5d");
}

size_t cpu_skip_alignment(struct frame_tracker *tracker, struct cursor code)
{
	return begins_with(code, ALIGN_RSP) ? strlen(ALIGN_RSP) : 0;
}

/* The destination of "jmp *%REGISTER", for the registers through which the interpreter returns. */
struct formula cpu_jump_destination(const struct frame_tracker *tracker, struct cursor code)
{
	static const struct {
		const char *bytes;
		unsigned number;
	} jumps[] = { { "\xff\xe0", REGISTER_AX }, { "\xff\xe7", 5 /* rdi */ }, { "\x41\xff\xe5", REGISTER_13 } };
	for (size_t i = 0; i < ARRAY_SIZE(jumps); i++)
		if (begins_with(code, jumps[i].bytes))
			return tracker->registers[jumps[i].number];
	return (struct formula){ 0 };
}

/* An exception is passed on with the return address in rdx. Some stubs load that again from the JavaThread, so the
 * word that they popped is used where it is still on the stack, or is yet to be pushed. */
struct formula cpu_exception_pc(const struct frame_tracker *tracker)
{
	struct formula slot = formula_add(tracker->registers[REGISTER_SP], -8);
	struct formula popped = frame_tracker_load(tracker, slot);
	bool is_gone = slot.base == REGISTER_SP && slot.offsets[0] < 0 && formula_equals(popped, formula_load(slot));
	return is_gone ? formula_register(REGISTER_DX) : popped;
}
