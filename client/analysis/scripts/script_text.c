#include "client/analysis/scripts/script_text.h"

#include <ctype.h>
#include <resolv.h>

#include "client/analysis/source/url.h"

#define MAP_KEY " sourceMappingURL="

/* Splits off the last line of a text, without its blanks. */
static struct cursor take_last_line(struct cursor *text)
{
	size_t start = text->left;
	while (start > 0 && text->at[start - 1] != '\n' && text->at[start - 1] != '\r')
		start--;
	struct cursor line = *text;
	cursor_skip(&line, start);
	cursor_trim(&line);
	text->left = start ? start - 1 : 0;
	return line;
}

char *script_text_map_url(struct cursor text)
{
	while (text.left > 0) {
		struct cursor line = take_last_line(&text), url;
		if (line.left == 0)
			continue;
		if (!cursor_accept(&line, "//") && !cursor_accept(&line, "/*"))
			return NULL;
		if (!cursor_accept(&line, "#" MAP_KEY) && !cursor_accept(&line, "@" MAP_KEY))
			continue;
		/* Only the end of a block comment ends the URL, since not every compiler escapes spaces. */
		if (!cursor_field(&line, '*', &url))
			return NULL;
		cursor_trim(&url);
		return cursor_dup(url);
	}
	return NULL;
}

int script_data_url_decode(const char *url, byte_vec *ret)
{
	struct cursor data = cursor_of_text(url), head;
	if (cursor_until(&data, ',', &head) < 0)
		return -EBADMSG;
	_cleanup_free_ char *type = cursor_dup(head);
	if (!ends_with(type, ";base64"))
		return url_percent_decode(data, ret) < 0 ? -EBADMSG : 0;
	vec_reserve(ret, data.left + 1);
	int size = b64_pton((const char *)data.at, ret->items + ret->count, data.left + 1);
	if (size < 0)
		return -EBADMSG;
	ret->count += (size_t)size;
	return 0;
}

struct script_reader script_reader_of(struct cursor text)
{
	return (struct script_reader){ text, 1, 1, ' ' };
}

/* The last two are U+2028 and U+2029. */
static bool skip_line_end(struct cursor *text)
{
	if (text->left == 0 || (text->at[0] > '\r' && text->at[0] != 0xe2))
		return false;
	return cursor_accept(text, "\r\n") || cursor_accept(text, "\n") || cursor_accept(text, "\r") ||
	       cursor_accept(text, "\xe2\x80\xa8") || cursor_accept(text, "\xe2\x80\xa9");
}

static bool is_at_line_end(struct cursor text)
{
	return text.left == 0 || skip_line_end(&text);
}

static void advance(struct script_reader *reader)
{
	uint8_t next = 0;
	if (skip_line_end(&reader->rest)) {
		*reader = (struct script_reader){ reader->rest, reader->line + 1, 1, ' ' };
		return;
	}
	cursor_read(&reader->rest, &reader->previous);
	/* A character of four bytes in UTF-8 takes two units in UTF-16. */
	reader->column += reader->previous >= 0xf0 ? 2 : 1;
	while (reader->previous >= 0xc0 && cursor_peek(reader->rest, 0, &next) == 0 && (next & 0xc0) == 0x80)
		cursor_skip(&reader->rest, 1);
}

static bool is_word_byte(uint8_t byte)
{
	return (byte < 0x80 && isalnum(byte)) || byte == '_' || byte == '$';
}

static bool is_blank(uint8_t byte)
{
	return byte == ' ' || byte == '\t';
}

bool script_reader_has_boundary(struct script_reader *reader, uint32_t line, uint32_t column)
{
	while (reader->line < line && reader->rest.left > 0)
		advance(reader);
	while (reader->line == line && reader->column < column && !is_at_line_end(reader->rest))
		advance(reader);
	if (reader->line != line || reader->column != column)
		return false;
	/* A script returns at its very end. */
	if (reader->rest.left == 0)
		return true;
	uint8_t next = is_at_line_end(reader->rest) ? ' ' : reader->rest.at[0];
	if (is_blank(reader->previous) && is_blank(next))
		return false;
	return !is_word_byte(reader->previous) || !is_word_byte(next);
}
