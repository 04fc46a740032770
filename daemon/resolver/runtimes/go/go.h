/* The Go runtime. Go's code comes from ELF files, so the native runtime names it, from the table
 * that elf/pclntab.h reads. This one unwinds it, by the frame sizes in that table.
 *
 * A thread leaves its goroutine's stack for the system stack (g0) to run the scheduler, the allocator, C code and the
 * vDSO. A sample's copy then holds only the system stack, and by the time that the resolver could read the goroutine's,
 * that has moved on. So the goroutine's frames come from the sample's chain (daemon/stack_record.h), and never from
 * live memory. Only the bpf backend has a chain, so on perf the stack is truncated there.
 * Go's src/runtime/asm_*.s has the functions that switch stacks. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime go_runtime;
