#include "daemon/sampler/events/registers.h"

#include <linux/perf_event.h>

#define USER_64_BIT_SEGMENT 0x33

int registers_from_perf(struct cursor *input, struct registers *ret)
{
	static const uint8_t order[REGISTER_COUNT] = { REGISTER_AX, REGISTER_BX, 2,           1,  4, 5,
						       REGISTER_BP, REGISTER_SP, REGISTER_PC, 8,  9, 10,
						       11,          12,          REGISTER_13, 14, 15 };
	uint64_t abi;
	*ret = (struct registers){ 0 };
	if (cursor_read(input, &abi) < 0)
		return -EBADMSG;
	for (size_t i = 0; i < REGISTER_COUNT && abi != PERF_SAMPLE_REGS_ABI_NONE; i++)
		if (cursor_read(input, &ret->values[order[i]]) < 0)
			return -EBADMSG;
	ret->known = abi == PERF_SAMPLE_REGS_ABI_64 ? ALL_REGISTERS : abi ? 1U << REGISTER_PC : 0;
	return 0;
}

struct registers registers_from_kernel(const struct pt_regs *k)
{
	return (struct registers){
		{ k->rax, k->rdx, k->rcx, k->rbx, k->rsi, k->rdi, k->rbp, k->rsp, k->r8, k->r9, k->r10, k->r11, k->r12,
		  k->r13, k->r14, k->r15, k->rip },
		(uint16_t)k->cs == USER_64_BIT_SEGMENT ? ALL_REGISTERS : 1U << REGISTER_PC,
	};
}
