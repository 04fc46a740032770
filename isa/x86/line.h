/* A line of assembly that is being written. Text that does not fit is dropped, and the line is always terminated. */
#pragma once

#include "common/base.h"

struct line {
	char *text;
	size_t size, length;
};

static inline struct line line_of(char *text, size_t size)
{
	assert(size > 0);
	text[0] = '\0';
	return (struct line){ text, size, 0 };
}

static inline void line_add_part(struct line *line, const char *text, size_t length)
{
	length = MIN(length, line->size - 1 - line->length);
	memcpy(line->text + line->length, text, length);
	line->length += length;
	line->text[line->length] = '\0';
}

static inline void line_add(struct line *line, const char *text)
{
	line_add_part(line, text, strlen(text));
}

/* Adds the low `bits` of a number. */
static inline void line_add_hex(struct line *line, uint64_t value, unsigned bits)
{
	char text[sizeof("0x") + 16];
	snprintf(text, sizeof(text), "0x%" PRIx64, bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value);
	line_add(line, text);
}

/* Pads the prefixes and the mnemonic, so that the operands of most instructions start in one column. */
static inline void line_start_operands(struct line *line)
{
	static const char blanks[] = "       ";
	line_add(line, blanks + MIN(line->length, sizeof(blanks) - 2));
}
