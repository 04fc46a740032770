/* registers.h for aarch64. A perf sample has x0 to x30, sp and pc in that order, and so has struct user_pt_regs. */

#include "daemon/sampler/events/cpu/registers.h"

#include <linux/perf_event.h>

#define IS_32_BIT 0x10 /* in pstate: the kernel's PSR_MODE32_BIT */

const uint64_t registers_perf_mask = ALL_REGISTERS;

/* hotasm does not unwind 32-bit Arm code. */
static void keep_only_pc(struct registers *registers)
{
	registers->is_32_bit = true;
	registers->known = REGISTER_BIT(REGISTER_PC);
}

int registers_from_perf(struct cursor *input, struct registers *ret)
{
	uint64_t abi;
	*ret = (struct registers){ 0 };
	if (cursor_read(input, &abi) < 0)
		return -EBADMSG;
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	if (cursor_read(input, &ret->values) < 0)
		return -EBADMSG;
	ret->known = ALL_REGISTERS;
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		keep_only_pc(ret);
	return 0;
}

struct registers registers_from_kernel(const kernel_registers *kernel)
{
	struct registers registers = { .known = ALL_REGISTERS };
	memcpy(registers.values, kernel->regs, sizeof(kernel->regs));
	registers.values[REGISTER_SP] = kernel->sp;
	registers.values[REGISTER_PC] = kernel->pc;
	if (kernel->pstate & IS_32_BIT)
		keep_only_pc(&registers);
	else if (regs_are_kernel(kernel))
		registers.known = REGISTER_BIT(REGISTER_PC);
	return registers;
}
