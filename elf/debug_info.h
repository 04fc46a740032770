/* Opens an ELF file's DWARF with libdw, and finds compilation units and functions by address. DWARF describes a program
 * as a tree of debugging information entries (DIEs). A unit's tree is read only when an address in it is looked up,
 * since most units of a large program are never sampled.
 *
 * Compressed sections and dwz's supplementary files are supported; split DWARF and .debug_sup are not. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/debug_file.h"

/* One range of the addresses that a DIE covers. `start` comes first, so that compare_u64() sorts by it. */
struct die_range {
	uint64_t start, end;
	Dwarf_Off die;
};

typedef VEC(struct die_range) die_range_vec;

struct debug_info;

/* `file` must outlive the result. `search` finds its supplementary file. Returns NULL if it has no readable DWARF, or
 * if decompressing that would take more than max_bytes. */
struct debug_info *debug_info_open(const struct elf_file *file, const struct debug_search *search, size_t max_bytes);
void debug_info_free(struct debug_info *info);

Dwarf *debug_info_dwarf(const struct debug_info *info);

/* Finds the compilation unit that covers an address. Returns 0 or -ENOENT. */
int debug_info_unit(struct debug_info *info, uint64_t vaddr, Dwarf_Die *ret);

/* The functions of a unit, in the order of their addresses. */
const die_range_vec *debug_info_functions(struct debug_info *info, Dwarf_Die *unit);

/* Visits the DIEs below `root`, depth first; its children have depth 0. The children of a DIE are visited only if
 * `visit` returns true for it, and only down to MAX_INLINE_DEPTH. */
void debug_info_walk(Dwarf_Die *root, bool (*visit)(void *context, Dwarf_Die *die, size_t depth), void *context);

/* Appends the address ranges that a DIE covers. */
void debug_info_ranges(Dwarf_Die *die, die_range_vec *ranges);
