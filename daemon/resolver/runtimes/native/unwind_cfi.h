/* Unwinds frames of native code by their call frame information (CFI), which elf/cfi.h reads. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"

/* Returns UNWIND_NOT_MINE if the frame's code is not from an ELF file, or no CFI covers it. */
enum unwind_step unwind_by_cfi(struct unwind *unwind, const struct mapping *mapping);

/* Implements `repeat_step` of struct runtime, for the steps that unwind_by_cfi() remembers. */
enum unwind_step unwind_repeat_cfi(struct unwind *unwind, struct cached_step *step);
