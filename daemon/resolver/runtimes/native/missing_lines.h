/* Words the "no-lines" caveat: why native code has no source lines, and what would give it some. */
#pragma once

#include "daemon/resolver/process/image.h"
#include "daemon/resolver/profile/catalog.h"
#include "elf/dwarf_fault.h"

/* False for the vDSO and for PLT stubs, which no debug file or compiler flag of the user's would give lines. */
bool missing_lines_has_source(const struct catalog *catalog, const struct image *image, const struct code *code);

/* These return a caveat: for a file that has no DWARF at all, and for a fault in the DWARF that it has (0 for none). */
uint32_t missing_lines_explain_no_dwarf(struct catalog *catalog, const struct image *image);
uint32_t missing_lines_explain_fault(struct catalog *catalog, const struct image *image, struct dwarf_fault fault);
