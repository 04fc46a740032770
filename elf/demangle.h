/* Turns a symbol into the name that its programmer knows. C++ (Itanium ABI) and Rust are demangled, mostly by
 * libiberty, and what the toolchain has added to a name is dropped. */
#pragma once

#include <stdbool.h>

/* The prefix of the hidden aliases through which glibc calls its own functions. */
#define GLIBC_ALIAS_PREFIX "__GI_"

/* The readable form of a C++ or Rust symbol, or a copy of any other; without its symbol version, GLIBC_ALIAS_PREFIX or
 * clone suffixes. A name that is too deep or too long to demangle stays mangled. The caller frees the result. */
char *demangle(const char *symbol);

/* Whether a symbol names a clone: a part or a specialised copy of a function, such as "step.part.0". */
bool demangle_is_clone(const char *symbol);
