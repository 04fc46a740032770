/* The registers of an aarch64 host, by the DWARF numbers of Arm's ABI: x0 to x30, and sp. See isa/registers.h. */
#pragma once

#include <stdint.h>

enum {
	REGISTER_FP = 29,
	REGISTER_LINK = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_COUNT,
};

/* x19 to x29. */
#define CALLEE_SAVED_REGISTERS (UINT64_C(0x7ff) << 19)

#define RED_ZONE_BYTES 0

#define HOST_ISA isa_aarch64
#define HOST_ISA_32_BIT isa_unknown

/* Pointer authentication (PAC) signs a return address in the bits that no address has. How many those are depends on
 * the kernel, which puts every stack at the top of the range in which it maps code. */
static inline uint64_t return_address_strip(uint64_t address)
{
	return address & UINT64_MAX >> __builtin_clzll((uintptr_t)__builtin_frame_address(0) & UINT64_MAX >> 8);
}
