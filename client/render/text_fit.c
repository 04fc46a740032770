#include "client/render/text_fit.h"

#include "common/text.h"

/* The bytes of the longest start of text that fits. */
static size_t fitting_length(const char *text, size_t width)
{
	size_t at = 0;
	while (text[at]) {
		char character[5] = { text[at] };
		size_t length = 1;
		for (; length < 4 && (text[at + length] & 0xc0) == 0x80; length++)
			character[length] = text[at + length];
		size_t columns = text_width(character);
		if (columns > width)
			break;
		width -= columns;
		at += length;
	}
	return at;
}

char *text_fit(const char *text, size_t width)
{
	size_t whole = text_width(text);
	if (whole <= width)
		return xstrdup(text);
	if (width == 0)
		return xstrdup("");
	size_t head = (width - 1) / 3, tail = width - 1 - head;
	const char *end = text + fitting_length(text, whole - tail);
	/* The cut fell inside a character that is two columns wide. */
	if (text_width(end) > tail)
		end += fitting_length(end, 2);
	return xasprintf("%.*s…%s", (int)fitting_length(text, head), text, end);
}

size_t text_fit_row(const char *text, size_t width)
{
	size_t length = fitting_length(text, MAX(width, 2));
	if (!text[length])
		return length;
	size_t space = 0, unquoted_space = 0;
	bool is_quoted = false;
	for (size_t at = 1; at <= length; at++) {
		if (text[at - 1] == '"')
			is_quoted = at == 1 || text[at - 2] == ' ';
		if (text[at] != ' ')
			continue;
		space = at;
		if (!is_quoted)
			unquoted_space = at;
	}
	if (unquoted_space)
		return unquoted_space;
	return space ? space : length;
}
