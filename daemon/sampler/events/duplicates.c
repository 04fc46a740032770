#include "daemon/sampler/events/duplicates.h"

/* Two events on one thread fire in turn. After this many samples in a row from other rounds, the kept event must be
 * gone and the tid reused, so another round takes over. */
#define MAX_FOREIGN_IN_A_ROW (2ULL * MAX_ATTACH_ROUNDS)

bool duplicates_should_drop(struct duplicates *duplicates, const struct sample *sample)
{
	uint64_t key = (uint64_t)sample->counter << 32 | sample->cpu_index;
	uint64_t state = map_get(&duplicates->kept, (uint64_t)sample->tid, key);
	uint64_t kept_round = state & UINT32_MAX, foreign = state >> 32;
	bool is_duplicate = state && kept_round != sample->round + 1 && foreign < MAX_FOREIGN_IN_A_ROW;

	uint64_t next = is_duplicate ? kept_round | (foreign + 1) << 32 : sample->round + 1;
	if (next != state)
		map_put(&duplicates->kept, (uint64_t)sample->tid, key, next);
	return is_duplicate;
}
