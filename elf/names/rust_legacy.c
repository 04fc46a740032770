#include "elf/names/rust_legacy.h"

#include "common/cursor.h"

#define HASH_DIGITS 16
#define MAX_CODE_POINT 0x10ffff

static void append_utf8(byte_vec *text, uint32_t point)
{
	static const uint8_t first_bytes[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	vec_add(text, (uint8_t)(first_bytes[more] | point >> 6 * more));
	while (more-- > 0)
		vec_add(text, (uint8_t)(0x80 | (point >> 6 * more & 0x3f)));
}

/* Consumes one escape and appends what it stands for. Returns false if `part` does not start with one. */
static bool take_escape(struct cursor *part, byte_vec *text)
{
	static const char *const escapes[][2] = { { "..", "::" },  { "$SP$", "@" }, { "$BP$", "*" },
						  { "$RF$", "&" }, { "$LT$", "<" }, { "$GT$", ">" },
						  { "$LP$", "(" }, { "$RP$", ")" }, { "$C$", "," } };
	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		if (cursor_accept(part, escapes[i][0])) {
			vec_append(text, escapes[i][1], strlen(escapes[i][1]));
			return true;
		}
	}
	struct cursor rest = *part;
	uint64_t point;
	if (!cursor_accept(&rest, "$u") || cursor_hex(&rest, &point) < 0 || !cursor_accept(&rest, "$"))
		return false;
	if (point < ' ' || point > MAX_CODE_POINT)
		return false;
	append_utf8(text, (uint32_t)point);
	*part = rest;
	return true;
}

static void append_part(struct cursor part, byte_vec *text)
{
	/* A part may not start with an escape, so rustc puts an underscore first. */
	struct cursor ahead = part;
	if (cursor_accept(&ahead, "_$"))
		cursor_skip(&part, 1);
	for (uint8_t byte; part.left > 0;)
		if (!take_escape(&part, text) && cursor_read(&part, &byte) == 0)
			vec_add(text, byte);
}

static bool is_hash(struct cursor part)
{
	uint64_t hash;
	if (!cursor_accept(&part, "h") || part.left != HASH_DIGITS)
		return false;
	return cursor_hex(&part, &hash) == 0 && part.left == 0;
}

char *rust_legacy_demangle(const char *symbol)
{
	struct cursor input = cursor_of_text(symbol), part;
	if (!cursor_accept(&input, "_ZN") || !strstr(symbol, "17h"))
		return NULL;
	_cleanup_vec_ byte_vec text = { 0 };
	for (uint64_t length; cursor_decimal(&input, &length) == 0 && cursor_take(&input, length, &part) == 0;) {
		if (text.count > 0 && is_hash(part) && cursor_accept(&input, "E")) {
			bool is_whole = input.left == 0 || cursor_accept(&input, ".");
			return is_whole ? cursor_dup(cursor_of(text.items, text.count)) : NULL;
		}
		if (text.count > 0)
			vec_append(&text, "::", 2);
		append_part(part, &text);
	}
	return NULL;
}
