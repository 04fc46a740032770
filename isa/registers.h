/* A thread's user-mode registers, indexed by their DWARF numbers. Unlike struct isa, the numbering is chosen at build
 * time: registers come from this machine's kernel, and a 32-bit thread's
 * are in the same slots: see register_slots in struct isa.
 *
 * The host's header defines REGISTER_SP, REGISTER_FP, REGISTER_PC, REGISTER_COUNT, CALLEE_SAVED_REGISTERS (a bit for
 * each), RED_ZONE_BYTES, HOST_ISA and HOST_ISA_32_BIT. REGISTER_LINK is the register in which a call leaves the return
 * address, or REGISTER_PC if it pushes that. return_address_strip() takes the signature off a saved return address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "isa/x86/registers.h"
#elif defined(__aarch64__)
#include "isa/aarch64/registers.h"
#else
#error "hotasm does not know the registers of this architecture"
#endif

#define REGISTER_BIT(slot) (UINT64_C(1) << (slot))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)
#define HAS_LINK_REGISTER (REGISTER_LINK != REGISTER_PC)

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint64_t known; /* bit N is set if values[N] is valid */
	bool is_32_bit; /* the thread runs 32-bit code */
};

/* Stacks grow down, and a call that pushes nothing can enter a function that has no frame. */
static inline bool is_callers_sp(uint64_t sp, uint64_t callee_sp)
{
	return HAS_LINK_REGISTER ? sp >= callee_sp : sp > callee_sp;
}
