#include "daemon/resolver/runtimes/v8/scripts.h"

#include "common/os/clock.h"
#include "common/script_names.h"

#define MAX_NAME_UNITS 4096
#define MAX_SOURCE_UNITS (256 * MIB)
#define RETRIED_FOR_NS NS_PER_S
#define NAMELESS_SCRIPT "<anonymous>"

/* Offsets that are the same in every version. */
enum {
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_COLUMN_OFFSET = 32,
	SCRIPT_ID = 64,
	DEBUG_INFO_SCRIPT = 24,
	UNCOMPILED_INFERRED_NAME = 8,
	UNCOMPILED_START = 16,
	SCOPE_FLAGS = 8,
	SCOPE_LOCAL_COUNT = 24,
};

/* The flags of a ScopeInfo. */
enum {
	SCOPE_TYPE_MASK = 15,
	SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
	SCOPE_HAS_NAME = 3 << 12,
	SCOPE_HAS_INFERRED_NAME = 1 << 14,
};

#define MAX_INLINED_LOCALS 74 /* more names than this are kept in a hash table */

struct v8_script *v8_scripts_note(struct v8 *v8, struct v8_scripts *scripts, const struct v8_object *object)
{
	int32_t id = v8_smi(v8_field(object, SCRIPT_ID));
	struct v8_script *script = map_get_pointer(&scripts->by_id, (uint32_t)id, 0);
	if (!script) {
		struct v8_object source;
		bool has_source = v8_read_object(v8, v8_field(object, SCRIPT_SOURCE), &source) == V8_STRING;
		script = xcalloc(1, sizeof(*script));
		script->id = id;
		script->length = has_source ? v8_string_length(&source) : UINT32_MAX;
		map_put_pointer(&scripts->by_id, (uint32_t)id, 0, script);
	}
	script->object = object->address + 1;
	script->functions = v8_field(object, V8_SCRIPT_FUNCTIONS);
	return script;
}

void v8_script_free(struct v8_script *script)
{
	free(script->name);
	vec_free(&script->line_starts);
	map_clear(&script->slots);
	vec_free(&script->is_indexed);
	free(script);
}

void v8_scripts_clear(struct v8_scripts *scripts)
{
	map_foreach(slot, &scripts->by_id)
		v8_script_free(map_slot_pointer(slot));
	map_clear(&scripts->by_id);
	vec_free(&scripts->listed);
	map_clear(&scripts->by_address);
	map_clear(&scripts->by_bytecode);
	map_clear(&scripts->visited);
}

struct line_counter {
	u32_vec starts;
	uint32_t position;
	uint32_t after_return; /* the position that follows the last carriage return, or 0 */
};

static void end_line(struct line_counter *counter, uint32_t position, unsigned unit)
{
	if (unit == '\n' && position > 0 && position == counter->after_return)
		counter->starts.count--;
	if (unit == '\r')
		counter->after_return = position + 1;
	vec_add(&counter->starts, position + 1);
}

/* JavaScript ends a line with LF, CR, CR LF, U+2028 or U+2029. A bundle has megabytes, nearly always with LF alone. */
static void count_lines(void *context, struct cursor units, unsigned unit_bytes)
{
	struct line_counter *counter = context;
	size_t count = units.left / unit_bytes;
	if (unit_bytes == 1 && !memchr(units.at, '\r', count)) {
		for (struct cursor line; cursor_until(&units, '\n', &line) == 0;)
			end_line(counter, counter->position + (uint32_t)(count - units.left - 1), '\n');
	} else {
		for (size_t i = 0; i < count; i++) {
			unsigned unit =
				unit_bytes == 1 ? units.at[i] : units.at[2 * i] | (unsigned)units.at[2 * i + 1] << 8;
			if (unit == '\n' || unit == '\r' || (unit | 1) == 0x2029)
				end_line(counter, counter->position + (uint32_t)i, unit);
		}
	}
	counter->position += (uint32_t)count;
}

/* A value that is no string, such as `undefined`, gives "". NULL means that it could not be read. */
static char *read_name(struct v8 *v8, uint64_t value)
{
	struct v8_object object;
	enum v8_type type = value & 1 ? v8_read_object(v8, value, &object) : V8_OTHER_OBJECT;
	if (type == V8_STRING)
		return v8_read_string(v8, value, MAX_NAME_UNITS);
	return type == V8_NO_OBJECT ? NULL : xstrdup("");
}

