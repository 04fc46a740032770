#include "elf/dwarf_lines.h"

#include <dwarf.h>

#include "common/bounds.h"
#include "common/map.h"
#include "elf/demangle.h"
#include "elf/lines/die.h"
#include "elf/lines/folded_code.h"
#include "elf/lines/signature.h"

/* A function, or one inlined call of a function. */
struct scope {
	uint32_t function;
	uint32_t caller; /* the inline frame of the call, or 0 if it was not inlined */
};

enum {
	ID_OF_FUNCTION,
	ID_OF_FILE
};

struct builder {
	const struct line_query *query;
	const struct line_sink *sink;
	struct debug_unit *unit;
	struct folded_choice folded;
	bool has_unnamed_function, has_unreadable_ranges;
	struct map ids; /* the sink's ids, by identity_of() a function or the number of a file, and by ID_OF_* */
	VEC(struct scope) scopes;
	uint32_t *scope_at;                   /* the innermost scope of each byte of the code */
	uint32_t enclosing[MAX_INLINE_DEPTH]; /* during a walk: the scope around the DIE at each depth */
};

/* An address that all copies of a function share. Overloads may share their bare name, but not their declaration. */
static uintptr_t identity_of(Dwarf_Die *die, const char *name)
{
	Dwarf_Die declaration;
	return signature_find_declaration(die, &declaration) ? (uintptr_t)declaration.addr : (uintptr_t)name;
}

static uint32_t function_of(struct builder *builder, Dwarf_Die *die)
{
	const struct line_sink *sink = builder->sink;
	const char *name = die_function_name(die);
	if (!name) {
		builder->has_unnamed_function = true;
		return sink->intern_function(sink->context, NULL, "");
	}

	uintptr_t identity = identity_of(die, name);
	uint32_t function = (uint32_t)map_get(&builder->ids, identity, ID_OF_FUNCTION);
	if (function == 0) {
		_cleanup_free_ char *readable = demangle(name);
		_cleanup_free_ char *signature = signature_of(die);
		function = sink->intern_function(sink->context, readable, signature ? signature : "");
		map_put(&builder->ids, identity, ID_OF_FUNCTION, function);
	}
	return function;
}

/* The function of the code's symbol has that symbol's name, so that a report calls it one thing throughout: DWARF may
 * have another of its aliases, or only the bare name of a C++ function. */
static uint32_t outermost_function_of(struct builder *builder, Dwarf_Die *die, const struct die_range *range)
{
	const struct line_query *query = builder->query;
	const char *name = die_function_name(die);
	bool is_of_symbol = query->name && range->start <= query->vaddr && !builder->folded.is_of_other_function;
	if (name && !is_of_symbol)
		return function_of(builder, die);
	if (name)
		map_put(&builder->ids, identity_of(die, name), ID_OF_FUNCTION, query->function);
	return query->function;
}

static uint32_t file_of(struct builder *builder, uint64_t number)
{
	uint32_t file = (uint32_t)map_get(&builder->ids, number, ID_OF_FILE);
	if (file != 0)
		return file;
	_cleanup_free_ char *path = line_table_path(&builder->unit->lines, number);
	if (!path)
		return 0;
	file = builder->sink->intern_file(builder->sink->context, path);
	map_put(&builder->ids, number, ID_OF_FILE, file);
	return file;
}

static uint32_t frame_in(struct builder *builder, uint32_t scope, uint64_t file, uint64_t line)
{
	const struct scope *found = &builder->scopes.items[scope];
	return builder->sink->intern_frame(builder->sink->context, found->function, file_of(builder, file),
					   (uint32_t)line, found->caller);
}

/* Assigns the bytes of the code that lie in `ranges` to the scope that will be added next. Returns whether any do. */
static bool claim(struct builder *builder, const struct die_range *ranges, size_t count)
{
	uint64_t start = builder->query->vaddr, end = start + builder->query->size;
	bool has_any = false;
	for (size_t i = 0; i < count; i++) {
		for (uint64_t at = MAX(ranges[i].start, start); at < MIN(ranges[i].end, end); at++) {
			builder->scope_at[at - start] = (uint32_t)builder->scopes.count;
			has_any = true;
		}
	}
	return has_any;
}

