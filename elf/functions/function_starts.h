/* Finds where functions start in code that has neither symbols nor unwind tables, by decoding it. A function starts at
 * an instruction that the one before does not run into, if something calls it or if no jump before it leads there or
 * beyond. A file is examined in blocks, each when it is first asked for, so that the cost does not grow with its size.
 */
#pragma once

#include "common/map.h"
#include "elf/eh_frame.h"

/* What has been found in one file. All zeroes is an empty cache. */
struct function_starts {
	struct eh_frame_cache eh_frame;
	struct map called; /* a sorted u64_vec of call targets, by block */
	struct map starts; /* a sorted u64_vec of starts, by block and the start of the gap */
};

void function_starts_clear(struct function_starts *cache);

/* Whether the block of vaddr has been examined, or so few others have that one more does not matter. */
bool function_starts_is_cheap(const struct function_starts *cache, uint64_t vaddr);

/* Narrows *gap, which holds vaddr and begins where other code ends, to the function around vaddr. Returns whether the
 * result begins at the function's start. If not, it is padding, or a window on a very long function. */
bool function_starts_narrow(struct function_starts *cache, const struct elf_file *file, uint64_t vaddr,
			    struct vaddr_range *gap);
