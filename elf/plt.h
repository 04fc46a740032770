#pragma once

#include "elf/symbols.h"

/* Adds a symbol for each slot of the global offset table that holds an import, and for each stub that jumps through
 * one. The table must be sorted, and is so again afterwards. */
void plt_add_symbols(struct symbols *symbols, const struct elf_file *file);
