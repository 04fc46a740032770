/* The little of URLs that the client reads itself. JavaScript names its modules and their sources by them. */
#pragma once

#include "common/cursor.h"

/* Appends text with each %XX as its byte. Returns -EINVAL if a percent sign lacks its two digits. */
int url_percent_decode(struct cursor text, byte_vec *ret);

/* The path of a file: URL, without its query. Any other name comes back as it is. The caller frees the result. */
char *url_file_path(const char *name);

/* A path without empty names, "." or "..", and with a slash before each name. A ".." with nothing to undo is dropped.
 * The caller frees the result. */
char *url_remove_dots(const char *path);

/* The path that a reference in the file `base` leads to, without "." or "..". One of a bundler's own, such as
 * "webpack://app/./src/a.ts", gives a relative path. The caller frees the result. */
char *url_resolve(const char *base, const char *reference);
