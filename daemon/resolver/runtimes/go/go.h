/* The Go runtime. Go's code comes from ELF files, so the native runtime names it, from the table
 * that elf/pclntab.h reads. This one unwinds it, by the frame sizes in that table.
 *
 * A thread leaves its goroutine's stack for the system stack (g0) to run the scheduler, the allocator, C code and the
 * vDSO. A sample's copy then holds only the system stack, and by the time that the resolver could read the goroutine's,
 * that has moved on. So the goroutine's frames come from the sample's chain (daemon/stack_record.h), and never from
 * live memory. On perf the kernel follows the thread's frame pointers, so the stack is truncated where they break off:
 * morestack clears the register, and C code may use it for something else. On bpf, bpf/goroutine.h finds the goroutine
 * itself. Go's src/runtime/asm_*.s has the functions that switch stacks. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime go_runtime;
