/* registers.h for x86-64. A perf sample has its registers in the order of enum perf_event_x86_regs, in the kernel's
 * asm/perf_regs.h. The DWARF numbers are those of the System V x86-64 psABI. */

#include "daemon/sampler/events/cpu/registers.h"

#include <linux/perf_event.h>

#define USER_32_BIT_SEGMENT 0x23 /* the kernel's __USER32_CS */
#define USER_64_BIT_SEGMENT 0x33 /* the kernel's __USER_CS */

/* ax, bx, cx, dx, si, di, bp, sp and ip; then r8 to r15. */
const uint64_t registers_perf_mask = 0xff01ff;

/* The DWARF number of each register in that mask. */
static const uint8_t dwarf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, REGISTER_SP, REGISTER_PC, 8, 9, 10, 11, 12, 13, 14, 15 };

/* The upper halves of a 32-bit thread's registers are undefined. */
static void narrow(struct registers *registers)
{
	registers->is_32_bit = true;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers->values[i] &= UINT32_MAX;
}

int registers_from_perf(struct cursor *input, struct registers *ret)
{
	uint64_t abi;
	*ret = (struct registers){ 0 };
	if (cursor_read(input, &abi) < 0)
		return -EBADMSG;
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(dwarf_numbers); i++)
		if (cursor_read(input, &ret->values[dwarf_numbers[i]]) < 0)
			return -EBADMSG;
	ret->known = ALL_REGISTERS;
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		narrow(ret);
	return 0;
}

struct registers registers_from_kernel(const kernel_registers *k)
{
	struct registers registers = {
		{ k->rax, k->rdx, k->rcx, k->rbx, k->rsi, k->rdi, k->rbp, k->rsp, k->r8, k->r9, k->r10, k->r11, k->r12,
		  k->r13, k->r14, k->r15, k->rip },
		ALL_REGISTERS,
	};
	if ((uint16_t)k->cs == USER_32_BIT_SEGMENT)
		narrow(&registers);
	else if ((uint16_t)k->cs != USER_64_BIT_SEGMENT)
		registers.known = REGISTER_BIT(REGISTER_PC);
	return registers;
}
