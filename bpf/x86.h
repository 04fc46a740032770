/* The fields of x86-64's struct pt_regs that the BPF programs read. */
#pragma once

#include <asm/ptrace.h>

typedef struct pt_regs kernel_registers;

#define USER_PRIVILEGE_LEVEL 3 /* in the low two bits of the code segment selector */

#define BPF_RED_ZONE_BYTES 128 /* RED_ZONE_BYTES, whose header needs libc */

#define THREAD_POINTER_MEMBERS "fsbase" /* within the kernel's struct thread_struct */

#define HIGHEST_USER_ADDRESS (1ULL << 47)
#define GO_SAVES_LINK_REGISTER 0

#define regs_pc(regs) ((regs)->rip)
#define regs_fp(regs) ((regs)->rbp)
#define regs_goroutine(regs) ((regs)->r14) /* Go keeps its g there, since 1.17 */
#define regs_sp(regs) ((regs)->rsp)
#define regs_are_kernel(regs) (((regs)->cs & USER_PRIVILEGE_LEVEL) != USER_PRIVILEGE_LEVEL)
