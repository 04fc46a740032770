#include "daemon/resolver/runtimes/v8/stacks/cpu.h"

#include "isa/isa.h"

const unsigned v8_bytecode_array_register = 20, v8_bytecode_offset_register = 19;
const unsigned v8_least_code_alignment = 32;

/* "ldr x16, .+8; br x16" */
const uint8_t v8_far_jump[8] = { 0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6 };

/* The exits call a stub just before them, "ldr REGISTER, [x26, #OFFSET]; br REGISTER". No other call stays so near. */
bool v8_is_deoptimization_exit(const struct process *process, struct cursor code, uint64_t address)
{
	struct decoded call;
	uint32_t stub[2];
	if (isa_host()->decode(code, address, &call) < 0 || call.flow != FLOW_CALL || address - call.target > MIB)
		return false;
	return process_read(process, call.target, stub, sizeof(stub)) == 0 && (stub[0] & 0xffc003e0) == 0xf9400340 &&
	       stub[1] == (0xd61f0000 | stub[0] % 32 << 5);
}
