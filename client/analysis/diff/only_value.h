/* A use of a map in which a key keeps its value only for as long as no other is offered. */
#pragma once

#include "common/map.h"

#define SEVERAL_VALUES UINT32_MAX

static inline void only_value_offer(struct map *map, uint64_t a, uint64_t b, uint32_t value)
{
	uint64_t present = map_get(map, a, b);
	map_put(map, a, b, present && present != value ? SEVERAL_VALUES : value);
}

/* 0 if no value was offered, or several were. */
static inline uint32_t only_value_get(const struct map *map, uint64_t a, uint64_t b)
{
	uint32_t value = (uint32_t)map_get(map, a, b);
	return value == SEVERAL_VALUES ? 0 : value;
}
