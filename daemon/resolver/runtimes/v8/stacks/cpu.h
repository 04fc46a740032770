/* What V8 does differently on each machine, beyond the shapes of frames. The build links the one cpu_ARCH.c of its
 * architecture. */
#pragma once

#include "daemon/resolver/process/process.h"

/* The registers in which the handlers of bytecodes pass these on to each other. */
extern const unsigned v8_bytecode_array_register, v8_bytecode_offset_register;

/* Code begins at a multiple of this. Some versions align it to MAX_CODE_ALIGNMENT. */
extern const unsigned v8_least_code_alignment;
#define MAX_CODE_ALIGNMENT 64

/* A slot of WebAssembly's far jump table is these instructions, and then the address to jump to. */
extern const uint8_t v8_far_jump[8];

/* Whether `code`, which lies at `address`, starts with one of the exits at the end of an optimized function, through
 * which a frame is deoptimized. */
bool v8_is_deoptimization_exit(const struct process *process, struct cursor code, uint64_t address);
