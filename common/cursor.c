#include "common/cursor.h"

int cursor_until(struct cursor *cursor, char delimiter, struct cursor *ret)
{
	const uint8_t *found = cursor->left ? memchr(cursor->at, delimiter, cursor->left) : NULL;
	if (!found || cursor_take(cursor, (size_t)(found - cursor->at), ret) < 0)
		return -EBADMSG;
	return cursor_skip(cursor, 1);
}

bool cursor_field(struct cursor *cursor, char delimiter, struct cursor *ret)
{
	if (cursor->left == 0)
		return false;
	return cursor_until(cursor, delimiter, ret) == 0 || cursor_take(cursor, cursor->left, ret) == 0;
}

int cursor_string(struct cursor *cursor, const char **ret)
{
	struct cursor text;
	if (cursor_until(cursor, '\0', &text) < 0)
		return -EBADMSG;
	*ret = (const char *)text.at;
	return 0;
}

bool cursor_accept(struct cursor *cursor, const char *text)
{
	size_t length = strlen(text);
	return length <= cursor->left && memcmp(cursor->at, text, length) == 0 && cursor_skip(cursor, length) == 0;
}

static bool is_blank(uint8_t c)
{
	return c == ' ' || c == '\t';
}

bool cursor_skip_blanks(struct cursor *cursor)
{
	size_t count = 0;
	while (count < cursor->left && is_blank(cursor->at[count]))
		count++;
	cursor_skip(cursor, count);
	return count > 0;
}

void cursor_trim(struct cursor *cursor)
{
	cursor_skip_blanks(cursor);
	while (cursor->left > 0 && (is_blank(cursor->at[cursor->left - 1]) || cursor->at[cursor->left - 1] == '\r'))
		cursor->left--;
}

/* For each character, its value as a digit plus one, or 0 if it is no digit. A table is faster than comparisons here,
 * because the mix of letters and numerals in hex addresses defeats branch prediction. */
static const uint8_t digits[256] = {
	['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
	['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

static inline int read_number(struct cursor *cursor, size_t first, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;
	size_t end = first;
	for (; end < cursor->left; end++) {
		unsigned digit = digits[cursor->at[end]] - 1U;
		if (digit >= base)
			break;
		if (value > UINT64_MAX / base || __builtin_add_overflow(value * base, digit, &value))
			return -ERANGE;
	}
	if (end == first)
		return -EBADMSG;
	*ret = value;
	return cursor_skip(cursor, end);
}

int cursor_hex(struct cursor *cursor, uint64_t *ret)
{
	bool has_prefix = cursor->left > 2 && cursor->at[0] == '0' && (cursor->at[1] | 0x20) == 'x';
	return read_number(cursor, has_prefix ? 2 : 0, 16, ret);
}

int cursor_decimal(struct cursor *cursor, uint64_t *ret)
{
	return read_number(cursor, 0, 10, ret);
}
