/* A stable sort in linear time. A profile's tables are sorted at each checkpoint, where qsort() would take most of the
 * time. */
#pragma once

#include "common/base.h"

struct keyed {
	uint32_t key, value;
};

typedef VEC(struct keyed) keyed_vec;

void key_sort(keyed_vec *items);
