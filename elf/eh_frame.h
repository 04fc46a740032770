/* Finds the bounds of functions from .eh_frame, which even a stripped file has, since exceptions need it. It holds one
 * frame description entry (FDE) for each function, and .eh_frame_hdr is a sorted index of those. Both are specified in
 * the Linux Standard Base, under "Exception Frames". libdw gives only the range of one CFI row, not that of its FDE.
 *
 * Only the 4-byte encodings that linkers emit by default are supported. */
#pragma once

#include "elf/elf_file.h"

/* Returns 0, or -ENOENT if no FDE in the index covers the address. */
int eh_frame_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end);

/* The FDEs of a file that has no .eh_frame_hdr, which static and musl-gcc links often leave out. They are listed when
 * first needed. All zeroes is an empty cache. */
struct eh_frame_cache {
	VEC(struct vaddr_range) functions; /* sorted */
	bool is_filled;
};

/* The bounds of the FDEs on both sides of an address. Each is empty if there is none. */
struct eh_frame_neighbours {
	struct vaddr_range at_or_before, after;
};

struct eh_frame_neighbours eh_frame_find(const struct elf_file *file, struct eh_frame_cache *cache, uint64_t vaddr);
