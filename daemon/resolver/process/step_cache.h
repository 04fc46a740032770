/* Remembers, for a return address, its location and how its frame is left. Most frames of a sample have been seen
 * before, and this spares them the search for their mapping, runtime, code and unwind rule.
 *
 * A resolver's processes share one table of a fixed size. An address has two slots to choose from, which share a cache
 * line, and a new step displaces the older of the two. */
#pragma once

#include "common/base.h"

#define STEP_SET_BITS 13

struct cached_step {
	uint64_t address, code_version; /* the key */
	uint8_t runtime;                /* the row of the runtime that can repeat the step */
	/* The rest is that runtime's. */
	uint8_t kind;
	uint16_t detail;
	uint32_t location;
	union {
		const void *rule; /* it must live until the version changes */
		uint64_t seen_ns; /* the time of a sample for which the step was proved right */
	};
};

struct step_set {
	_Alignas(64) struct cached_step newer;
	struct cached_step older;
};

/* All zeroes is an empty cache. */
struct step_cache {
	struct step_set *sets;
	void *memory; /* in which `sets` lies */
	uint64_t last_version;
};

void step_cache_clear(struct step_cache *cache);

/* A version that no process has had. Giving it to a process drops all of that process's steps. */
uint64_t step_cache_new_version(struct step_cache *cache);

void step_cache_put(struct step_cache *cache, struct cached_step step);

/* This is Fibonacci hashing. It needs no secret seed, since a collision costs only one ordinary step. */
static inline struct step_set *step_cache_set(const struct step_cache *cache, uint64_t address, uint64_t code_version)
{
	return &cache->sets[(address + (code_version << 32)) * 0x9e3779b97f4a7c15 >> (64 - STEP_SET_BITS)];
}

/* Returns NULL if there is no such step. The result is valid until the next step_cache_put(). */
static inline struct cached_step *step_cache_find(const struct step_cache *cache, uint64_t address,
						  uint64_t code_version)
{
	if (!cache->sets)
		return NULL;
	struct step_set *set = step_cache_set(cache, address, code_version);
	struct cached_step *step = set->newer.address == address ? &set->newer : &set->older;
	return step->address == address && step->code_version == code_version ? step : NULL;
}
