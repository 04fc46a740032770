#include "daemon/resolver/process/step_cache.h"

#define SLOT_BITS 14
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* times 2^64, for Fibonacci hashing */

/* The hash needs no secret seed, since a collision costs only one ordinary step. */
static size_t slot_of(uint64_t return_address, uint64_t code_version)
{
	return (return_address + (code_version << 32)) * GOLDEN_RATIO >> (64 - SLOT_BITS);
}

void step_cache_clear(struct step_cache *cache)
{
	free(take_ptr(cache->slots));
}

uint64_t step_cache_new_version(struct step_cache *cache)
{
	return ++cache->last_version;
}

void step_cache_put(struct step_cache *cache, struct cached_step step)
{
	if (!cache->slots)
		cache->slots = xcalloc(1U << SLOT_BITS, sizeof(*cache->slots));
	cache->slots[slot_of(step.return_address, step.code_version)] = step;
}

const struct cached_step *step_cache_find(const struct step_cache *cache, uint64_t return_address,
					  uint64_t code_version)
{
	if (!cache->slots)
		return NULL;
	const struct cached_step *step = &cache->slots[slot_of(return_address, code_version)];
	return step->return_address == return_address && step->code_version == code_version ? step : NULL;
}
