/* For loops that go through a large table in an order of their own, and would otherwise wait for memory at each row. */
#pragma once

#include "common/base.h"

#define CACHE_LINE_BYTES 64
/* How far ahead a short loop asks for its rows: about as many loads as a core can have outstanding. */
#define PREFETCH_ROWS 16

/* The item that a loop over an array will come to in PREFETCH_ROWS turns, or its last. */
#define vec_ahead(v, item) ((item) + MIN((v)->items + (v)->count - 1 - (item), PREFETCH_ROWS))

/* Asks for the start of some bytes. The processor fetches the rest by itself once they are read in order. */
static inline void prefetch_bytes(const void *start, size_t size)
{
	for (size_t at = 0; at < size && at < 8 * CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)start + at);
}
