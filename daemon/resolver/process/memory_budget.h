/* Tracks how much of the limit "resolver-memory" is left. The limit is enforced as RLIMIT_DATA, and a failed allocation
 * ends the process. So the resolver must stop growing early, while it can still enlarge its tables once more and write
 * its profile. */
#pragma once

#include "common/base.h"

/* All zeroes is a budget with no limit. */
struct memory_budget {
	uint64_t limit_bytes;
	uint64_t writing_bytes; /* what writing the profile will take; its owner keeps this up to date */
	int statm_fd;
	unsigned checks_left; /* until the next measurement */
	bool is_spent;        /* once set, it stays set */
};

/* It opens a file in /proc, so call it before sandbox_enter(). */
void memory_budget_init(struct memory_budget *budget, uint64_t limit_bytes);
void memory_budget_clear(struct memory_budget *budget);

/* The bytes that can still be allocated and kept. */
uint64_t memory_budget_room(const struct memory_budget *budget);

/* Whether the room has run out. It measures only now and then, so call it before each small step of growth. */
bool memory_budget_check_spent(struct memory_budget *budget);

/* Lets the allocator keep a few MiB of freed memory. A snapshot is over too soon for that to matter, and spends much of
 * its time in page faults. */
void memory_budget_reuse_freed(void);
