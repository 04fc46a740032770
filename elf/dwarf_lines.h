#pragma once

#include "daemon/resolver/profile/catalog.h"
#include "elf/debug_info.h"

/* Fills in the lines and inlined frames of a piece of code from an ELF file. */
void dwarf_lines_add(struct catalog *catalog, struct debug_info *info, struct code *code);
