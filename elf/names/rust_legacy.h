/* Demangles Rust's legacy symbols, which rustc still emits by default. Each is a nested C++ name, "_ZN...E", whose last
 * part is a hash, and whose punctuation is escaped: "$LT$" for "<", "$u7b$" for any code point, and ".." for "::".
 * libiberty leaves the escapes of a name alone from the first code point that is not ASCII. */
#pragma once

/* The readable name, without the hash and any suffix, for the caller to free; or NULL for another kind of symbol. */
char *rust_legacy_demangle(const char *symbol);
