#include "daemon/resolver/runtimes/v8/stacks/cpu.h"

const unsigned v8_bytecode_array_register = 12, v8_bytecode_offset_register = 9;
const unsigned v8_least_code_alignment = 64;

/* "jmp *2(%rip)" and a no-op. */
const uint8_t v8_far_jump[8] = { 0xff, 0x25, 0x02, 0x00, 0x00, 0x00, 0x66, 0x90 };

bool v8_is_deoptimization_exit(const struct process *process, struct cursor code, uint64_t address)
{
	return cursor_accept(&code, "\x41\xff\x55"); /* call *OFFSET(%r13) */
}
