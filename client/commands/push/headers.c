#include "client/commands/push/headers.h"

#include <ctype.h>
#include <strings.h>

#include "client/analysis/source/url.h"

/* A shorter word is no secret, and masking it would garble every reply. */
#define MIN_SECRET_BYTES 4

static bool is_token(struct cursor name)
{
	for (uint8_t c; cursor_read(&name, &c) == 0;)
		if (c <= ' ' || c > '~' || strchr("\"(),/:;<=>?@[\\]{}", c))
			return false;
	return true;
}

static bool is_printable(struct cursor value)
{
	for (uint8_t c; cursor_read(&value, &c) == 0;)
		if ((c < ' ' && c != '\t') || c > '~')
			return false;
	return true;
}

/* The headers that say where a body ends and how to read it. */
static const char *reserved_name(const char *name)
{
	static const char *const names[] = { "Connection", "Content-Encoding", "Content-Length",   "Content-Type",
					     "Expect",     "Upgrade",          "Transfer-Encoding" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i]) == 0)
			return names[i];
	return NULL;
}

int headers_set(header_vec *headers, struct cursor name, struct cursor value, struct failure *failure)
{
	cursor_trim(&name);
	cursor_trim(&value);
	if (name.left == 0 || !is_token(name))
		return fail(failure, -EINVAL,
			    "a header's name is empty, or has a character that HTTP forbids. Use letters, digits and "
			    "hyphens");
	if (!is_printable(value))
		return fail(failure, -EINVAL,
			    "a header's value has a line break, or another character that is not printable ASCII. "
			    "Remove it");
	if (name.left + value.left > MAX_HEADER_BYTES)
		return fail(failure, -EINVAL, "a header has more than %lu bytes. Shorten it", MAX_HEADER_BYTES);

	_cleanup_free_ char *text = cursor_dup(name);
	if (reserved_name(text))
		return fail(failure, -EINVAL, "the header %s is for push itself to set. Leave it out",
			    reserved_name(text));
	vec_foreach(header, headers) {
		if (strcasecmp(header->name, text) != 0)
			continue;
		free(header->value);
		header->value = cursor_dup(value);
		return 0;
	}
	if (headers->count == MAX_HEADERS)
		return fail(failure, -EINVAL, "there are more than %d headers. Leave some out", MAX_HEADERS);
	vec_add(headers, (struct header){ take_ptr(text), cursor_dup(value) });
	return 0;
}

int headers_parse_line(header_vec *headers, struct cursor line, struct failure *failure)
{
	struct cursor name;
	if (cursor_until(&line, ':', &name) < 0)
		return fail(failure, -EINVAL, "a header has no colon. Write it as \"Name: value\"");
	return headers_set(headers, name, line, failure);
}

int headers_parse_file(header_vec *headers, struct cursor file, struct failure *failure)
{
	if (file.left > 0 && memchr(file.at, '\0', file.left))
		return fail(failure, -EINVAL, "it is UTF-16, or not text. Save it as UTF-8");
	cursor_accept(&file, "\xef\xbb\xbf");
	struct cursor line;
	bool has_header = false;
	for (size_t number = 1; cursor_field(&file, '\n', &line); number++) {
		struct failure cause;
		cursor_trim(&line);
		/* In a file whose lines end with CR alone, a comment would hide all that follows it. */
		if (line.left > 0 && memchr(line.at, '\r', line.left))
			return fail(failure, -EINVAL, "line %zu: it ends with CR alone. End lines with LF or CRLF",
				    number);
		if (line.left == 0 || cursor_accept(&line, "#"))
			continue;
		if (headers_parse_line(headers, line, &cause) < 0)
			return fail(failure, -EINVAL, "line %zu: %s", number, cause.message);
		has_header = true;
	}
	return has_header ? 0 : fail(failure, -EINVAL, "it has no header. Write \"Name: value\" on each line");
}

static int parse_member(header_vec *headers, struct cursor member, struct failure *failure)
{
	_cleanup_vec_ byte_vec value = { 0 };
	struct cursor name;
	if (cursor_until(&member, '=', &name) < 0)
		return fail(failure, -EINVAL, "it has no \"=\". Write name=value, with %%2C for a comma in a value");
	if (url_percent_decode(member, &value) < 0)
		return fail(failure, -EINVAL, "a %% is not followed by two hex digits. Write %%25 for a percent sign");
	return headers_set(headers, name, cursor_of(value.items, value.count), failure);
}

int headers_parse_list(header_vec *headers, struct cursor list, struct failure *failure)
{
	struct cursor member;
	for (size_t number = 1; cursor_field(&list, ',', &member); number++) {
		struct failure cause;
		cursor_trim(&member);
		if (member.left > 0 && parse_member(headers, member, &cause) < 0)
			return fail(failure, -EINVAL, "entry %zu: %s", number, cause.message);
	}
	return 0;
}

static void mask_word(struct cursor original, const char *word, uint8_t *masked)
{
	size_t length = strlen(word);
	if (length < MIN_SECRET_BYTES)
		return;
	struct cursor rest = original;
	for (const uint8_t *found; (found = memmem(rest.at, rest.left, word, length));) {
		memset(masked + (found - original.at), '*', length);
		cursor_skip(&rest, (size_t)(found - rest.at) + length);
	}
}

void headers_mask(const header_vec *headers, byte_vec *reply)
{
	if (reply->count == 0)
		return;
	/* Words are looked for in a copy, since masking a short one would hide a longer one that contains it. */
	_cleanup_free_ uint8_t *original = xcopy(reply->items, reply->count);
	vec_foreach(header, headers) {
		_cleanup_free_ char *words = xstrdup(header->value);
		for (char *rest = words, *word; (word = strsep(&rest, " \t\",;:="));)
			mask_word(cursor_of(original, reply->count), word, reply->items);
	}
}

void headers_clear(header_vec *headers)
{
	vec_foreach(header, headers) {
		free(header->name);
		free(header->value);
	}
	vec_free(headers);
}
