/* The registers of an x86-64 host, by the DWARF numbers of the System V x86-64 psABI. See isa/registers.h. */
#pragma once

#include <stdint.h>

enum {
	REGISTER_AX = 0,
	REGISTER_BX = 3,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_13 = 13,
	REGISTER_PC = 16, /* DWARF's return address column */
	REGISTER_COUNT,
	REGISTER_FP = REGISTER_BP,
	REGISTER_LINK = REGISTER_PC,
};

/* rbx, rbp, and r12 to r15. */
#define CALLEE_SAVED_REGISTERS (UINT64_C(1) << REGISTER_BX | UINT64_C(1) << REGISTER_BP | UINT64_C(0xf) << 12)

/* How far below the stack pointer a function may keep data, which signal handlers leave alone. */
#define RED_ZONE_BYTES 128

#define HOST_ISA isa_x86_64
#define HOST_ISA_32_BIT isa_i386

static inline uint64_t return_address_strip(uint64_t address)
{
	return address;
}
