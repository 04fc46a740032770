/* Split DWARF, as -gsplit-dwarf makes it (DWARF 5, appendix F, and the GNU extension to DWARF 4). The program keeps
 * only a "skeleton" of each unit, with its line table and its addresses. The unit's functions are in a .dwo file, or in
 * the program's package of them, FILE.dwp. A 64-bit DWO id ties the two halves together. */
#pragma once

#include "elf/debug_file.h"
#include "elf/dwarf_fault.h"
#include "elf/lines/dwarf_sections.h"

struct split_file {
	char *path;
	struct elf_file *file;
	struct dwarf_sections sections; /* empty if the file is damaged or too large */
	bool is_too_large;
};

/* What the split units of one program share. */
struct split_program {
	const struct elf_file *file;
	const struct dwarf_sections *sections;
	size_t *room_bytes; /* for decompression */
	bool has_sought_packages;
	VEC(struct split_file) packages;
};

struct split_unit;

bool split_dwarf_is_skeleton(Dwarf_Die *unit);
void split_program_clear(struct split_program *program);

/* Looks for the other half of a skeleton; with a NULL `search`, nowhere. The program must outlive the result. */
struct split_unit *split_unit_open(struct split_program *program, Dwarf_Die *skeleton,
				   const struct debug_search *search);
void split_unit_free(struct split_unit *unit);

/* Gives the unit's root DIE, or else the reason why there is none. */
struct dwarf_fault split_unit_root(const struct split_unit *unit, Dwarf_Die *ret);

/* The unit's part of .debug_loclists.dwo, or before DWARF 5 of .debug_loc.dwo. */
struct cursor split_unit_location_lists(const struct split_unit *unit);

/* dwarf_ranges(), for a DIE of the unit. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base,
			    Dwarf_Addr *ret_start, Dwarf_Addr *ret_end);
