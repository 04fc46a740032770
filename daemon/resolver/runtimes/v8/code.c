#include "daemon/resolver/runtimes/v8/code.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/v8/function_index.h"

#define HASHED_BYTES KIB
#define READ_ATTEMPTS 2

/* What a read has found. It counts only if the poll that follows finds the epoch unchanged. */
struct finding {
	struct v8_code_object object;
	uint64_t key[2];
	struct v8_code *code;
	struct v8_code *added; /* the same, if it is not in the set yet */
};

static void free_code(struct v8_code *code)
{
	v8_code_tables_clear(&code->tables);
	vec_free(&code->live.present);
	free(code);
}

static bool read_function(struct v8 *v8, struct v8_isolate *isolate, const struct v8_query *query,
			  const struct v8_code_object *object, struct v8_function *ret)
{
	uint64_t shared_info = object->shared_info;
	int32_t start = object->bytecode_array ? v8_bytecode_read_start(v8, object->bytecode_array) : -1;
	if (object->bytecode_array)
		shared_info = v8_function_index_find(v8, isolate, object->bytecode_array, start, query->closure,
						     query->time_ns);
	return v8_function_read(v8, isolate->scripts, shared_info, ret) && (start < 0 || start == ret->start);
}

/* Optimized code is known by its id, the other tiers by their function, and other code by its first bytes. */
static int identify(struct v8 *v8, struct v8_isolate *isolate, const struct v8_query *query, struct finding *found)
{
	const struct v8_code_object *object = &found->object;
	struct v8_function function = { 0 };
	found->key[0] = (uint64_t)object->size << 8 | object->tier;
	if (object->tier == V8_MAGLEV || object->tier == V8_TURBOFAN) {
		if (!object->shared_info)
			return -ENODATA;
		found->key[1] = (uint32_t)object->optimization_id;
	} else if (object->tier <= V8_SPARKPLUG) {
		if (!read_function(v8, isolate, query, object, &function))
			return -ENODATA;
		found->key[1] = hash_pair((uint64_t)(uint32_t)function.script << 32 | (uint32_t)function.start,
					  function.method);
	} else {
		uint8_t bytes[HASHED_BYTES];
		size_t size = process_read_some(v8->process, object->start, bytes, MIN(object->size, sizeof(bytes)));
		found->key[1] = hash_bytes(bytes, size);
	}
	found->code = map_get_pointer(&isolate->codes->by_identity, found->key[0], found->key[1]);
	if (found->code)
		return 0;

	if (object->shared_info && !read_function(v8, isolate, query, object, &function))
		return -ENODATA;
	struct v8_code code = { object->tier, object->size, object->optimization_id, function.method, function };
	if (!function.method)
		code.method = catalog_method(&v8->process->context->catalog,
					     object->tier == V8_REGEXP ? "(regular expression)" : "(stub)", "");
	v8_code_tables_read(v8, object, &code.tables);
	found->code = found->added = xcopy(&code, sizeof(code));
	return 0;
}

/* Returns -EAGAIN if the isolate did not stand still meanwhile. */
static int read_code(struct v8_isolates *isolates, struct v8_isolate *isolate, const struct v8_query *query,
		     struct finding *ret)
{
	struct v8 *v8 = isolates->v8;
	uint64_t epoch = isolate->epoch;
	*ret = (struct finding){ 0 };
	process_cache_reads(v8->process);
	bool exists = query->is_bytecode ? v8_code_object_of_bytecode(v8, query->address, &ret->object)
					 : v8_code_object_find(v8, query->page, query->address,
							       &isolate->codes->header_map, &ret->object);
	int r = exists ? identify(v8, isolate, query, ret) : -ENOENT;
	process_uncache_reads(v8->process);
	v8_isolate_poll(isolates, isolate, UINT64_MAX);
	bool has_held = isolate->epoch == epoch && !isolate->gone_ns;
	if (ret->added && has_held)
		map_put_pointer(&isolate->codes->by_identity, ret->key[0], ret->key[1], ret->code);
	else if (ret->added)
		free_code(ret->added);
	return has_held ? r : -EAGAIN;
}

