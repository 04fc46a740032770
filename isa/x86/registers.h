/* The registers of an x86-64 host, by the DWARF numbers of the System V x86-64 psABI. See isa/registers.h. */
#pragma once

enum {
	REGISTER_AX = 0,
	REGISTER_BX = 3,
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_13 = 13,
	REGISTER_PC = 16, /* DWARF's return address column */
	REGISTER_COUNT,
	REGISTER_FP = REGISTER_BP,
};

/* rbx, rbp, and r12 to r15. */
#define CALLEE_SAVED_REGISTERS (1U << REGISTER_BX | 1U << REGISTER_BP | 0xfU << 12)

/* How far below the stack pointer a function may keep data, which signal handlers leave alone. */
#define RED_ZONE_BYTES 128

#define HOST_ISA isa_x86_64
#define HOST_ISA_32_BIT isa_i386
