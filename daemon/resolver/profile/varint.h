/* Protobuf's varints: 7 bits a byte, lowest first. */
#pragma once

#include "common/base.h"

#define MAX_VARINT_BYTES 10

/* There must be room for MAX_VARINT_BYTES. Returns the end. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
	for (; value >= 0x4000; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	/* Many columns mix values of one byte and of two, which a branch would often guess wrong. */
	unsigned has_second = value >= 0x80;
	at[0] = (uint8_t)(value | has_second << 7);
	at[1] = (uint8_t)(value >> 7);
	return at + 1 + has_second;
}

static inline void varint_add(byte_vec *out, uint64_t value)
{
	if (out->capacity - out->count < MAX_VARINT_BYTES)
		vec_reserve(out, MAX_VARINT_BYTES);
	uint8_t *items = out->items;
	out->count = (size_t)(varint_put(items + out->count, value) - items);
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
