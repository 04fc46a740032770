#include "elf/debug_info.h"

#include <dwarf.h>

#include "common/bounds.h"
#include "common/map.h"
#include "elf/decompress.h"

#define MAX_RANGES_PER_ENTRY (1 << 20)

struct dwarf_file {
	struct elf_file *decompressed;
	Dwarf *dwarf;
};

struct debug_info {
	struct dwarf_file main, supplement;
	struct elf_file *supplement_file;
	die_range_vec units; /* an index by address, built only if .debug_aranges fails; clang omits that section */
	bool has_units;
	struct map functions; /* a die_range_vec for each unit's offset */
};

static struct dwarf_file open_dwarf(const struct elf_file *file, size_t max_bytes)
{
	GElf_Shdr header;
	struct dwarf_file opened = { decompress_dwarf(file, max_bytes), NULL };
	/* libdw must not get a file that decompress_dwarf() refused, because it would inflate it without a limit. */
	bool is_too_large = !opened.decompressed && elf_file_section(file, ".debug_info", &header) &&
			    header.sh_flags & SHF_COMPRESSED;
	if (!is_too_large)
		opened.dwarf =
			dwarf_begin_elf((opened.decompressed ? opened.decompressed : file)->elf, DWARF_C_READ, NULL);
	return opened;
}

struct debug_info *debug_info_open(const struct elf_file *file, const struct debug_search *search, size_t max_bytes)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));
	info->main = open_dwarf(file, max_bytes);
	if (!info->main.dwarf) {
		debug_info_free(info);
		return NULL;
	}
	info->supplement_file = debug_file_find_supplement(info->main.dwarf, search);
	if (info->supplement_file)
		info->supplement = open_dwarf(info->supplement_file, max_bytes);
	/* To libdw, -1 means that the supplementary file was searched for and is missing. With NULL it would search by
	 * itself, and open a path from an untrusted file without going through `search`. */
	dwarf_setalt(info->main.dwarf, info->supplement.dwarf ? info->supplement.dwarf : (Dwarf *)-1);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->functions.capacity; i++) {
		_cleanup_free_ die_range_vec *functions = (die_range_vec *)info->functions.slots[i].value;
		if (functions)
			vec_free(functions);
	}
	map_clear(&info->functions);
	vec_free(&info->units);
	dwarf_end(info->main.dwarf);
	dwarf_end(info->supplement.dwarf);
	elf_file_free(info->main.decompressed);
	elf_file_free(info->supplement.decompressed);
	elf_file_free(info->supplement_file);
	free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
	return info->main.dwarf;
}

void debug_info_ranges(Dwarf_Die *die, die_range_vec *ranges)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	/* A range that starts at 0 is skipped: linkers give that address to the DIEs of code that they discarded. */
	for (int i = 0; i < MAX_RANGES_PER_ENTRY && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0; i++)
		if (start > 0 && start < end)
			vec_add(ranges, { start, end, dwarf_dieoffset(die) });
}

int debug_info_unit(struct debug_info *info, uint64_t vaddr, Dwarf_Die *ret)
{
	Dwarf *dwarf = info->main.dwarf;
	if (dwarf_addrdie(dwarf, vaddr, ret) && dwarf_haspc(ret, vaddr) > 0)
		return 0;
	if (!info->has_units) {
		Dwarf_Die unit;
		for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
			debug_info_ranges(&unit, &info->units);
		vec_sort(&info->units, compare_u64);
		info->has_units = true;
	}
	size_t below = vec_partition_point(&info->units, it->start <= vaddr);
	const struct die_range *range = below ? &info->units.items[below - 1] : NULL;
	if (!range || vaddr >= range->end)
		return -ENOENT;
	return dwarf_offdie(dwarf, range->die, ret) ? 0 : -ENOENT;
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

/* Collects the ranges of functions, and descends into each kind of DIE in which a function can be defined. */
static bool collect_function(void *context, Dwarf_Die *die, size_t depth)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		debug_info_ranges(die, context);
		return true;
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

const die_range_vec *debug_info_functions(struct debug_info *info, Dwarf_Die *unit)
{
	die_range_vec *functions = map_get_pointer(&info->functions, dwarf_dieoffset(unit), 0);
	if (!functions) {
		functions = xcalloc(1, sizeof(*functions));
		debug_info_walk(unit, collect_function, functions);
		vec_sort(functions, compare_u64);
		map_put_pointer(&info->functions, dwarf_dieoffset(unit), 0, functions);
	}
	return functions;
}
