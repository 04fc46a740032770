#include "daemon/resolver/process/step_cache.h"

void step_cache_clear(struct step_cache *cache)
{
	free(take_ptr(cache->memory));
	cache->sets = NULL;
}

uint64_t step_cache_new_version(struct step_cache *cache)
{
	return ++cache->last_version;
}

void step_cache_put(struct step_cache *cache, struct cached_step step)
{
	/* There is no calloc() that aligns, and clearing the table here would touch pages that few programs need. */
	if (!cache->sets) {
		cache->memory = xcalloc((1U << STEP_SET_BITS) + 1, sizeof(*cache->sets));
		cache->sets = (struct step_set *)ALIGN_UP((uintptr_t)cache->memory, _Alignof(struct step_set));
	}
	struct step_set *set = step_cache_set(cache, step.address, step.code_version);
	if (set->newer.address != step.address)
		set->older = set->newer;
	set->newer = step;
}
