#include "daemon/resolver/runtimes/v8/function_index.h"

#include "common/os/clock.h"

#define CLOSURE_SHARED_INFO 24
#define INTERPRETER_DATA_BYTECODE 8
/* A class, its initializers and a script's own function can start at one position. */
#define MAX_WITH_ONE_START 8
#define PROBES_PER_UNIT 32 /* of v8_spend() */

uint64_t v8_bytecode_of(struct v8 *v8, uint64_t value)
{
	struct v8_object object;
	enum v8_type type = v8_read_object(v8, value, &object);
	if (type == V8_CODE)
		type = v8_read_object(v8, v8_field(&object, v8->layout.code.data), &object);
	if (type == V8_INTERPRETER_DATA)
		type = v8_read_object(v8, v8_field(&object, INTERPRETER_DATA_BYTECODE), &object);
	return type == V8_BYTECODE_ARRAY ? object.address + 1 : 0;
}

static uint64_t bytecode_of_function(struct v8 *v8, uint64_t value)
{
	struct v8_object shared_info;
	if (v8_read_object(v8, value, &shared_info) != V8_SHARED_INFO)
		return 0;
	return v8_bytecode_of(v8, v8_field(&shared_info, V8_SHARED_INFO_DATA));
}

/* Drops the addresses of an earlier epoch. */
static void enter_epoch(struct v8_scripts *scripts, uint64_t epoch)
{
	if (scripts->epoch == epoch)
		return;
	scripts->epoch = epoch;
	scripts->listed_ns = 0;
	map_clear(&scripts->by_address);
	map_clear(&scripts->by_bytecode);
	map_clear(&scripts->visited);
}

static bool keep_or_free(struct v8_script *script, const struct map *alive)
{
	if (map_get(alive, (uint32_t)script->id, 0))
		return true;
	v8_script_free(script);
	return false;
}

static void drop_unlisted(struct v8_scripts *scripts)
{
	_cleanup_(map_clear) struct map alive = { 0 };
	map_foreach(slot, &scripts->by_address)
		map_put(&alive, (uint32_t)((struct v8_script *)map_slot_pointer(slot))->id, 0, true);
	size_t kept = 0;
	vec_foreach(script, &scripts->listed)
		if (map_get(&alive, (uint32_t)(*script)->id, 0))
			scripts->listed.items[kept++] = *script;
	scripts->listed.count = kept;
	map_retain(&scripts->by_id, keep_or_free(map_slot_pointer(it), &alive));
}

void v8_function_index_list_scripts(struct v8 *v8, struct v8_isolate *isolate)
{
	struct v8_scripts *scripts = isolate->scripts;
	enter_epoch(scripts, isolate->epoch);
	bool is_first = scripts->listed_ns == 0;
	scripts->listed_ns = now_ns();
	_cleanup_vec_ u64_vec items = { 0 };
	bool is_whole = v8_read_items(v8, v8_read_word(v8, isolate->script_list), &items);
	if (!v8_spend(v8, items.count / PROBES_PER_UNIT))
		return;
	vec_foreach(item, &items) {
		struct v8_object object;
		bool is_cleared = *item < V8_PAGE_BYTES;
		if (is_cleared || map_get(&scripts->by_address, *item, 0))
			continue;
		if (v8_read_object(v8, *item, &object) != V8_SCRIPT) {
			is_whole = false;
			continue;
		}
		struct v8_script *script = v8_scripts_note(v8, scripts, &object);
		map_put_pointer(&scripts->by_address, *item, 0, script);
		if (!script->is_listed)
			vec_add(&scripts->listed, script);
		script->is_listed = true;
	}
	if (is_first && is_whole && isolate->stable_ns != UINT64_MAX)
		drop_unlisted(scripts);
}

/* A script gets its array only once it has been parsed, and a function its SharedFunctionInfo when the one around it is
 * compiled. */
