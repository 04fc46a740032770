/* Protobuf's varints: 7 bits a byte, lowest first. */
#pragma once

#include "common/base.h"

#define MAX_VARINT_BYTES 10

static inline void varint_add(byte_vec *out, uint64_t value)
{
	if (out->capacity - out->count < MAX_VARINT_BYTES)
		vec_reserve(out, MAX_VARINT_BYTES);
	uint8_t *at = out->items + out->count;
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	out->count = (size_t)(at - out->items);
}

/* It checks no bounds, so it is only for what this process wrote with varint_add(). */
static inline uint64_t varint_take(const uint8_t **position)
{
	const uint8_t *at = *position;
	uint64_t value = 0;
	unsigned shift = 0;
	for (; *at & 0x80; shift += 7)
		value |= (uint64_t)(*at++ & 0x7f) << shift;
	*position = at + 1;
	return value | (uint64_t)*at << shift;
}
