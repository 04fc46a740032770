/* Reads the index of a DWARF package (.dwp), which is many .dwo files joined section by section. The index is a hash
 * table from a unit's DWO id to its part of each section. Its version 5 is in section 7.3.5 of DWARF 5, and version 2
 * is the GNU extension to DWARF 4. */
#pragma once

#include "elf/lines/dwarf_sections.h"

/* Narrows a package's sections to the parts of one unit. Returns -ENOENT if it has no such unit, or -EBADMSG; the
 * sections are then of no use. */
int dwarf_package_select(struct cursor sections[DEBUG_SECTION_COUNT], uint64_t dwo_id);
