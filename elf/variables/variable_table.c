#include "elf/variables/variable_table.h"

#include <dwarf.h>

#include "common/bounds.h"
#include "elf/lines/folded_code.h"
#include "elf/variables/location_list.h"
#include "elf/variables/variable_type.h"

/* A step reads a DIE, a range, an entry of a list or 16 bytes of an expression, or adds a span. Optimised C++ takes
 * about one for each byte of code. The limit keeps a crafted file from costing more than its code is worth. */
#define MAX_STEPS_PER_CODE_BYTE 64
#define MIN_STEPS 4096

/* A function, an inlined call or a lexical block. */
struct scope {
	size_t first_range, end_range;
	uint16_t inline_depth;
};

struct builder {
	struct variable_table *table;
	struct location_unit locations;
	uint64_t start, end; /* of the code */
	struct place frame_base;
	die_range_vec ranges;                  /* of the open scopes; each one's are sorted, and within the code */
	struct scope scopes[MAX_INLINE_DEPTH]; /* during a walk: the scope around the DIE at each depth */
};

static bool spend(struct builder *builder, size_t steps)
{
	builder->table->steps_left -= MIN(steps, builder->table->steps_left);
	return builder->table->steps_left > 0;
}

/* Adds spans of the variable that will be added next, where an entry overlaps its scope. */
static void add_spans(struct builder *builder, const struct scope *scope, const struct location_entry *entry,
		      bool trusts_pieces)
{
	const struct die_range *ranges = builder->ranges.items + scope->first_range;
	size_t range_count = scope->end_range - scope->first_range;
	size_t first = partition_point(ranges, range_count, it->end <= entry->start);
	if (entry->start >= entry->end || first == range_count || ranges[first].start >= entry->end)
		return;
	struct variable_table *table = builder->table;
	struct place places[MAX_PLACES];
	size_t count = places_read(entry->expression, &builder->frame_base, places);
	if (count > 0 && places[0].part_bytes > 0 && !trusts_pieces)
		count = 0;
	spend(builder, entry->expression.left / 16);
	for (size_t i = first; count > 0 && i < range_count && ranges[i].start < entry->end && spend(builder, count);
	     i++)
		for (size_t k = 0; k < count; k++)
			vec_add(&table->spans, { MAX(ranges[i].start, entry->start), MIN(ranges[i].end, entry->end),
						 places[k], (uint32_t)table->variables.count });
}

/* Where paths join, gcc says that a parameter in several registers is still there if it is on any one path. So only the
 * first range of such a parameter is believed. gcc is known by its frame base, where LLVM has a register. */
static bool is_parameter_from_gcc(const struct builder *builder, Dwarf_Die *die, size_t depth)
{
	return depth == 0 && builder->frame_base.kind == PLACE_FRAME && dwarf_tag(die) == DW_TAG_formal_parameter;
}

static void add_variable(struct builder *builder, Dwarf_Die *die, size_t depth)
{
	const struct scope *scope = &builder->scopes[depth];
	Dwarf_Attribute attribute;
	if (scope->first_range == scope->end_range || !dwarf_attr(die, DW_AT_location, &attribute))
		return;
	size_t earlier_spans = builder->table->spans.count;
	struct location_entry entry = { 0, UINT64_MAX };
	struct location_list list;
	bool has_one_location = location_single(&attribute, &entry.expression);
	if (has_one_location) {
		add_spans(builder, scope, &entry, true);
	} else if (location_list_open(&builder->locations, &attribute, &list)) {
		bool trusts_pieces = true;
		while (spend(builder, 1) && location_list_next(&list, &entry)) {
			add_spans(builder, scope, &entry, trusts_pieces);
			if (entry.start < entry.end && trusts_pieces)
				trusts_pieces = !is_parameter_from_gcc(builder, die, depth);
		}
	}
	if (builder->table->spans.count > earlier_spans)
		vec_add(&builder->table->variables, { *die, scope->inline_depth, (uint16_t)depth, has_one_location });
}

