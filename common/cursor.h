/* A bounds-checked position in a span of bytes. Every parser reads untrusted input through it, so that none does
 * pointer arithmetic of its own. A read that fails returns a negative errno and consumes nothing. */
#pragma once

#include "common/base.h"

struct cursor {
	const uint8_t *at;
	size_t left;
};

static inline struct cursor cursor_of(const void *data, size_t size)
{
	return (struct cursor){ data, size };
}

static inline struct cursor cursor_of_text(const char *text)
{
	return cursor_of(text, strlen(text));
}

static inline int cursor_skip(struct cursor *cursor, size_t size)
{
	if (size > cursor->left)
		return -EBADMSG;
	if (size > 0)
		cursor->at += size;
	cursor->left -= size;
	return 0;
}

/* Splits off the next size bytes. */
static inline int cursor_take(struct cursor *cursor, size_t size, struct cursor *ret)
{
	const uint8_t *start = cursor->at;
	if (cursor_skip(cursor, size) < 0)
		return -EBADMSG;
	*ret = cursor_of(start, size);
	return 0;
}

static inline int cursor_copy(struct cursor *cursor, void *ret, size_t size)
{
	if (size > cursor->left)
		return -EBADMSG;
	if (size > 0)
		memcpy(ret, cursor->at, size);
	return cursor_skip(cursor, size);
}

/* Reads a value of *ret's type, in this machine's byte order, at any alignment. */
#define cursor_read(cursor, ret) cursor_copy(cursor, ret, sizeof(*(ret)))

/* Reads a value of *ret's type from `offset` bytes ahead, and consumes nothing. */
#define cursor_peek(input, offset, ret) \
	({ \
		struct cursor ahead_ = (input); \
		cursor_skip(&ahead_, offset) < 0 ? -EBADMSG : cursor_read(&ahead_, ret); \
	})

/* Splits off what comes before the next delimiter, and consumes the delimiter too. */
int cursor_until(struct cursor *cursor, char delimiter, struct cursor *ret);

/* As cursor_until(), but the end of the input also ends a field. Returns false once nothing is left. */
bool cursor_field(struct cursor *cursor, char delimiter, struct cursor *ret);

/* Reads a NUL-terminated string. *ret points into the input. */
int cursor_string(struct cursor *cursor, const char **ret);

/* Consumes text if it comes next. */
bool cursor_accept(struct cursor *cursor, const char *text);

/* Consumes spaces and tabs, and tells whether there were any. */
bool cursor_skip_blanks(struct cursor *cursor);

/* Drops blanks and carriage returns from both ends. */
void cursor_trim(struct cursor *cursor);

/* Reads a number in either letter case, with or without "0x". -ERANGE if it does not fit. */
int cursor_hex(struct cursor *cursor, uint64_t *ret);
int cursor_decimal(struct cursor *cursor, uint64_t *ret);

/* Copies the rest of the input, up to its first NUL, into a string that the caller frees. */
static inline char *cursor_dup(struct cursor cursor)
{
	return xstrndup((const char *)cursor.at, cursor.left);
}
