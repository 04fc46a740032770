#include "elf/debug_info.h"

#include <dwarf.h>

#include "common/bounds.h"
#include "common/map.h"
#include "elf/lines/die.h"
#include "elf/lines/split_dwarf.h"

#define MAX_RANGES_PER_ENTRY (1 << 20)

struct dwarf_file {
	struct dwarf_sections sections;
	struct dwarf_view view;
	struct dwarf_fault fault;
};

struct debug_info {
	struct dwarf_file main, supplement;
	struct elf_file *supplement_file;
	struct split_program split;
	/* The first .dwo file that failed stands for all, so that a report has one warning for them and not many small
	 * ones. */
	struct dwarf_fault first_missing, first_mismatch;
	size_t max_bytes, room_bytes; /* for decompression */
	die_range_vec
		unit_ranges; /* an index by address, built only if .debug_aranges fails; clang omits that section */
	bool has_unit_ranges, has_unreadable_units;
	bool has_sought_loc, has_sought_loclists;
	struct map units; /* a struct debug_unit for the offset of each that was looked up */
};

static void open_dwarf(struct debug_info *info, const struct elf_file *file, struct dwarf_file *opened)
{
	int r = dwarf_sections_load(file, false, &info->room_bytes, &opened->sections);
	if (r == 0)
		r = dwarf_view_open(file, opened->sections.bytes, &opened->view);
	if (r < 0)
		opened->fault.kind = r == -EFBIG ? DWARF_TOO_LARGE : DWARF_DAMAGED;
}

static void close_dwarf(struct dwarf_file *file)
{
	dwarf_view_close(&file->view);
	dwarf_sections_clear(&file->sections);
}

struct debug_info *debug_info_open(const struct elf_file *file, const struct debug_search *search, size_t max_bytes)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));
	info->max_bytes = info->room_bytes = max_bytes;
	info->split = (struct split_program){ file, &info->main.sections, &info->room_bytes };
	open_dwarf(info, file, &info->main);
	if (!info->main.view.dwarf)
		return info;
	info->supplement_file = debug_file_find_supplement(file, search, &info->supplement.fault);
	if (info->supplement_file)
		open_dwarf(info, info->supplement_file, &info->supplement);
	dwarf_setalt(info->main.view.dwarf, info->supplement.view.dwarf);
	return info;
}

static void free_unit(struct debug_unit *unit)
{
	if (!unit)
		return;
	line_table_clear(&unit->lines);
	split_unit_free(unit->split);
	vec_free(&unit->functions);
	free(unit);
}

static bool keep_if_split(struct debug_unit *unit)
{
	if (unit->split)
		return true;
	free_unit(unit);
	return false;
}

void debug_info_forget_units(struct debug_info *info)
{
	if (info)
		map_retain(&info->units, keep_if_split(map_slot_pointer(it)));
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->units.capacity; i++)
		free_unit((struct debug_unit *)info->units.slots[i].value);
	map_clear(&info->units);
	vec_free(&info->unit_ranges);
	split_program_clear(&info->split);
	close_dwarf(&info->main);
	close_dwarf(&info->supplement);
	elf_file_free(info->supplement_file);
	free(info);
}

size_t debug_info_unpacked_bytes(const struct debug_info *info)
{
	return info ? info->max_bytes - info->room_bytes : 0;
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
	return info->main.view.dwarf;
}

struct dwarf_fault debug_info_supplement_fault(const struct debug_info *info)
{
	return info->supplement.fault;
}

struct cursor debug_info_location_lists(struct debug_info *info, const struct debug_unit *unit, unsigned version)
{
	if (unit->split)
		return split_unit_location_lists(unit->split);
	enum dwarf_section section = version >= 5 ? DEBUG_LOCLISTS : DEBUG_LOC;
	bool *has_sought = version >= 5 ? &info->has_sought_loclists : &info->has_sought_loc;
	if (!*has_sought)
		dwarf_sections_load_locations(info->split.file, section, &info->room_bytes, &info->main.sections);
	*has_sought = true;
	return info->main.sections.bytes[section];
}

struct cursor debug_info_addresses(const struct debug_info *info, struct debug_unit *unit)
{
	struct cursor addresses = info->main.sections.bytes[DEBUG_ADDR];
	uint64_t base =
		die_number(&unit->skeleton, DW_AT_addr_base, die_number(&unit->skeleton, DW_AT_GNU_addr_base, 0));
	return cursor_skip(&addresses, base) == 0 ? addresses : cursor_of(NULL, 0);
}

static int add_ranges(const struct split_unit *split, Dwarf_Die *die, die_range_vec *ranges)
{
	Dwarf_Addr base = 0, start, end;
	ptrdiff_t next = 0;
	for (int i = 0; i < MAX_RANGES_PER_ENTRY; i++) {
		next = split ? split_unit_ranges(split, die, next, &base, &start, &end)
			     : dwarf_ranges(die, next, &base, &start, &end);
		if (next <= 0)
			break;
		/* Linkers give the address 0 to the DIEs of code that they discarded. */
		if (start > 0 && start < end)
			vec_add(ranges, { start, end, dwarf_dieoffset(die) });
	}
	return next == 0 ? 0 : -EBADMSG;
}