/* Opens a scope inside the one at `depth`. Returns whether its children are worth a visit. */
static bool open_scope(struct builder *builder, Dwarf_Die *die, size_t depth, bool is_inlined)
{
	const struct scope *outer = &builder->scopes[depth];
	die_range_vec *ranges = &builder->ranges;
	size_t first = ranges->count = outer->end_range, end = first;
	if (debug_info_ranges(builder->locations.unit, die, ranges) < 0)
		return false;
	spend(builder, ranges->count - first);
	for (size_t i = first; i < ranges->count; i++) {
		struct die_range range = { MAX(ranges->items[i].start, builder->start),
					   MIN(ranges->items[i].end, builder->end) };
		if (range.start < range.end)
			ranges->items[end++] = range;
	}
	qsort(ranges->items + first, end - first, sizeof(*ranges->items), compare_u64);
	builder->scopes[depth + 1] = (struct scope){ first, end, (uint16_t)(outer->inline_depth + is_inlined) };
	/* gcc can emit a scope without address ranges around another that has some. */
	return end > first || ranges->count == first;
}

static bool visit(void *context, Dwarf_Die *die, size_t depth)
{
	struct builder *builder = context;
	if (!spend(builder, 1))
		return false;
	switch (dwarf_tag(die)) {
	case DW_TAG_variable:
	case DW_TAG_formal_parameter:
		add_variable(builder, die, depth);
		return false;
	case DW_TAG_GNU_formal_parameter_pack:
		builder->scopes[depth + 1] = builder->scopes[depth];
		return true;
	case DW_TAG_inlined_subroutine:
		return open_scope(builder, die, depth, true);
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return open_scope(builder, die, depth, false);
	default:
		return false;
	}
}

static void add_function(struct builder *builder, const struct die_range *range)
{
	struct die_range within = { MAX(range->start, builder->start), MIN(range->end, builder->end) };
	Dwarf_Die function;
	if (within.start >= within.end ||
	    !dwarf_offdie(dwarf_cu_getdwarf(builder->locations.unit->root.cu), range->die, &function))
		return;
	Dwarf_Attribute attribute;
	struct cursor frame_base = { 0 };
	if (dwarf_attr(&function, DW_AT_frame_base, &attribute))
		location_single(&attribute, &frame_base);
	builder->frame_base = place_of_frame_base(frame_base);
	builder->ranges.count = 0;
	vec_add(&builder->ranges, within);
	builder->scopes[0] = (struct scope){ 0, 1 };
	debug_info_walk(&function, visit, builder);
}

bool variable_table_read(struct debug_info *info, const struct line_query *query, struct variable_table *table)
{
	*table = (struct variable_table){ .steps_left = MIN_STEPS + (size_t)query->size * MAX_STEPS_PER_CODE_BYTE };
	struct debug_unit *unit;
	if (debug_info_unit(info, query->vaddr, query->search, &unit).kind != DWARF_OK)
		return false;
	/* Code that a linker has folded has the variables of several functions. */
	if (query->is_folded || folded_code_choose(unit, query).sequence)
		return false;
	struct builder builder = { .table = table, .start = query->vaddr, .end = query->vaddr + query->size };
	if (!location_unit_init(info, unit, &builder.locations))
		return false;
	const die_range_vec *functions = &unit->functions;
	size_t first = vec_partition_point(functions, it->start <= builder.start);
	for (size_t i = first ? first - 1 : 0; i < functions->count && functions->items[i].start < builder.end; i++)
		if (spend(&builder, 1))
			add_function(&builder, &functions->items[i]);
	vec_free(&builder.ranges);
	vec_sort(&table->spans, compare_u64);
	return table->spans.count > 0 && table->steps_left > 0;
}

void variable_table_clear(struct variable_table *table)
{
	vec_free(&table->variables);
	vec_free(&table->spans);
}

void variable_describe(struct variable *variable)
{
	if (variable->is_described)
		return;
	Dwarf_Attribute attribute;
	variable->name = dwarf_formstring(die_inherited(&variable->die, DW_AT_name, &attribute));
	variable->bytes = variable_type_bytes(&variable->die);
	variable->is_described = true;
}
