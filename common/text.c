#include "common/text.h"

#include <locale.h>
#include <wchar.h>

static bool is_safe_character(uint32_t c)
{
	bool is_control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
	bool is_layout = c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
	bool is_surrogate = c >= 0xd800 && c <= 0xdfff;
	return !is_control && !is_layout && !is_surrogate && c <= 0x10ffff;
}

/* Decodes the UTF-8 sequence at text. Returns its length, or 0 if it is malformed. */
static size_t decode(const uint8_t *text, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	if (text[0] < 0x80) {
		*ret = text[0];
		return 1;
	}
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;

	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t c = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (text[i] & 0x3f);
	}
	if (c < smallest[length])
		return 0;
	*ret = c;
	return length;
}

/* The length of the character at text, or 0 if it is malformed or not safe to show. */
static size_t safe_length(const uint8_t *text)
{
	uint32_t character = 0;
	size_t length = decode(text, &character);
	return is_safe_character(character) ? length : 0;
}

bool text_is_sanitized(const char *text)
{
	const uint8_t *at = (const uint8_t *)text;
	while (*at >= ' ' && *at <= '~')
		at++;
	for (size_t length; (length = safe_length(at)) > 0;)
		at += length;
	return *at == '\0';
}

char *text_sanitize(const char *text)
{
	if (text_is_sanitized(text))
		return xstrdup(text);

	char *escaped = xcalloc(strlen(text) + 1, 4), *out = escaped;
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		size_t length = safe_length(at);
		if (length == 0) {
			out += snprintf(out, sizeof("\\xff"), "\\x%02x", *at++);
			continue;
		}
		out = mempcpy(out, at, length);
		at += length;
	}
	return escaped;
}

size_t text_cut_length(const char *text, size_t max_bytes)
{
	size_t length = strnlen(text, max_bytes);
	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

/* The output is UTF-8 whatever the user's locale, but wcwidth() knows only the characters of the locale in use. */
static locale_t utf8_locale(void)
{
	static const char *const names[] = { "C.UTF-8", "en_US.UTF-8", "" };
	static locale_t locale;
	for (size_t i = 0; i < ARRAY_SIZE(names) && !locale; i++)
		locale = newlocale(LC_CTYPE_MASK, names[i], (locale_t)0);
	if (!locale)
		locale = LC_GLOBAL_LOCALE;
	return locale;
}

static size_t character_width(uint32_t character)
{
	if (character < 0x80)
		return 1;
	locale_t previous = uselocale(utf8_locale());
	int width = wcwidth((wchar_t)character);
	uselocale(previous);
	return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		uint32_t character = 0;
		size_t length = decode(at, &character);
		width += character_width(character);
		at += MAX(length, 1);
	}
	return width;
}
