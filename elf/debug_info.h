/* Opens an ELF file's DWARF with libdw, and finds compilation units and functions by address. DWARF describes a program
 * as a tree of debugging information entries (DIEs). A unit's tree is read only when an address in it is looked up,
 * since most units of a large program are never sampled.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/debug_file.h"
#include "elf/lines/line_table.h"

/* One range of the addresses that a DIE covers. `start` comes first, so that compare_u64() sorts by it. */
struct die_range {
	uint64_t start, end;
	Dwarf_Off die;
};

typedef VEC(struct die_range) die_range_vec;

struct debug_unit {
	struct dwarf_fault fault; /* if it is set, the rest must not be used */
	struct line_table lines;
	Dwarf_Die skeleton;       /* the root in the program itself, which is `root` unless the unit is split */
	Dwarf_Die root;           /* of the tree that has the functions */
	struct split_unit *split; /* NULL unless that tree is in a .dwo or .dwp file */
	die_range_vec functions;  /* in the order of their addresses */
};

struct debug_info;

/* `file` must outlive the result. `search` finds its supplementary file. max_bytes limits all that is ever decompressed
 * for it. DWARF that cannot be read is no error here: debug_info_unit() gives the reason. */
struct debug_info *debug_info_open(const struct elf_file *file, const struct debug_search *search, size_t max_bytes);
void debug_info_free(struct debug_info *info);

/* Frees the line tables and the lists of functions that have been read, which are read again when they are needed. A
 * split unit stays, since what it has decompressed counts against max_bytes for good. `info` may be NULL. */
void debug_info_forget_units(struct debug_info *info);

/* The memory that decompressed sections take. `info` may be NULL. */
size_t debug_info_unpacked_bytes(const struct debug_info *info);

/* NULL if the DWARF cannot be read. */
Dwarf *debug_info_dwarf(const struct debug_info *info);

/* Why the supplementary file cannot be read, if there should be one. */
struct dwarf_fault debug_info_supplement_fault(const struct debug_info *info);

/* Finds the compilation unit that covers an address, or says why not. `search` finds split DWARF, and may be NULL. */
struct dwarf_fault debug_info_unit(struct debug_info *info, uint64_t vaddr, const struct debug_search *search,
				   struct debug_unit **ret);

/* The section that holds the location lists of a unit of some DWARF version. It is decompressed at the first call. */
struct cursor debug_info_location_lists(struct debug_info *info, const struct debug_unit *unit, unsigned version);

/* The unit's part of .debug_addr, from its first address on. */
struct cursor debug_info_addresses(const struct debug_info *info, struct debug_unit *unit);

/* Whether a function can be defined among the children of a DIE. */
bool debug_info_may_hold_functions(Dwarf_Die *die);

/* Visits the DIEs below `root`, depth first; its children have depth 0. The children of a DIE are visited only if
 * `visit` returns true for it, and only down to MAX_INLINE_DEPTH. */
void debug_info_walk(Dwarf_Die *root, bool (*visit)(void *context, Dwarf_Die *die, size_t depth), void *context);

/* Appends the address ranges that a DIE of the unit covers. Returns -EBADMSG if they cannot be read. */
int debug_info_ranges(const struct debug_unit *unit, Dwarf_Die *die, die_range_vec *ranges);
