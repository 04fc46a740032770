#include "client/analysis/diff/function_key.h"

#include "client/analysis/diff/function_pairs.h"
#include "client/analysis/diff/only_value.h"

/* A key is the index of a function: the root of those that are joined. */
struct function_keys {
	struct function_table table;
	struct map runs; /* profile -> 1 + its index in the table's runs */
	struct string_table names;
	uint32_t *name_of;    /* by key: an id in `names` */
	int64_t *line_shifts; /* by function */
};

struct function_keys *function_keys_new(void)
{
	return xcalloc(1, sizeof(struct function_keys));
}

void function_keys_free(struct function_keys *keys)
{
	if (!keys)
		return;
	function_table_clear(&keys->table);
	map_clear(&keys->runs);
	string_table_clear(&keys->names);
	free(keys->name_of);
	free(keys->line_shifts);
	free(keys);
}

void function_keys_add(struct function_keys *keys, const struct profile *profile, int side)
{
	vec_add(&keys->table.runs, { profile, side });
	map_put(&keys->runs, (uintptr_t)profile, 0, keys->table.runs.count);
}

/* Which function of a key gives it its name: a symbol before a bare name, then today's name before yesterday's. */
static int name_rank(const struct function_table *table, const struct function *function)
{
	bool is_offset = strstr(function_table_text(table, function->name), "+0x") != NULL;
	return !is_offset * 8 + function->has_code * 4 + (function->target != 0) * 2 + function->side;
}

/* Returns the function that names each key. The caller frees the array. */
static uint32_t *choose_namers(const struct function_table *table)
{
	const struct function *functions = table->functions.items;
	uint32_t *namers = xcalloc(table->functions.count, sizeof(*namers));
	for (uint32_t id = 1; id < table->functions.count; id++) {
		uint32_t *namer = &namers[functions[id].joined];
		if (!*namer || name_rank(table, &functions[id]) > name_rank(table, &functions[*namer]))
			*namer = id;
	}
	return namers;
}

/* What tells a function from others of its name: its signature, or for a lambda proxy what it calls. */
static char *detailed_name(const struct function_table *table, const struct function *function, const uint32_t *namers)
{
	const struct function *functions = table->functions.items;
	if (!function->target)
		return xstrdup(function_table_text(table, function->whole));
	const char *target = function_table_text(table, functions[namers[functions[function->target].joined]].name);
	const char *lambda = strstr(target, "::lambda$");
	return xasprintf("%s (%s)", function_table_text(table, function->name),
			 lambda ? lambda + strlen("::") : target);
}

/* A name can still be taken: a lambda that is gone may have left its number to another. */
static uint32_t add_unique_name(struct function_keys *keys, const char *name, int side, uint32_t key)
{
	uint32_t first_new = string_table_count(&keys->names), id = string_table_add(&keys->names, name);
	for (uint32_t tries = 0; id < first_new; tries++) {
		_cleanup_free_ char *longer =
			tries || side ? xasprintf("%s (#%u)", name, key + tries) : xasprintf("%s (before)", name);
		id = string_table_add(&keys->names, longer);
	}
	return id;
}

static void name_keys(struct function_keys *keys)
{
	const struct function_table *table = &keys->table;
	const struct function *functions = table->functions.items;
	size_t count = table->functions.count;
	_cleanup_free_ uint32_t *namers = choose_namers(table);
	_cleanup_(map_clear) struct map owners = { 0 };
	for (uint32_t key = 1; key < count; key++)
		if (namers[key])
			only_value_offer(&owners, functions[namers[key]].name, 0, key);
	keys->name_of = xcalloc(count, sizeof(*keys->name_of));
	for (int side = 1; side >= 0; side--) {
		for (uint32_t key = 1; key < count; key++) {
			const struct function *namer = &functions[namers[key]];
			if (!namers[key] || namer->side != side)
				continue;
			_cleanup_free_ char *name = only_value_get(&owners, namer->name, 0)
							    ? xstrdup(function_table_text(table, namer->name))
							    : detailed_name(table, namer, namers);
			keys->name_of[key] = add_unique_name(keys, name, side, key);
		}
	}
}

/* How many lines a function has moved by as a whole, or 0 if that is not clear. */
static int64_t line_shift(const struct function *before, const struct function *after)
{
	if (before->line && after->line)
		return (int64_t)after->line - before->line;
	if (before->is_java) {
		struct body_likeness likeness = function_compare_bodies(before, after);
		return likeness.has_shift ? likeness.line_shift : 0;
	}
	if (!before->first_line || !after->first_line || (before->build_id && before->build_id == after->build_id))
		return 0;
	int64_t shift = (int64_t)after->first_line - before->first_line;
	return before->last_line + shift == after->last_line ? shift : 0;
}

/* Native code has all its lines. Of an inlined function, each side may have kept other lines, so that one counts as
 * moved only if a function of its file that has code has moved as far. */
static void find_line_shifts(struct function_keys *keys)
{
	const struct function *functions = keys->table.functions.items;
	size_t count = keys->table.functions.count;
	_cleanup_(map_clear) struct map is_certain = { 0 };
	keys->line_shifts = xcalloc(count, sizeof(*keys->line_shifts));
	for (uint32_t id = 1; id < count; id++) {
		const struct function *before = &functions[id], *after = &functions[before->partner];
		if (before->side != 0 || !before->partner)
			continue;
		keys->line_shifts[id] = line_shift(before, after);
		if (before->is_java || before->line || (before->has_code && after->has_code))
			map_put(&is_certain, before->file, (uint64_t)keys->line_shifts[id], true);
	}
	for (uint32_t id = 1; id < count; id++)
		if (!map_get(&is_certain, functions[id].file, (uint64_t)keys->line_shifts[id]))
			keys->line_shifts[id] = 0;
}

void function_keys_match(struct function_keys *keys)
{
	struct function_table *table = &keys->table;
	function_table_fill(table);
	function_pairs_find(table);
	for (uint32_t id = 1; id < table->functions.count; id++)
		table->functions.items[id].joined = function_table_root(table, id);
	name_keys(keys);
	find_line_shifts(keys);
}

static uint32_t function_of(const struct function_keys *keys, const struct profile *profile, uint32_t method)
{
	uint64_t run = map_get(&keys->runs, (uintptr_t)profile, 0);
	assert(run > 0);
	return keys->table.runs.items[run - 1].functions[method];
}

uint32_t function_keys_get(const struct function_keys *keys, const struct profile *profile, uint32_t method)
{
	return keys->table.functions.items[function_of(keys, profile, method)].joined;
}

const char *function_keys_name(const struct function_keys *keys, uint32_t key)
{
	return string_table_get(&keys->names, keys->name_of[key]);
}

uint32_t function_keys_line(const struct function_keys *keys, const struct profile *profile, uint32_t method,
			    uint32_t file, uint32_t line)
{
	uint32_t id = function_of(keys, profile, method);
	const struct function *function = &keys->table.functions.items[id];
	int64_t moved = line + keys->line_shifts[id];
	if (moved == line || line == 0 || moved <= 0 || moved > UINT32_MAX || function->file == SEVERAL_FILES)
		return line;
	const char *home = function_table_text(&keys->table, function->file);
	return streq(base_name(profile_string(profile, file)), home) ? (uint32_t)moved : line;
}
