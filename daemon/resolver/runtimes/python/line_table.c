/* Follows Objects/lnotab_notes.txt and InternalDocs/code_objects.md of CPython. */

#include "daemon/resolver/runtimes/python/line_table.h"

#define NO_LINE_IN_3_10 (-128)

/* The first byte of a location has ENTRY_START, a form in bits 3-6, and its code units, less one, in bits 0-2. */
#define ENTRY_START 0x80
enum {
	FORM_ONE_LINE = 10, /* this and the next two add 0 to 2 to the line; those before stay on it */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

struct pair {
	uint8_t bytes;
	int8_t lines;
};

static void add_range(python_line_vec *ranges, uint32_t end, int64_t line)
{
	struct python_line_range range = { end, line > 0 && line <= INT32_MAX ? (uint32_t)line : 0 };
	if (ranges->count > 0 && ranges->items[ranges->count - 1].line == range.line)
		ranges->count--;
	vec_add(ranges, range);
}

/* Each pair leads to the place where another line starts, and the last line has no end. */
static void parse_3_9(struct cursor table, int64_t line, python_line_vec *ret)
{
	uint32_t end = 0;
	for (struct pair pair; cursor_read(&table, &pair) == 0; line += pair.lines) {
		end += pair.bytes;
		add_range(ret, end, line);
	}
	add_range(ret, UINT32_MAX, line);
}

static void parse_3_10(struct cursor table, int64_t line, python_line_vec *ret)
{
	uint32_t end = 0;
	for (struct pair pair; cursor_read(&table, &pair) == 0;) {
		bool has_line = pair.lines != NO_LINE_IN_3_10;
		line += has_line ? pair.lines : 0;
		end += pair.bytes;
		add_range(ret, end, has_line ? line : 0);
	}
}

/* Six bits a byte, the lowest first, for as long as bit 6 is set. The value's own lowest bit is its sign. */
static int read_signed_varint(struct cursor *input, int64_t *ret)
{
	uint64_t value = 0;
	uint8_t byte;
	for (unsigned shift = 0; shift < 32 && cursor_read(input, &byte) == 0; shift += 6) {
		value |= (uint64_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40)) {
			*ret = value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
			return 0;
		}
	}
	return -EBADMSG;
}

/* Only the first byte of a location has its top bit set, so its columns are skipped unread. */
static void parse_locations(struct cursor table, int64_t line, python_line_vec *ret)
{
	uint32_t end = 0;
	for (uint8_t byte; cursor_read(&table, &byte) == 0;) {
		if (!(byte & ENTRY_START))
			continue;
		unsigned form = byte >> 3 & 0xf;
		int64_t lines = form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS ? form - FORM_ONE_LINE : 0;
		if ((form == FORM_NO_COLUMNS || form == FORM_LONG) && read_signed_varint(&table, &lines) < 0)
			return;
		line += lines;
		end += PYTHON_CODE_UNIT_BYTES * ((byte & 7) + 1);
		add_range(ret, end, form == FORM_NO_LINE ? 0 : line);
	}
}

void python_line_table_parse(struct cursor table, unsigned minor, uint32_t first_line, python_line_vec *ret)
{
	if (minor == 9)
		parse_3_9(table, first_line, ret);
	else if (minor == 10)
		parse_3_10(table, first_line, ret);
	else
		parse_locations(table, first_line, ret);
}

uint32_t python_line_table_find(const python_line_vec *ranges, uint32_t offset)
{
	size_t index = vec_partition_point(ranges, it->end <= offset);
	return index < ranges->count ? ranges->items[index].line : 0;
}