static struct v8_place *place_at(const v8_place_vec *places, uint64_t address)
{
	size_t after = vec_partition_point(places, it->start <= address);
	struct v8_place *place = after > 0 ? &places->items[after - 1] : NULL;
	return place && address - place->start < place->size ? place : NULL;
}

/* The place of what has been found: the old one if the same code was there before, or else a new one, which displaces
 * those that it overlaps. */
static struct v8_place *put_place(v8_place_vec *places, const struct finding *found)
{
	const struct v8_code_object *object = &found->object;
	size_t first = vec_partition_point(places, it->start + it->size <= object->start);
	size_t end = vec_partition_point(places, it->start < object->start + object->size);
	if (end > first && places->items[first].start == object->start && places->items[first].code == found->code)
		return &places->items[first];
	vec_remove(places, first, end - first);
	vec_insert(places, first,
		   { object->start, object->size, object->tier, .code = found->code, .since_ns = UINT64_MAX });
	return &places->items[first];
}

static int read_place(struct v8_isolates *isolates, struct v8_isolate *isolate, const struct v8_query *query,
		      v8_place_vec *places, struct v8_place **ret)
{
	struct finding found;
	uint64_t read_ns = now_ns();
	int r = -EAGAIN;
	for (int attempt = 0; attempt < READ_ATTEMPTS && r == -EAGAIN && !isolate->gone_ns; attempt++)
		r = read_code(isolates, isolate, query, &found);
	if (isolate->gone_ns)
		return -ESRCH;
	if (r < 0)
		return r == -EAGAIN || query->time_ns < isolate->stable_ns ? -ESTALE : r;
	struct v8_place *place = put_place(places, &found);
	place->literals = found.object.literals;
	/* Code that is found in one place on both sides of a collection was there all through it. */
	place->since_ns = MIN(place->since_ns, isolate->stable_ns);
	place->epoch = isolate->epoch;
	place->read_ns = read_ns;
	place->is_alive = false;
	*ret = place;
	return 0;
}

int v8_code_find(struct v8_isolates *isolates, struct v8_isolate *isolate, const struct v8_query *query,
		 struct v8_place **ret)
{
	if (isolate->gone_ns && query->time_ns >= isolate->gone_ns)
		return -ESRCH;
	v8_place_vec *places = query->is_bytecode ? &isolate->codes->bytecode_places : &isolate->codes->places;
	uint64_t address = query->is_bytecode ? v8_address(query->address) : query->address;
	struct v8_place *place = place_at(places, address);
	bool is_known = place && place->epoch == isolate->epoch && (place->is_alive || query->time_ns < place->read_ns);
	if (!is_known || (query->is_bytecode && place->start != address)) {
		int r = read_place(isolates, isolate, query, places, &place);
		if (r < 0)
			return r;
	}
	if (query->time_ns < place->since_ns)
		return -ESTALE;
	place->is_alive |= !query->is_guess && query->time_ns >= MAX(isolate->stable_ns, isolate->found_ns);
	*ret = place;
	return 0;
}

static void keep_function(struct marks *marks, const struct v8_function *function)
{
	marks_keep_method(marks, function->method);
	marks_keep_string(marks, function->file);
}

static void filter_places(v8_place_vec *places, const struct marks *marks)
{
	size_t kept = 0;
	vec_foreach(place, places)
		if (marks_has_code(marks, place->code->live.code))
			places->items[kept++] = *place;
	places->count = kept;
}

static bool keep_or_free(struct v8_code *code, struct marks *marks)
{
	if (!marks_has_code(marks, code->live.code)) {
		free_code(code);
		return false;
	}
	marks_keep_method(marks, code->method);
	keep_function(marks, &code->function);
	vec_foreach(inlining, &code->tables.inlinings)
		keep_function(marks, &inlining->function);
	return true;
}

void v8_codes_collect(struct v8_codes *codes, struct marks *marks)
{
	filter_places(&codes->places, marks);
	filter_places(&codes->bytecode_places, marks);
	map_retain(&codes->by_identity, keep_or_free(map_slot_pointer(it), marks));
}

void v8_codes_clear(struct v8_codes *codes)
{
	map_foreach(slot, &codes->by_identity)
		free_code(map_slot_pointer(slot));
	map_clear(&codes->by_identity);
	vec_free(&codes->places);
	vec_free(&codes->bytecode_places);
}