/* The first of two names that is not empty, or else the fallback. */
static char *choose_name(struct v8 *v8, uint64_t first, uint64_t second, const char *fallback)
{
	const uint64_t values[] = { first, second };
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		char *name = read_name(v8, values[i]);
		if (!name || name[0])
			return name;
		free(name);
	}
	return xstrdup(fallback);
}

/* Unlike all else that is read here, a script's name and source may be young, and so be moved by any collection. They
 * were not if the Script still points to them afterwards. */
static bool load_script(struct v8 *v8, struct v8_script *script, const struct v8_object *object)
{
	_cleanup_free_ char *name = choose_name(v8, v8_field(object, SCRIPT_NAME),
						v8_field(object, v8->layout.script_source_url), NAMELESS_SCRIPT);
	struct line_counter counter = { 0 };
	vec_add(&counter.starts, 0);
	struct v8_object source;
	enum v8_type type = v8_read_object(v8, v8_field(object, SCRIPT_SOURCE), &source);
	bool lacks_source =
		type == V8_OTHER_OBJECT || (type == V8_STRING && v8_string_length(&source) > MAX_SOURCE_UNITS);
	bool has_lines = !lacks_source &&
			 v8_visit_string(v8, v8_field(object, SCRIPT_SOURCE), MAX_SOURCE_UNITS, count_lines, &counter);
	if (!has_lines && script->failed_ns == 0)
		script->failed_ns = now_ns();
	/* A collection that is under way hides the type of a young string, even of one that stays in place. */
	bool may_succeed_later = !has_lines && !lacks_source && now_ns() < script->failed_ns + RETRIED_FOR_NS;
	/* So long a read bypasses the cache of reads. */
	uint8_t again[READ_CACHE_PAGE_BYTES + 1];
	bool has_stayed = process_read_some(v8->process, object->address, again, sizeof(again)) >= SCRIPT_LINE_OFFSET &&
			  memcmp(again, object->bytes, SCRIPT_LINE_OFFSET) == 0;
	if (!name || !has_stayed || may_succeed_later || !v8_spend(v8, 1)) {
		vec_free(&counter.starts);
		return false;
	}
	if (has_lines)
		script->length = counter.position;
	else
		vec_free(&counter.starts);
	script->name = take_ptr(name);
	script->line_starts = counter.starts;
	script->first_line = v8_smi(v8_field(object, SCRIPT_LINE_OFFSET));
	script->first_column = v8_smi(v8_field(object, SCRIPT_COLUMN_OFFSET));
	return true;
}

/* A function's names, as values that may be 0, and its start. */
struct heading {
	uint64_t name, inferred_name;
	int32_t start;
};

static struct heading read_scope_heading(const struct v8 *v8, const struct v8_object *scope)
{
	const size_t slot = sizeof(uint64_t), fixed_start = v8->layout.scope_info.start;
	uint64_t flags = fixed_start ? v8_field(scope, SCOPE_FLAGS) : v8_field(scope, SCOPE_FLAGS) >> 32;
	uint64_t locals = (uint32_t)v8_smi(v8_field(scope, SCOPE_LOCAL_COUNT));
	uint64_t next = scope->address + v8->layout.scope_info.variables;
	if (v8->layout.scope_info.module_type && (flags & SCOPE_TYPE_MASK) == v8->layout.scope_info.module_type)
		next += slot;
	next += ((locals > MAX_INLINED_LOCALS ? 1 : locals) + locals) * slot;
	if (flags & SCOPE_HAS_CLASS_VARIABLE)
		next += slot;
	struct heading heading = { 0 };
	if (flags & SCOPE_HAS_NAME) {
		heading.name = v8_read_word(v8, next);
		next += 2 * slot;
	}
	if (flags & SCOPE_HAS_INFERRED_NAME) {
		heading.inferred_name = v8_read_word(v8, next);
		next += slot;
	}
	uint64_t start = fixed_start ? v8_field(scope, fixed_start) : v8_read_word(v8, next);
	heading.start = (uint32_t)start == 0 ? v8_smi(start) : -1;
	return heading;
}

