/* Finds the bounds of functions from .eh_frame, which even a stripped file has, since exceptions need it. It holds one
 * frame description entry (FDE) for each function, and .eh_frame_hdr is a sorted index of those. Both are specified in
 * the Linux Standard Base, under "Exception Frames". libdw gives only the range of one CFI row, not that of its FDE.
 *
 * Only the 4-byte encodings that linkers emit by default are supported. */
#pragma once

#include "elf/elf_file.h"

/* Returns 0, or -ENOENT if no FDE covers the address. */
int eh_frame_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end);

/* Narrows [*start, *end) to the gap between FDEs that holds an address. */
void eh_frame_narrow_to_gap(const struct elf_file *file, uint64_t vaddr, uint64_t *start, uint64_t *end);
