#include "elf/dwarf_lines.h"

#include <dwarf.h>

#include "common/bounds.h"
#include "elf/demangle.h"

/* A function, or one place where a function was inlined. */
struct scope {
	uint32_t method;
	uint32_t caller; /* the frame of the call, or 0 */
};

struct builder {
	struct catalog *catalog;
	struct code *code;
	Dwarf_Die unit;
	Dwarf_Files *files;
	const char *directory;
	struct map names; /* of methods and of files, by the address of the string in the DWARF */
	VEC(struct scope) scopes;
	uint32_t *scope_at;                   /* for each byte of the code */
	uint32_t enclosing[MAX_INLINE_DEPTH]; /* during a walk, for each depth */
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

static uint32_t method_of(struct builder *builder, Dwarf_Die *die, bool is_outermost)
{
	const char *linked = string_attribute(die, DW_AT_linkage_name);
	linked = linked ? linked : string_attribute(die, DW_AT_MIPS_linkage_name);
	const char *name = linked ? linked : string_attribute(die, DW_AT_name);
	/* A C++ function that is local to its file has a bare name here, and a fuller one as a symbol. */
	const char *symbol =
		catalog_text(builder->catalog, builder->catalog->methods.items[builder->code->method].first);
	if (is_outermost && (!name || (!linked && strchr(symbol, '('))))
		return builder->code->method;
	if (!name)
		return catalog_method(builder->catalog, UNKNOWN_NAME, "");

	uint32_t method = (uint32_t)map_get(&builder->names, (uintptr_t)name, 0);
	if (method == 0) {
		_cleanup_free_ char *readable = demangle(name);
		method = catalog_method(builder->catalog, readable, "");
		map_put(&builder->names, (uintptr_t)name, 0, method);
	}
	return method;
}

static uint32_t file_of(struct builder *builder, const char *name)
{
	uint32_t file = (uint32_t)map_get(&builder->names, (uintptr_t)name, 1);
	if (file == 0 && name) {
		bool is_relative = name[0] != '/' && builder->directory && builder->directory[0] == '/';
		_cleanup_free_ char *path = is_relative ? xasprintf("%s/%s", builder->directory, name) : xstrdup(name);
		file = catalog_string(builder->catalog, path);
		map_put(&builder->names, (uintptr_t)name, 1, file);
	}
	return file;
}

static uint32_t frame_in(struct builder *builder, uint32_t scope, const char *file, uint64_t line)
{
	const struct scope *found = &builder->scopes.items[scope];
	return catalog_frame(builder->catalog, (struct inline_frame){ found->method, file_of(builder, file),
								      (uint32_t)line, -1, found->caller });
}

/* Gives the bytes in some ranges to the scope that is about to be added. Returns whether there are any. */
static bool claim(struct builder *builder, const struct die_range *ranges, size_t count)
{
	uint64_t start = builder->code->file_address, end = start + builder->code->size;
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

	/* gcc can leave an entry with no code of its own around one that has some. */
	_cleanup_vec_ die_range_vec ranges = { 0 };
	debug_info_ranges(die, &ranges);
	if (!claim(builder, ranges.items, ranges.count) && !dwarf_haschildren(die))
		return false;
	const char *file = builder->files ? dwarf_filesrc(builder->files,
							  number_attribute(die, DW_AT_call_file, SIZE_MAX), NULL, NULL)
					  : NULL;
	uint32_t caller = frame_in(builder, builder->enclosing[depth], file, number_attribute(die, DW_AT_call_line, 0));
	builder->enclosing[depth + 1] = (uint32_t)builder->scopes.count;
	vec_add(&builder->scopes, { method_of(builder, die, false), caller });
	return true;
}

static void find_scopes(struct builder *builder, struct debug_info *info)
{
	const die_range_vec *functions = debug_info_functions(info, &builder->unit);
	uint64_t start = builder->code->file_address, end = start + builder->code->size;
	size_t first = vec_partition_point(functions, it->start <= start);
	for (size_t i = first ? first - 1 : 0; i < functions->count && functions->items[i].start < end; i++) {
		Dwarf_Die function;
		if (!dwarf_offdie(debug_info_dwarf(info), functions->items[i].die, &function) ||
		    !claim(builder, &functions->items[i], 1))
			continue;
		builder->enclosing[0] = (uint32_t)builder->scopes.count;
		vec_add(&builder->scopes, { method_of(builder, &function, true), 0 });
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

static void read_rows(struct builder *builder, Dwarf_Lines *lines, size_t count)
{
	struct code *code = builder->code;
	size_t passed = 0; /* the rows at or before the address; the last of them holds */
	for (size_t high = count; passed < high;) {
		size_t middle = passed + (high - passed) / 2;
		if (address_of(lines, middle) <= code->file_address)
			passed = middle + 1;
		else
			high = middle;
	}
	uint64_t next_address = address_of(lines, passed);
	for (uint32_t offset = 0; offset < code->size; offset++) {
		bool has_changed = offset == 0 || builder->scope_at[offset] != builder->scope_at[offset - 1];
		for (; passed < count && next_address <= code->file_address + offset;
		     next_address = address_of(lines, ++passed))
			has_changed = true;
		if (has_changed && passed > 0)
			code_add_line(
				code, offset,
				frame_of_row(builder, builder->scope_at[offset], dwarf_onesrcline(lines, passed - 1)));
	}
}

void dwarf_lines_add(struct catalog *catalog, struct debug_info *info, struct code *code)
{
	struct builder builder = { .catalog = catalog, .code = code };
	Dwarf_Lines *lines;
	size_t count;
	if (debug_info_unit(info, code->file_address, &builder.unit) < 0 ||
	    dwarf_getsrclines(&builder.unit, &lines, &count) != 0)
		return;
	dwarf_getsrcfiles(&builder.unit, &builder.files, NULL);
	builder.directory = string_attribute(&builder.unit, DW_AT_comp_dir);
	builder.scope_at = xcalloc(code->size, sizeof(*builder.scope_at));
	vec_add(&builder.scopes, { code->method, 0 });
	find_scopes(&builder, info);
	read_rows(&builder, lines, count);
	free(builder.scope_at);
	vec_free(&builder.scopes);
	map_clear(&builder.names);
}
