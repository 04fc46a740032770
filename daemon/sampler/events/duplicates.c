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

void duplicates_sweep(struct duplicates *duplicates, bool (*is_followed)(const void *context, pid_t tid),
		      const void *context)
{
	struct map old = duplicates->kept;
	if (old.count <= 2 * duplicates->count_after_sweep)
		return;
	duplicates->kept = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		const struct map_slot *slot = &old.slots[i];
		if (slot->value && is_followed(context, (pid_t)slot->a))
			map_put(&duplicates->kept, slot->a, slot->b, slot->value);
	}
	duplicates->count_after_sweep = duplicates->kept.count;
	map_clear(&old);
}
