#include "client/analysis/names/script_place.h"

#include <ctype.h>

#include "common/script_names.h"

/* More digits than this are no line or column, and might not fit. */
#define MAX_POSITION_DIGITS 9

/* Takes ":NUMBER" off the end of a text. */
static bool cut_number(struct cursor *text, uint32_t *ret)
{
	size_t digits = 0;
	while (digits < text->left && digits <= MAX_POSITION_DIGITS && isdigit(text->at[text->left - 1 - digits]))
		digits++;
	if (digits == 0 || digits > MAX_POSITION_DIGITS || digits == text->left)
		return false;
	struct cursor number = *text;
	uint64_t value;
	cursor_skip(&number, text->left - digits - 1);
	if (!cursor_accept(&number, ":") || cursor_decimal(&number, &value) < 0)
		return false;
	text->left -= digits + 1;
	*ret = (uint32_t)value;
	return true;
}

bool script_place_parse(const char *signature, struct script_place *ret)
{
	if (signature[0] != ' ')
		return false;
	struct cursor path = cursor_of_text(signature + 1);
	uint32_t last, first;
	if (!cut_number(&path, &last))
		return false;
	bool has_column = cut_number(&path, &first);
	*ret = has_column ? (struct script_place){ path, first, last } : (struct script_place){ path, last };
	return true;
}

bool script_is_top_level(const char *name, const char *signature)
{
	return streq(name, "<module>") || (streq(name, ANONYMOUS_FUNCTION) && ends_with(signature, ":1:1"));
}

/* The names in a perf map, such as "JS:*work /srv/app.js:7:14", have a colon before their place, and stay whole. */
char *script_name_without_directories(const char *name)
{
	struct script_place place;
	const char *slash = name + strcspn(name, "/"), *space = memrchr(name, ' ', (size_t)(slash - name));
	if (!slash[0] || !space || memchr(name, ':', (size_t)(space - name)) || !script_place_parse(space, &place))
		return NULL;
	return xasprintf("%.*s %s", (int)(space - name), name, base_name(slash));
}