int debug_info_ranges(const struct debug_unit *unit, Dwarf_Die *die, die_range_vec *ranges)
{
	return add_ranges(unit->split, die, ranges);
}

static int find_unit(struct debug_info *info, uint64_t vaddr, Dwarf_Die *ret)
{
	Dwarf *dwarf = info->main.view.dwarf;
	if (dwarf_addrdie(dwarf, vaddr, ret) && dwarf_haspc(ret, vaddr) > 0)
		return 0;
	if (!info->has_unit_ranges) {
		Dwarf_Die unit;
		Dwarf_CU *at = NULL;
		int r;
		while ((r = dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL)) == 0)
			add_ranges(NULL, &unit, &info->unit_ranges);
		vec_sort(&info->unit_ranges, compare_u64);
		info->has_unit_ranges = true;
		info->has_unreadable_units = r < 0;
	}
	size_t below = vec_partition_point(&info->unit_ranges, it->start <= vaddr);
	const struct die_range *range = below ? &info->unit_ranges.items[below - 1] : NULL;
	if (!range || vaddr >= range->end)
		return info->has_unreadable_units ? -EBADMSG : -ENOENT;
	return dwarf_offdie(dwarf, range->die, ret) ? 0 : -EBADMSG;
}

void debug_info_walk(Dwarf_Die *root, bool (*visit)(void *context, Dwarf_Die *die, size_t depth), void *context)
{
	Dwarf_Die path[MAX_INLINE_DEPTH]; /* the current DIE and its ancestors */
	size_t depth = 0;
	if (dwarf_child(root, &path[0]) != 0)
		return;
	for (;;) {
		bool wants_children = visit(context, &path[depth], depth);
		bool may_descend = wants_children && depth + 2 < ARRAY_SIZE(path);
		if (may_descend && dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (dwarf_siblingof(&path[depth], &path[depth]) != 0) {
			if (depth == 0)
				return;
			depth--;
		}
	}
}

bool debug_info_may_hold_functions(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_lexical_block:
		return true;
	default:
		return false;
	}
}

static bool collect_function(void *context, Dwarf_Die *die, size_t depth)
{
	struct debug_unit *unit = context;
	if (dwarf_tag(die) == DW_TAG_subprogram)
		debug_info_ranges(unit, die, &unit->functions);
	return debug_info_may_hold_functions(die);
}

/* Replaces a skeleton by its other half. Without that half, a line could not be told from one of an inlined function,
 * unless the compiler left a copy of the inlined calls in the skeleton, as rustc and -fsplit-dwarf-inlining do. */
static struct dwarf_fault follow_skeleton(struct debug_info *info, struct debug_unit *unit,
					  const struct debug_search *search)
{
	unit->split = split_unit_open(&info->split, &unit->root, search);
	struct dwarf_fault fault = split_unit_root(unit->split, &unit->root);
	Dwarf_Die child;
	if (fault.kind == DWARF_OK)
		return fault;
	if (dwarf_child(&unit->root, &child) == 0) {
		split_unit_free(take_ptr(unit->split));
		return (struct dwarf_fault){ DWARF_OK };
	}
	struct dwarf_fault *first = fault.kind == DWARF_SPLIT_MISSING ? &info->first_missing : &info->first_mismatch;
	if (first->kind == DWARF_OK)
		*first = fault;
	return first->kind == fault.kind ? *first : fault;
}

static struct dwarf_fault read_unit(struct debug_info *info, struct debug_unit *unit, const struct debug_search *search)
{
	if (!dwarf_hasattr(&unit->root, DW_AT_stmt_list))
		return (struct dwarf_fault){ DWARF_NOT_COVERED };
	uint64_t offset = die_number(&unit->root, DW_AT_stmt_list, UINT64_MAX);
	if (line_table_read(info->main.sections.bytes, offset, die_string(&unit->root, DW_AT_comp_dir), &unit->lines) <
	    0)
		return (struct dwarf_fault){ DWARF_DAMAGED };
	if (split_dwarf_is_skeleton(&unit->root)) {
		struct dwarf_fault fault = follow_skeleton(info, unit, search);
		if (fault.kind != DWARF_OK)
			return fault;
	}
	debug_info_walk(&unit->root, collect_function, unit);
	vec_sort(&unit->functions, compare_u64);
	return (struct dwarf_fault){ DWARF_OK };
}

struct dwarf_fault debug_info_unit(struct debug_info *info, uint64_t vaddr, const struct debug_search *search,
				   struct debug_unit **ret)
{
	if (info->main.fault.kind != DWARF_OK)
		return info->main.fault;
	Dwarf_Die root;
	int r = find_unit(info, vaddr, &root);
	if (r < 0)
		return (struct dwarf_fault){ r == -ENOENT ? DWARF_NOT_COVERED : DWARF_DAMAGED };
	struct debug_unit *unit = map_get_pointer(&info->units, dwarf_dieoffset(&root), 0);
	if (!unit) {
		unit = xcalloc(1, sizeof(*unit));
		unit->root = unit->skeleton = root;
		unit->fault = read_unit(info, unit, search);
		map_put_pointer(&info->units, dwarf_dieoffset(&root), 0, unit);
	}
	if (unit->fault.kind == DWARF_OK)
		*ret = unit;
	return unit->fault;
}
