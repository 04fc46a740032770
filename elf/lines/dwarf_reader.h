/* Reads DWARF's encodings of numbers, for the tables that are decoded without libdw. */
#pragma once

#include "common/cursor.h"

/* A read that fails gives 0 and sets has_failed, so that a whole header or instruction needs only one check. */
struct reader {
	struct cursor input;
	bool has_failed;
};

static inline struct reader read_part(struct reader *reader, uint64_t size)
{
	struct reader part = { 0 };
	reader->has_failed |= cursor_take(&reader->input, size, &part.input) < 0;
	part.has_failed = reader->has_failed;
	return part;
}

static inline uint64_t read_fixed(struct reader *reader, size_t size)
{
	uint64_t value = 0;
	reader->has_failed |= size > sizeof(value) || cursor_copy(&reader->input, &value, size) < 0;
	return value;
}

/* A signed number is returned in two's complement. */
static inline uint64_t read_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = read_fixed(reader, 1);
		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		bool is_negative = is_signed && byte & 0x40 && shift + 7 < 64;
		return is_negative ? value | UINT64_MAX << (shift + 7) : value;
	}
	reader->has_failed = true;
	return 0;
}

static inline uint64_t read_unsigned(struct reader *reader)
{
	return read_leb128(reader, false);
}
