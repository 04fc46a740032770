#include "common/os/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include "common/bounds.h"

/* Below this, the unused part of a huge page would be a large share of the memory. */
#define MIN_EXPECTED_BYTES (8 * MIB)
/* The highest threshold that glibc accepts. Larger blocks stay mappings of their own, which grow without a copy. */
#define MAX_HEAP_BLOCK_BYTES (32 * MIB)

void heap_expect(size_t bytes)
{
	if (bytes < MIN_EXPECTED_BYTES)
		return;
	mallopt(M_MMAP_THRESHOLD, MAX_HEAP_BLOCK_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * MAX_HEAP_BLOCK_BYTES);
	/* The advice stays with the addresses, which malloc() hands out again once the block is free. */
	bytes = MIN(bytes, MAX_HEAP_BLOCK_BYTES - MIB);
	_cleanup_free_ char *block = malloc(bytes);
	size_t page = (size_t)getpagesize();
	if (block)
		madvise(block + (page - (uintptr_t)block % page), bytes - page, MADV_HUGEPAGE);
}
