#include "client/analysis/source/url.h"

#include <ctype.h>

#define FILE_SCHEME "file://"

int url_percent_decode(struct cursor text, byte_vec *ret)
{
	vec_reserve(ret, text.left + 1); /* so that an empty value has an address too */
	for (uint8_t c; cursor_read(&text, &c) == 0; vec_add(ret, c)) {
		char digits[3] = "";
		if (c != '%')
			continue;
		if (cursor_copy(&text, digits, 2) < 0 || !isxdigit((uint8_t)digits[0]) || !isxdigit((uint8_t)digits[1]))
			return -EINVAL;
		c = (uint8_t)strtoul(digits, NULL, 16);
	}
	return 0;
}

/* Most compilers write a path where a URL is due, so a percent sign may also stand for itself. */
static char *decoded_path(const char *url)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	struct cursor path = cursor_of(url, strcspn(url, "?"));
	return cursor_dup(url_percent_decode(path, &bytes) < 0 ? path : cursor_of(bytes.items, bytes.count));
}

char *url_file_path(const char *name)
{
	return starts_with(name, FILE_SCHEME) ? decoded_path(name + strlen(FILE_SCHEME)) : xstrdup(name);
}

char *url_remove_dots(const char *path)
{
	_cleanup_vec_ byte_vec plain = { 0 };
	struct cursor input = cursor_of_text(path), name;
	while (cursor_field(&input, '/', &name)) {
		if (name.left > 2 || memcmp(name.at, "..", name.left) != 0) {
			vec_add(&plain, '/');
			vec_append(&plain, name.at, name.left);
		} else if (name.left == 2) {
			while (plain.count > 0 && plain.items[--plain.count] != '/')
				continue;
		}
	}
	vec_add(&plain, '\0');
	return xstrdup((char *)plain.items);
}

char *url_resolve(const char *base, const char *reference)
{
	const char *scheme_end = reference + strcspn(reference, ":/");
	bool has_scheme = starts_with(scheme_end, "://");
	_cleanup_free_ char *path = decoded_path(has_scheme ? strchrnul(scheme_end + strlen("://"), '/') : reference);
	int directory_length = path[0] == '/' || has_scheme ? 0 : (int)(base_name(base) - base);
	_cleanup_free_ char *joined = xasprintf("%.*s%s", directory_length, base, path),
			    *plain = url_remove_dots(joined);
	bool is_relative = has_scheme && !starts_with(reference, FILE_SCHEME) && plain[0];
	return xstrdup(plain + is_relative);
}
