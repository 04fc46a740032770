/* Reads a DW_AT_location: one expression that holds throughout the variable's scope, or a list of expressions for
 * ranges of addresses (DWARF 5, section 2.6.2; .debug_loc before it; and the GNU form for split DWARF 4).
 *
 * libdw is not used for lists. It needs their section when the file is opened, long before it is known to be of use; it
 * keeps every expression that it has decoded; and it does not know the base address of a split unit. */
#pragma once

#include "elf/debug_info.h"
#include "elf/lines/dwarf_reader.h"

/* What all the lists of a unit share. */
struct location_unit {
	struct debug_info *info;
	struct debug_unit *unit;
	struct cursor addresses;
	uint64_t base_address, lists_base;
	Dwarf_Half version;
	uint8_t address_bytes, offset_bytes;
};

struct location_list {
	const struct location_unit *unit;
	struct reader reader;
	uint64_t base_address;
};

struct location_entry {
	uint64_t start, end; /* equal in an entry that describes no location */
	struct cursor expression;
};

bool location_unit_init(struct debug_info *info, struct debug_unit *unit, struct location_unit *ret);

/* Returns false if the attribute is not a single expression. */
bool location_single(Dwarf_Attribute *attribute, struct cursor *ret);

/* Returns false if the attribute is not a list. */
bool location_list_open(const struct location_unit *unit, const Dwarf_Attribute *attribute, struct location_list *ret);

/* Returns false at the end of the list, or where it is damaged. */
bool location_list_next(struct location_list *list, struct location_entry *ret);
