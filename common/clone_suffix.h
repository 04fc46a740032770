/* What compilers append to the symbol of a clone: a part or a specialised copy of a function, as in "step.part.0". */
#pragma once

#include <stddef.h>

/* The length of the clone suffix at the start of `text`, or 0. gcc's ".lto_priv.N" is none: it tells apart two
 * functions of one name. */
size_t clone_suffix_length(const char *text);

/* The length of a symbol without the clone suffixes at its end. */
size_t clone_suffix_start(const char *symbol);
