/* Reads the attributes of a debugging information entry (DIE), through libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "common/base.h"

/* These read the DIE's own attribute, and give NULL or `fallback` if it has none that can be read. */
const char *die_string(Dwarf_Die *die, unsigned name);
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t fallback);

/* Finds the DIE that an attribute refers to. */
bool die_follow(Dwarf_Attribute *reference, Dwarf_Die *ret);

/* Finds an attribute of a DIE, or of the DIEs that it is an instance or the definition of. NULL if there is
 * none. dwarf_attr_integrate() is not used: it may open a .dwo file by itself, and it looks for the targets of DWARF
 * 5's references to a supplementary file in the wrong file. */
Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned name, Dwarf_Attribute *ret);

/* A function's linkage name, or else its bare name, or NULL. */
const char *die_function_name(Dwarf_Die *die);
