/* Finds a file's exported symbols as the dynamic linker does, through PT_DYNAMIC. That serves a file whose section
 * headers have been removed. */
#pragma once

#include "elf/elf_file.h"

/* Gives the symbol table and its strings, which live as long as the file. Returns 0 or -ENOENT. */
int dynamic_symbols_find(const struct elf_file *file, Elf_Data **ret_entries, Elf_Data **ret_names);
