#include "isa/frame_tracker.h"

#define UNKNOWN ((struct formula){ 0 })

struct formula formula_register(unsigned number)
{
	return (struct formula){ .is_known = true, .base = (uint8_t)number };
}

struct formula formula_add(struct formula value, int64_t addend)
{
	int32_t *last = &value.offsets[value.loads];
	return value.is_known && !__builtin_add_overflow(*last, addend, last) ? value : UNKNOWN;
}

struct formula formula_load(struct formula address)
{
	if (!address.is_known || address.loads == MAX_FORMULA_LOADS)
		return UNKNOWN;
	address.loads++;
	return address;
}

bool formula_distance(struct formula a, struct formula b, int64_t *ret)
{
	if (!a.is_known || !b.is_known || a.base != b.base || a.loads != b.loads)
		return false;
	*ret = (int64_t)a.offsets[a.loads] - b.offsets[b.loads];
	return memcmp(a.offsets, b.offsets, a.loads * sizeof(a.offsets[0])) == 0;
}

bool formula_equals(struct formula a, struct formula b)
{
	int64_t distance;
	return formula_distance(a, b, &distance) && distance == 0;
}

void frame_tracker_init(struct frame_tracker *tracker, uint8_t word_bytes)
{
	*tracker = (struct frame_tracker){ .word_bytes = word_bytes };
	for (unsigned number = 0; number < REGISTER_PC; number++)
		tracker->registers[number] = formula_register(number);
}

struct formula frame_tracker_load(const struct frame_tracker *tracker, struct formula address)
{
	for (size_t i = 0; i < tracker->store_count; i++)
		if (formula_equals(tracker->stores[i].address, address))
			return tracker->stores[i].value;
	return formula_load(address);
}

void frame_tracker_store(struct frame_tracker *tracker, struct formula address, struct formula value)
{
	size_t i = 0;
	while (i < tracker->store_count && !formula_equals(tracker->stores[i].address, address))
		i++;
	if (!address.is_known || i == MAX_TRACKED_STORES)
		return;
	tracker->store_count += i == tracker->store_count;
	tracker->stores[i].address = address;
	tracker->stores[i].value = value;
}
