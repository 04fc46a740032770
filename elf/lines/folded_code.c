#include "elf/lines/folded_code.h"

#include <dwarf.h>

#include "elf/demangle.h"
#include "elf/lines/die.h"

struct search {
	struct debug_unit *unit;
	uint64_t vaddr;
	const char *name;
	struct folded_choice choice;
};

/* The first of a sequence's rows at an address, which for the start of a function is in that function itself. */
static const struct line_row *opening_row(const struct line_table *table, const struct line_sequence *sequence,
					  uint64_t vaddr)
{
	const struct line_row *row = line_table_row(table, sequence, vaddr);
	while (row > table->rows.items + sequence->first_row && row[-1].vaddr == row->vaddr)
		row--;
	return row;
}

/* Instances of one template have the same lines, so it does not matter which is chosen. */
static bool has_rival_lines(const struct line_table *table, uint64_t vaddr)
{
	const struct line_sequence *first = line_table_next_covering(table, vaddr, NULL), *other = first;
	while (other && (other = line_table_next_covering(table, vaddr, other))) {
		const struct line_row *a = opening_row(table, first, vaddr), *b = opening_row(table, other, vaddr);
		if (a->file != b->file || a->line != b->line)
			return true;
	}
	return false;
}

static uint64_t inherited_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(die_inherited(die, name, &attribute), &value) == 0 ? value : 0;
}

/* The sequence that opens soonest after the line on which a function is declared, or NULL. */
static const struct line_sequence *sequence_of(const struct line_table *table, uint64_t vaddr, Dwarf_Die *function)
{
	_cleanup_free_ char *file = line_table_path(table, inherited_number(function, DW_AT_decl_file));
	uint64_t line = inherited_number(function, DW_AT_decl_line), best_line = UINT64_MAX;
	const struct line_sequence *best = NULL;
	for (const struct line_sequence *at = NULL; file && (at = line_table_next_covering(table, vaddr, at));) {
		const struct line_row *row = opening_row(table, at, vaddr);
		if (row->line < line || row->line >= best_line)
			continue;
		_cleanup_free_ char *row_file = line_table_path(table, row->file);
		if (row_file && streq(row_file, file)) {
			best = at;
			best_line = row->line;
		}
	}
	return best;
}

static bool note_inlining(void *context, Dwarf_Die *die, size_t depth)
{
	bool *has_inlining = context;
	*has_inlining |= dwarf_tag(die) == DW_TAG_inlined_subroutine;
	return !*has_inlining;
}

/* Whether the DIE tells which bytes of the code are inlined calls. One whose addresses were cleared cannot. */
static bool is_inlining_known(const struct search *search, Dwarf_Die *function)
{
	_cleanup_vec_ die_range_vec ranges = { 0 };
	debug_info_ranges(search->unit, function, &ranges);
	vec_foreach(range, &ranges)
		if (range->start <= search->vaddr && search->vaddr < range->end)
			return true;
	bool has_inlining = false;
	debug_info_walk(function, note_inlining, &has_inlining);
	return ranges.count == 0 && !has_inlining;
}

static bool has_name(Dwarf_Die *function, const char *name)
{
	const char *mangled = die_function_name(function);
	_cleanup_free_ char *readable = mangled ? demangle(mangled) : NULL;
	return readable && streq(readable, name);
}

static bool visit_function(void *context, Dwarf_Die *die, size_t depth)
{
	struct search *search = context;
	if (search->choice.sequence)
		return false;
	bool has_code = dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
	if (has_code && dwarf_tag(die) == DW_TAG_subprogram && has_name(die, search->name) &&
	    is_inlining_known(search, die))
		search->choice = (struct folded_choice){ sequence_of(&search->unit->lines, search->vaddr, die),
							 dwarf_dieoffset(die) };
	return debug_info_may_hold_functions(die);
}

/* The function that the linker kept. */
static struct folded_choice choose_by_address(struct debug_unit *unit, uint64_t vaddr, const char *name)
{
	size_t below = vec_partition_point(&unit->functions, it->start <= vaddr);
	const struct die_range *range = below ? &unit->functions.items[below - 1] : NULL;
	Dwarf_Die function;
	if (!range || vaddr >= range->end || !dwarf_offdie(dwarf_cu_getdwarf(unit->root.cu), range->die, &function))
		return (struct folded_choice){ 0 };
	return (struct folded_choice){ sequence_of(&unit->lines, vaddr, &function), range->die,
				       !name || !has_name(&function, name) };
}

/* Whether the unit has a function at the address whose name is like `name`, as "__libc_free" is like "free". If not,
 * the named function is in another unit, whose addresses the linker cleared. */
static bool has_function_like(struct debug_unit *unit, uint64_t vaddr, const char *name)
{
	size_t below = vec_partition_point(&unit->functions, it->start <= vaddr);
	for (; below > 0 && unit->functions.items[below - 1].end > vaddr; below--) {
		Dwarf_Die function;
		if (!dwarf_offdie(dwarf_cu_getdwarf(unit->root.cu), unit->functions.items[below - 1].die, &function))
			continue;
		const char *mangled = die_function_name(&function);
		_cleanup_free_ char *readable = mangled ? demangle(mangled) : NULL;
		if (readable && (strstr(readable, name) || strstr(name, readable)))
			return true;
	}
	return false;
}

struct folded_choice folded_code_choose(struct debug_unit *unit, const struct line_query *query)
{
	struct search search = { unit, query->vaddr, query->name };
	if (!has_rival_lines(&unit->lines, query->vaddr)) {
		if (query->is_folded && query->name)
			search.choice.is_of_other_function = !has_function_like(unit, query->vaddr, query->name);
		return search.choice;
	}
	if (query->name)
		debug_info_walk(&unit->root, visit_function, &search);
	return search.choice.sequence ? search.choice : choose_by_address(unit, query->vaddr, query->name);
}
