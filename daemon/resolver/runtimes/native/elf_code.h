/* The native runtime: code that was compiled ahead of time and mapped from an ELF file, which covers programs,
 * libraries and the vDSO. Names and bytes come from the file, not from the process's memory, so they outlast the
 * process. Lines come from DWARF (native_lines.c) and callers from call frame information (unwind_cfi.c). The parsers
 * are in elf/. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

extern const struct runtime native_runtime;
