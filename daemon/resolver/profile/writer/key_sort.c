#include "daemon/resolver/profile/writer/key_sort.h"

/* A radix sort, lowest byte first, which skips the bytes that all keys share. */
void key_sort(keyed_vec *items)
{
	uint32_t differing = 0;
	vec_foreach(item, items)
		differing |= item->key ^ items->items[0].key;
	if (differing == 0)
		return;
	_cleanup_free_ struct keyed *spare = xreallocarray(NULL, items->count, sizeof(*spare));
	struct keyed *from = items->items, *to = spare;
	for (unsigned shift = 0; shift < 32; shift += 8) {
		if ((uint8_t)(differing >> shift) == 0)
			continue;
		size_t starts[UINT8_MAX + 2] = { 0 };
		for (size_t i = 0; i < items->count; i++)
			starts[(uint8_t)(from[i].key >> shift) + 1]++;
		for (size_t byte = 1; byte <= UINT8_MAX; byte++)
			starts[byte] += starts[byte - 1];
		for (size_t i = 0; i < items->count; i++)
			to[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
		struct keyed *sorted = to;
		to = from;
		from = sorted;
	}
	if (from == spare)
		memcpy(items->items, spare, items->count * sizeof(*spare));
}