static struct heading read_heading(struct v8 *v8, const struct v8_object *shared_info)
{
	struct v8_object object;
	uint64_t name = v8_field(shared_info, v8->layout.shared_info.name);
	if (v8_read_object(v8, name, &object) == V8_SCOPE_INFO)
		return read_scope_heading(v8, &object);
	if (v8_read_object(v8, v8_field(shared_info, V8_SHARED_INFO_DATA), &object) != V8_UNCOMPILED_DATA)
		return (struct heading){ .start = -1 };
	return (struct heading){ name, v8_field(&object, UNCOMPILED_INFERRED_NAME),
				 (int32_t)(uint32_t)v8_field(&object, UNCOMPILED_START) };
}

/* Most functions are not compiled, and their names need not be looked at. */
int32_t v8_function_read_start(struct v8 *v8, const struct v8_object *shared_info)
{
	struct v8_object data;
	if (v8_read_object(v8, v8_field(shared_info, V8_SHARED_INFO_DATA), &data) == V8_UNCOMPILED_DATA)
		return (int32_t)(uint32_t)v8_field(&data, UNCOMPILED_START);
	return read_heading(v8, shared_info).start;
}

struct line_and_column {
	uint32_t line, column; /* from 1, or 0 if unknown */
};

static struct line_and_column find_line(const struct v8_script *script, int32_t position)
{
	if (!script || script->line_starts.count == 0 || position < 0 || (uint32_t)position > script->length)
		return (struct line_and_column){ 0 };
	size_t index = vec_partition_point(&script->line_starts, *it <= (uint32_t)position) - 1;
	int64_t line = (int64_t)index + 1 + script->first_line;
	int64_t column = (int64_t)position - script->line_starts.items[index] + 1 + (index ? 0 : script->first_column);
	if (line < 1 || line > INT32_MAX)
		return (struct line_and_column){ 0 };
	return (struct line_and_column){ (uint32_t)line, column > 0 && column < INT32_MAX / 2 ? (uint32_t)column : 0 };
}

static struct v8_script *read_script(struct v8 *v8, struct v8_scripts *scripts, const struct v8_object *shared_info)
{
	struct v8_object object;
	enum v8_type type = v8_read_object(v8, v8_field(shared_info, v8->layout.shared_info.script), &object);
	if (type == V8_DEBUG_INFO)
		type = v8_read_object(v8, v8_field(&object, DEBUG_INFO_SCRIPT), &object);
	if (type != V8_SCRIPT)
		return NULL;
	struct v8_script *script = v8_scripts_note(v8, scripts, &object);
	return script->name || load_script(v8, script, &object) ? script : NULL;
}

bool v8_function_read(struct v8 *v8, struct v8_scripts *scripts, uint64_t value, struct v8_function *ret)
{
	struct v8_object shared_info;
	enum v8_type type = v8_read_object(v8, value, &shared_info);
	if (type == V8_SHARED_INFO_WRAPPER)
		type = v8_read_object(v8, v8_field(&shared_info, sizeof(uint64_t)), &shared_info);
	if (type != V8_SHARED_INFO)
		return false;
	struct heading heading = read_heading(v8, &shared_info);
	const struct v8_script *script = heading.start >= 0 ? read_script(v8, scripts, &shared_info) : NULL;
	_cleanup_free_ char *name =
		script ? choose_name(v8, heading.name, heading.inferred_name, ANONYMOUS_FUNCTION) : NULL;
	if (!name)
		return false;
	struct catalog *catalog = &v8->process->context->catalog;
	struct line_and_column start = find_line(script, heading.start);
	_cleanup_free_ char *signature = xasprintf(" %s:%u:%u", script->name, start.line, start.column);
	*ret = (struct v8_function){ catalog_method(catalog, name, signature), catalog_string(catalog, script->name),
				     script->id, heading.start };
	return true;
}

uint32_t v8_function_frame(const struct v8 *v8, const struct v8_scripts *scripts, const struct v8_function *function,
			   int32_t position, uint32_t parent)
{
	const struct v8_script *script = map_get_pointer(&scripts->by_id, (uint32_t)function->script, 0);
	struct line_and_column place = find_line(script, position);
	return catalog_frame(&v8->process->context->catalog,
			     (struct inline_frame){ function->method, function->file, place.line,
						    script_column_encode(place.column), parent });
}