static void index_script(struct v8 *v8, struct v8_script *script)
{
	_cleanup_vec_ u64_vec items = { 0 };
	script->indexed_ns = now_ns();
	struct v8_object object;
	if (v8_read_object(v8, script->object, &object) != V8_SCRIPT)
		return;
	script->functions = v8_field(&object, V8_SCRIPT_FUNCTIONS);
	if (!v8_read_items(v8, script->functions, &items) || items.count == 0)
		return;
	vec_at(&script->is_indexed, items.count - 1);
	for (size_t slot = 0; slot < items.count; slot++) {
		bool is_weak = items.items[slot] & 2 && v8_is_reference(items.items[slot]);
		if (script->is_indexed.items[slot] || !is_weak)
			continue;
		enum v8_type type = v8_read_object(v8, items.items[slot], &object);
		int32_t start = type == V8_SHARED_INFO ? v8_function_read_start(v8, &object) : -1;
		script->is_indexed.items[slot] = start >= 0 || type == V8_SCOPE_INFO;
		for (size_t n = 0; start >= 0 && n < MAX_WITH_ONE_START; n++) {
			if (map_get(&script->slots, (uint32_t)start, n))
				continue;
			map_put(&script->slots, (uint32_t)start, n, slot + 1);
			break;
		}
	}
}

/* Notes the bytecode of each of a script's functions that start at a position. Scripts that are made from one template
 * all have such a function, and this way each is visited once in an epoch, and not in every search. */
static void visit_candidates(struct v8 *v8, struct v8_scripts *scripts, const struct v8_script *script, int32_t start)
{
	for (uint64_t n = 0, slot; (slot = map_get(&script->slots, (uint32_t)start, n)); n++) {
		struct v8_object array;
		if (map_get(&scripts->visited, (uint32_t)script->id, slot) ||
		    v8_read_object(v8, script->functions, &array) != V8_FIXED_ARRAY)
			continue;
		uint64_t shared_info = v8_read_item(v8, &array, (int64_t)slot - 1);
		uint64_t bytecode_array = bytecode_of_function(v8, shared_info);
		if (!bytecode_array)
			continue;
		map_put(&scripts->by_bytecode, bytecode_array, 0, shared_info);
		map_put(&scripts->visited, (uint32_t)script->id, slot, true);
	}
}

/* Scripts that have not been indexed since stale_ns are indexed again. */
static uint64_t search(struct v8 *v8, struct v8_scripts *scripts, uint64_t bytecode_array, int32_t start,
		       uint64_t stale_ns)
{
	if (!v8_spend(v8, scripts->listed.count / PROBES_PER_UNIT))
		return 0;
	for (size_t i = scripts->listed.count; i-- > 0;) {
		struct v8_script *script = scripts->listed.items[i];
		if ((uint32_t)start > script->length)
			continue;
		if (script->indexed_ns < stale_ns)
			index_script(v8, script);
		visit_candidates(v8, scripts, script, start);
		uint64_t shared_info = map_get(&scripts->by_bytecode, bytecode_array, 0);
		if (!shared_info)
			continue;
		vec_remove(&scripts->listed, i, 1);
		vec_add(&scripts->listed, script);
		return shared_info;
	}
	return 0;
}

uint64_t v8_function_index_find(struct v8 *v8, struct v8_isolate *isolate, uint64_t bytecode_array, int32_t start,
				uint64_t closure, uint64_t time_ns)
{
	struct v8_scripts *scripts = isolate->scripts;
	uint64_t shared_info = closure ? v8_read_word(v8, v8_address(closure) + CLOSURE_SHARED_INFO) : 0;
	if (bytecode_of_function(v8, shared_info) == bytecode_array)
		return shared_info;

	enter_epoch(scripts, isolate->epoch);
	if (scripts->listed_ns == 0)
		v8_function_index_list_scripts(v8, isolate);
	shared_info = map_get(&scripts->by_bytecode, bytecode_array, 0);
	if (!shared_info)
		shared_info = search(v8, scripts, bytecode_array, start, 0);
	if (shared_info)
		return shared_info;
	if (scripts->listed_ns <= time_ns)
		v8_function_index_list_scripts(v8, isolate);
	return search(v8, scripts, bytecode_array, start, time_ns);
}
