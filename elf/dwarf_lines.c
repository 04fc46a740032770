#include "elf/dwarf_lines.h"

#include <dwarf.h>

#include "common/bounds.h"
#include "common/map.h"
#include "elf/demangle.h"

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
	Dwarf_Die unit;
	Dwarf_Files *files;
	const char *directory; /* in which the unit was compiled */
	struct map ids;        /* the sink's ids, by the address of the name in the DWARF and by ID_OF_* */
	VEC(struct scope) scopes;
	uint32_t *scope_at;                   /* the innermost scope of each byte of the code */
	uint32_t enclosing[MAX_INLINE_DEPTH]; /* during a walk: the scope around the DIE at each depth */
};

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_attribute(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : fallback;
}

static uint32_t function_of(struct builder *builder, Dwarf_Die *die, bool is_outermost)
{
	const struct line_sink *sink = builder->sink;
	const char *mangled = string_attribute(die, DW_AT_linkage_name);
	if (!mangled)
		mangled = string_attribute(die, DW_AT_MIPS_linkage_name);
	const char *name = mangled ? mangled : string_attribute(die, DW_AT_name);
	/* A C++ function with internal linkage has only its bare name in DWARF, while its symbol also gives its
	 * namespace and parameters. */
	bool is_symbol_better = !name || (!mangled && builder->query->name_has_parameters);
	if (is_outermost && is_symbol_better)
		return builder->query->function;
	if (!name)
		return sink->intern_function(sink->context, NULL);

	uint32_t function = (uint32_t)map_get(&builder->ids, (uintptr_t)name, ID_OF_FUNCTION);
	if (function == 0) {
		_cleanup_free_ char *readable = demangle(name);
		function = sink->intern_function(sink->context, readable);
		map_put(&builder->ids, (uintptr_t)name, ID_OF_FUNCTION, function);
	}
	return function;
}

static uint32_t file_of(struct builder *builder, const char *name)
{
	uint32_t file = (uint32_t)map_get(&builder->ids, (uintptr_t)name, ID_OF_FILE);
	if (file == 0 && name) {
		bool is_relative = name[0] != '/' && builder->directory && builder->directory[0] == '/';
		_cleanup_free_ char *path = is_relative ? xasprintf("%s/%s", builder->directory, name) : xstrdup(name);
		file = builder->sink->intern_file(builder->sink->context, path);
		map_put(&builder->ids, (uintptr_t)name, ID_OF_FILE, file);
	}
	return file;
}

static uint32_t frame_in(struct builder *builder, uint32_t scope, const char *file, uint64_t line)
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
	debug_info_ranges(die, &ranges);
	bool has_code = claim(builder, ranges.items, ranges.count);
	/* gcc can emit an inlined call without address ranges around another that has some, so children are visited. */
	if (!has_code && !dwarf_haschildren(die))
		return false;
	const char *file = builder->files ? dwarf_filesrc(builder->files,
							  number_attribute(die, DW_AT_call_file, SIZE_MAX), NULL, NULL)
					  : NULL;
	uint32_t caller = frame_in(builder, builder->enclosing[depth], file, number_attribute(die, DW_AT_call_line, 0));
	builder->enclosing[depth + 1] = (uint32_t)builder->scopes.count;
	vec_add(&builder->scopes, { function_of(builder, die, false), caller });
	return true;
}

static void find_scopes(struct builder *builder, struct debug_info *info)
{
	const die_range_vec *functions = debug_info_functions(info, &builder->unit);
	uint64_t start = builder->query->vaddr, end = start + builder->query->size;
	size_t first = vec_partition_point(functions, it->start <= start);
	for (size_t i = first ? first - 1 : 0; i < functions->count && functions->items[i].start < end; i++) {
		Dwarf_Die function;
		if (!dwarf_offdie(debug_info_dwarf(info), functions->items[i].die, &function))
			continue;
		if (!claim(builder, &functions->items[i], 1))
			continue;
		builder->enclosing[0] = (uint32_t)builder->scopes.count;
		vec_add(&builder->scopes, { function_of(builder, &function, true), 0 });
		debug_info_walk(&function, visit_inlined, builder);
	}
}

static uint64_t address_of(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr address;
	return dwarf_lineaddr(dwarf_onesrcline(lines, index), &address) == 0 ? address : UINT64_MAX;
}

static uint32_t frame_of_row(struct builder *builder, uint32_t scope, Dwarf_Line *row)
{
	bool is_end;
	int line;
	if (dwarf_lineendsequence(row, &is_end) != 0 || is_end || dwarf_lineno(row, &line) != 0)
		return 0;
	return frame_in(builder, scope, dwarf_linesrc(row, NULL, NULL), (uint32_t)line);
}

/* Reports a line wherever the row of the line table or the scope changes. */
static void read_rows(struct builder *builder, Dwarf_Lines *lines, size_t count)
{
	const struct line_query *query = builder->query;
	size_t passed = 0; /* counts the rows at or before the current address; the last of them applies to it */
	for (size_t high = count; passed < high;) {
		size_t middle = passed + (high - passed) / 2;
		if (address_of(lines, middle) <= query->vaddr)
			passed = middle + 1;
		else
			high = middle;
	}
	uint64_t next_address = address_of(lines, passed);
	for (uint32_t offset = 0; offset < query->size; offset++) {
		bool has_changed = offset == 0 || builder->scope_at[offset] != builder->scope_at[offset - 1];
		for (; passed < count && next_address <= query->vaddr + offset;
		     next_address = address_of(lines, ++passed))
			has_changed = true;
		if (!has_changed || passed == 0)
			continue;
		uint32_t frame = frame_of_row(builder, builder->scope_at[offset], dwarf_onesrcline(lines, passed - 1));
		builder->sink->add_line(builder->sink->context, offset, frame);
	}
}

void dwarf_lines_read(struct debug_info *info, const struct line_query *query, const struct line_sink *sink)
{
	struct builder builder = { .query = query, .sink = sink };
	Dwarf_Lines *lines;
	size_t count;
	if (debug_info_unit(info, query->vaddr, &builder.unit) < 0)
		return;
	if (dwarf_getsrclines(&builder.unit, &lines, &count) != 0)
		return;
	dwarf_getsrcfiles(&builder.unit, &builder.files, NULL);
	builder.directory = string_attribute(&builder.unit, DW_AT_comp_dir);
	builder.scope_at = xcalloc(query->size, sizeof(*builder.scope_at));
	vec_add(&builder.scopes, { query->function, 0 });
	find_scopes(&builder, info);
	read_rows(&builder, lines, count);
	free(builder.scope_at);
	vec_free(&builder.scopes);
	map_clear(&builder.ids);
}
