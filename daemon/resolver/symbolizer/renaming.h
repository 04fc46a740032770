/* Gives the code of a finished profile the names, lines and inlining of a symbol file that the resolver did not have.
 * The tables are read back into a catalog, and written again. Code of other build ids is copied as it is.
 *
 * Nameless code is cut to the symbols that its locations lie in. Its bytes stay the profile's, since a debug file has
 * none, so a function that crosses the end of a window stays in two parts. */
#pragma once

#include "elf/debug_info.h"

/* `tables` and `out` are the request and the answer of SYMBOLIZER_NAME. `info` is the file's DWARF, or NULL. Appends
 * nothing if the tables are not such as a resolver writes. */
void renaming_run(struct cursor tables, const struct elf_file *file, struct debug_info *info, byte_vec *out);
