/* A thread's user-mode registers, indexed by their DWARF numbers. Unlike struct isa, the numbering is chosen at build
 * time: registers come from this machine's kernel, and a 32-bit thread's
 * are in the same slots: see register_slots in struct isa.
 *
 * The host's header defines REGISTER_SP, REGISTER_FP, REGISTER_PC, REGISTER_COUNT, CALLEE_SAVED_REGISTERS (a bit for
 * each), RED_ZONE_BYTES, HOST_ISA and HOST_ISA_32_BIT. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
#include "isa/x86/registers.h"
#else
#error "hotasm does not know the registers of this architecture"
#endif

#define ALL_REGISTERS ((1U << REGISTER_COUNT) - 1)

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint64_t known; /* bit N is set if values[N] is valid */
	bool is_32_bit; /* the thread runs 32-bit code */
};
