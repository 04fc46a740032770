/* The fields of aarch64's struct pt_regs that the BPF programs read. It begins with a struct user_pt_regs. */
#pragma once

#include <asm/ptrace.h>

typedef struct user_pt_regs kernel_registers;

#define BPF_RED_ZONE_BYTES 0

/* Within the kernel's struct thread_struct. It has the value of tpidr_el0 as of the thread's last context switch. */
#define THREAD_POINTER_MEMBERS "uw", "tp_value"

#define HIGHEST_USER_ADDRESS (1ULL << 48)
#define GO_SAVES_LINK_REGISTER 1

#define regs_pc(registers) ((registers)->pc)
#define regs_fp(registers) ((registers)->regs[29])
#define regs_goroutine(registers) ((registers)->regs[28])
#define regs_sp(registers) ((registers)->sp)
#define regs_are_kernel(registers) (((registers)->pstate & PSR_MODE_MASK) != PSR_MODE_EL0t)
