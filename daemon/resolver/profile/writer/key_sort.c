#include "daemon/resolver/profile/writer/key_sort.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

/* A radix sort, lowest digit first, which skips the digits that all keys share. */
void key_sort(keyed_vec *items)
{
	size_t count = items->count;
	uint32_t differing = 0;
	vec_foreach(item, items)
		differing |= item->key ^ items->items[0].key;
	if (differing == 0)
		return;
	_cleanup_free_ struct keyed *spare = xreallocarray(NULL, count, sizeof(*spare));
	struct keyed *from = items->items, *to = spare;
	for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS) {
		if ((differing >> shift) % DIGITS == 0)
			continue;
		uint32_t starts[DIGITS] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i].key >> shift) % DIGITS]++;
		for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
			uint32_t size = starts[digit];
			starts[digit] = start;
			start += size;
		}
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
		struct keyed *sorted = to;
		to = from;
		from = sorted;
	}
	if (from == spare)
		memcpy(items->items, spare, count * sizeof(*spare));
}