static bool visit_inlined(void *context, Dwarf_Die *die, size_t depth)
{
	struct builder *builder = context;
	int tag = dwarf_tag(die);
	builder->enclosing[depth + 1] = builder->enclosing[depth];
	if (tag != DW_TAG_inlined_subroutine)
		return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;

	_cleanup_vec_ die_range_vec ranges = { 0 };
	builder->has_unreadable_ranges |= debug_info_ranges(builder->unit, die, &ranges) < 0;
	bool has_code = claim(builder, ranges.items, ranges.count);
	/* gcc can emit an inlined call without address ranges around another that has some, so children are visited. */
	if (!has_code && !dwarf_haschildren(die))
		return false;
	uint64_t file = die_number(die, DW_AT_call_file, UINT64_MAX);
	uint32_t caller = frame_in(builder, builder->enclosing[depth], file, die_number(die, DW_AT_call_line, 0));
	builder->enclosing[depth + 1] = (uint32_t)builder->scopes.count;
	vec_add(&builder->scopes, { function_of(builder, die), caller });
	return true;
}

static void add_function(struct builder *builder, const struct die_range *range)
{
	Dwarf_Die function;
	if (!dwarf_offdie(dwarf_cu_getdwarf(builder->unit->root.cu), range->die, &function) ||
	    !claim(builder, range, 1))
		return;
	builder->enclosing[0] = (uint32_t)builder->scopes.count;
	vec_add(&builder->scopes, { outermost_function_of(builder, &function, range), 0 });
	debug_info_walk(&function, visit_inlined, builder);
}

static void find_scopes(struct builder *builder)
{
	const die_range_vec *functions = &builder->unit->functions;
	uint64_t start = builder->query->vaddr, end = start + builder->query->size;
	if (builder->folded.sequence) {
		add_function(builder, &(struct die_range){ start, end, builder->folded.die });
		return;
	}
	size_t first = vec_partition_point(functions, it->start <= start);
	for (size_t i = first ? first - 1 : 0; i < functions->count && functions->items[i].start < end; i++)
		add_function(builder, &functions->items[i]);
}

/* Reports a line wherever the row of the line table or the scope changes. Returns whether there was any. */
static bool read_rows(struct builder *builder)
{
	const struct line_table *table = &builder->unit->lines;
	const struct line_sequence *sequence = builder->folded.sequence;
	const struct line_row *row = NULL;
	bool has_any = false;
	for (uint32_t offset = 0; offset < builder->query->size; offset++) {
		uint64_t vaddr = builder->query->vaddr + offset;
		const struct line_row *previous = row;
		if (!sequence || vaddr >= sequence->end) {
			sequence = line_table_next_covering(table, vaddr, NULL);
			row = NULL;
		}
		if (sequence && !row)
			row = line_table_row(table, sequence, vaddr);
		while (row && row + 1 < table->rows.items + sequence->end_row && row[1].vaddr <= vaddr)
			row++;
		if (row == previous && (!row || builder->scope_at[offset] == builder->scope_at[offset - 1]))
			continue;
		uint32_t frame = row ? frame_in(builder, builder->scope_at[offset], row->file, row->line) : 0;
		builder->sink->add_line(builder->sink->context, offset, frame);
		has_any = true;
	}
	return has_any;
}

struct dwarf_fault dwarf_lines_read(struct debug_info *info, const struct line_query *query,
				    const struct line_sink *sink)
{
	struct builder builder = { .query = query, .sink = sink };
	struct dwarf_fault fault = debug_info_unit(info, query->vaddr, query->search, &builder.unit);
	if (fault.kind != DWARF_OK)
		return fault;
	builder.folded = folded_code_choose(builder.unit, query);
	builder.scope_at = xcalloc(query->size, sizeof(*builder.scope_at));
	vec_add(&builder.scopes, { query->function, 0 });
	find_scopes(&builder);
	if (builder.has_unreadable_ranges)
		fault.kind = DWARF_DAMAGED;
	else if (!read_rows(&builder))
		fault.kind = DWARF_NOT_COVERED;
	else if (builder.has_unnamed_function)
		fault = debug_info_supplement_fault(info);
	free(builder.scope_at);
	vec_free(&builder.scopes);
	map_clear(&builder.ids);
	return fault;
}
