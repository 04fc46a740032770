/* Rewrites one demangled C++, Rust, Go or Java name with less detail. It knows only how such names nest and what
 * their brackets mean, and leaves alone a name whose brackets do not pair up. Of a script's function, only the
 * directories of its file can go. */
#pragma once

#include <limits.h>

#include "common/base.h"

/* What to keep. Hashes, ABI tags, inline namespaces and default template arguments always go. */
struct name_detail {
	unsigned argument_depth; /* levels of template or generic arguments */
	bool has_parameters;
	bool has_paths;      /* return types, Rust's traits, Java's and Go's packages, and the scopes of arguments */
	bool has_qualifiers; /* what follows the parameters, such as const */
	bool has_traits;     /* Rust's <Type as Trait>, even without paths */
};

#define NAME_BARE ((struct name_detail){ 0 })
#define NAME_TIDIED ((struct name_detail){ UINT_MAX, true, true })

/* The caller frees the result. */
char *name_rewrite(const char *name, struct name_detail detail);

/* The length of a hash at the start of text: rustc's of a symbol or of a crate, or the address in a Java lambda. */
size_t name_hash_length(const char *text);

/* Whether a byte can be part of an identifier. */
static inline bool name_is_word_byte(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
	       (c & 0x80);
}
