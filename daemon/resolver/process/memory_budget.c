#include "daemon/resolver/process/memory_budget.h"

#include <fcntl.h>
#include <malloc.h>

#include "common/bounds.h"
#include "common/cursor.h"
#include "common/map.h"

/* Measuring takes a system call, so the more room there is, the more checks go without. */
#define MIN_CHECKS_PER_MEASUREMENT 16
#define MAX_CHECKS_PER_MEASUREMENT 1024
#define ROOM_BYTES_PER_CHECK (4 * MIB)
#define STATM_DATA_FIELD 5

void memory_budget_init(struct memory_budget *budget, uint64_t limit_bytes)
{
	*budget = (struct memory_budget){ limit_bytes, .statm_fd = -1 };
#ifndef WITH_SANITIZERS /* sanitizers map terabytes of shadow memory */
	budget->statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	/* Have malloc() use mmap() for large blocks: those grow without a copy, and stop counting towards RLIMIT_DATA
	 * when freed. By default, glibc raises its threshold until blocks of up to 32 MiB come from the heap. */
	mallopt(M_MMAP_THRESHOLD, 256 * KIB);
	mallopt(M_TRIM_THRESHOLD, MIB);
#endif
}

void memory_budget_clear(struct memory_budget *budget)
{
	closep(&budget->statm_fd);
}

/* The process's data size from /proc/self/statm, which is what RLIMIT_DATA limits. */
static uint64_t data_bytes(const struct memory_budget *budget)
{
	char text[128];
	ssize_t size = budget->statm_fd < 0 ? 0 : pread(budget->statm_fd, text, sizeof(text), 0);
	struct cursor fields = cursor_of(text, (size_t)MAX(size, 0));
	uint64_t pages = 0;
	for (int i = 0; i <= STATM_DATA_FIELD && cursor_decimal(&fields, &pages) == 0; i++)
		cursor_skip_blanks(&fields);
	return pages * (uint64_t)getpagesize();
}

uint64_t memory_budget_room(const struct memory_budget *budget)
{
	if (budget->limit_bytes == 0)
		return UINT64_MAX;
	/* Reserve room for the worst next step of growth. An array grows by half. A hash table doubles, and keeps its
	 * old slots while it rehashes; the two tables that have a key for each sampled address can do so at the same
	 * time. */
	uint64_t used = data_bytes(budget);
	uint64_t growth = used / 2 + 3 * MIN(map_largest_bytes(), used / 2);
	uint64_t needed = used + growth + budget->writing_bytes;
	return needed < budget->limit_bytes ? (budget->limit_bytes - needed) / 3 * 2 : 0;
}

bool memory_budget_check_spent(struct memory_budget *budget)
{
	if (budget->is_spent || budget->checks_left-- > 0)
		return budget->is_spent;
	uint64_t room = memory_budget_room(budget),
		 checks = MIN(room / ROOM_BYTES_PER_CHECK, MAX_CHECKS_PER_MEASUREMENT);
	budget->checks_left = (unsigned)MAX(checks, MIN_CHECKS_PER_MEASUREMENT) - 1;
	budget->is_spent = room == 0;
	return budget->is_spent;
}

void memory_budget_reuse_freed(void)
{
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TRIM_THRESHOLD, 8 * MIB);
}
