/* An ELF file's DWARF, and the functions in it. Units are read only when an address in them is asked about. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

struct die_range {
	uint64_t start, end;
	Dwarf_Off die;
};

typedef VEC(struct die_range) die_range_vec;

struct debug_info;

/* `file` must outlive the result. Returns NULL if it has no DWARF that can be read within max_bytes. */
struct debug_info *debug_info_open(const struct elf_file *file, const char *path, int root_fd, size_t max_bytes);
void debug_info_free(struct debug_info *info);

Dwarf *debug_info_dwarf(const struct debug_info *info);
int debug_info_unit(struct debug_info *info, uint64_t vaddr, Dwarf_Die *ret);

/* The functions of a unit, in the order of their addresses. */
const die_range_vec *debug_info_functions(struct debug_info *info, Dwarf_Die *unit);

/* Calls `visit` on everything below an entry, in order, with the depth from 0, and descends where it returns true. */
void debug_info_walk(Dwarf_Die *root, bool (*visit)(void *context, Dwarf_Die *die, size_t depth), void *context);

/* Adds the ranges of addresses of an entry. */
void debug_info_ranges(Dwarf_Die *die, die_range_vec *ranges);
