#include "daemon/resolver/runtimes/v8/locator.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/v8/code_rows.h"
#include "daemon/resolver/runtimes/v8/function_index.h"

#define CALLER_BITS 13
#define MAX_LARGE_CODE_PAGES 4
/* For so long after an isolate is found, frequent collections take back the names of earlier samples. */
#define PROBATION_NS (2 * NS_PER_S)
/* No sample waits for so long, so an isolate that has been gone as long can be forgotten. */
#define KEPT_WHEN_GONE_NS (10 * NS_PER_S)
#define TRIED_MAPPINGS 64
#define TRIED_PAGES 4

/* The location of a return address or of a place in bytecode, which holds until the end of an epoch. */
struct known_caller {
	uint64_t address;
	int32_t offset;
	uint32_t location;
	struct v8_isolate *isolate;
	uint64_t epoch, since_ns;
};

void v8_locator_init(struct v8_locator *locator, const struct v8 *v8)
{
	*locator = (struct v8_locator){ *v8, { &locator->v8 } };
	image_ref(v8->image);
}

static void clear_isolate(struct v8_isolate *isolate)
{
	if (!isolate->codes)
		return;
	v8_codes_clear(isolate->codes);
	v8_scripts_clear(isolate->scripts);
	free(take_ptr(isolate->codes));
	free(take_ptr(isolate->scripts));
}

void v8_locator_clear(struct v8_locator *locator)
{
	vec_foreach(isolate, &locator->isolates.all)
		clear_isolate(*isolate);
	v8_isolates_clear(&locator->isolates);
	free(take_ptr(locator->callers));
	vec_free(&locator->early_locations);
	map_clear(&locator->v8.instance_types);
	image_unref(take_ptr(locator->v8.image));
}

void v8_locator_collect(struct v8_locator *locator, struct marks *marks)
{
	free(take_ptr(locator->callers));
	size_t kept = 0;
	vec_foreach(location, &locator->early_locations)
		if (marks->locations[*location])
			locator->early_locations.items[kept++] = *location;
	locator->early_locations.count = kept;
	vec_foreach(isolate, &locator->isolates.all) {
		if (!(*isolate)->codes)
			continue;
		v8_codes_collect((*isolate)->codes, marks);
		v8_isolate_poll(&locator->isolates, *isolate, UINT64_MAX);
		if (!(*isolate)->gone_ns)
			v8_function_index_list_scripts(&locator->v8, *isolate);
	}
}

void v8_locator_find_isolates(struct v8_locator *locator)
{
	size_t tried = 0;
	uint64_t now = now_ns();
	mapping_tree_foreach(mapping, &locator->v8.process->mappings) {
		if (mapping->path || mapping->is_copy)
			continue;
		if (++tried > TRIED_MAPPINGS)
			return;
		uint64_t end = MIN(mapping->end, mapping->start + TRIED_PAGES * V8_PAGE_BYTES);
		for (uint64_t address = mapping->start; address < end; address += V8_PAGE_BYTES)
			v8_isolate_at(&locator->isolates, address, now);
	}
}

/* Workers come and go, and only a poll shows that one has gone. */
static void forget_old_isolates(struct v8_locator *locator, uint64_t time_ns)
{
	struct v8_isolates *isolates = &locator->isolates;
	for (size_t i = isolates->all.count; i-- > 0;) {
		struct v8_isolate *isolate = isolates->all.items[i];
		if (isolate->polled_ns + KEPT_WHEN_GONE_NS < time_ns)
			v8_isolate_poll(isolates, isolate, time_ns);
		if (!isolate->gone_ns || isolate->gone_ns + KEPT_WHEN_GONE_NS > time_ns)
			continue;
		free(take_ptr(locator->callers));
		clear_isolate(isolate);
		v8_isolates_remove(isolates, isolate);
	}
	locator->tidied_ns = time_ns;
}

static struct v8_isolate *isolate_at(struct v8_locator *locator, uint64_t address, uint64_t time_ns)
{
	struct v8_isolate *isolate = v8_isolate_at(&locator->isolates, address, time_ns);
	if (isolate && !isolate->codes) {
		isolate->codes = xcalloc(1, sizeof(*isolate->codes));
		isolate->scripts = xcalloc(1, sizeof(*isolate->scripts));
	}
	return isolate;
}

/* As v8_code_find(), in the isolate that has the address. */
static int find(struct v8_locator *locator, struct v8_query *query, struct v8_isolate **ret_isolate,
		struct v8_place **ret)
{
	query->page = query->address & ~(uint64_t)(V8_PAGE_BYTES - 1);
	for (int back = 0; back <= (query->is_bytecode ? 0 : MAX_LARGE_CODE_PAGES); back++) {
		*ret_isolate = isolate_at(locator, query->page, query->time_ns);
		if (*ret_isolate) {
			int r = v8_code_find(&locator->isolates, *ret_isolate, query, ret);
			/* Other code may lie just above a heap's, or where that of a worker was. */
			bool is_foreign = back > 0 || (r == -ESRCH && query->time_ns >= (*ret_isolate)->gone_ns);
			if (r < 0 && is_foreign)
				return -ENXIO;
			return r;
		}
		query->page -= V8_PAGE_BYTES;
	}
	return -ENXIO;
}

static uint32_t unknown_location(struct catalog *catalog, int error)
{
	uint32_t caveat;
	if (error == -ESTALE)
		caveat = catalog_caveat(
			catalog, "code-replaced",
			"were in JavaScript that V8 may have moved or freed before it could be read. It does that in a "
			"full garbage collection, so a program that has fewer of those loses fewer samples.");
	else if (error == -ESRCH)
		caveat = catalog_caveat(
			catalog, "code-replaced",
			"were in JavaScript whose process or worker ended, or freed it, before it could be "
			"read.");
	else
		caveat = catalog_caveat(catalog, "code-replaced",
					"were in JavaScript whose function could not be found, as when V8 has just "
					"discarded its optimized code.");
	return catalog_placeholder(catalog, UNKNOWN_NAME, UNKNOWN_NAME, caveat);
}

/* Enough of these make the sampler deliver its samples sooner; see live_code.c. */
static uint32_t give_up(struct v8_locator *locator, int error, uint64_t time_ns)
{
	struct resolver_context *context = locator->v8.process->context;
	if (error == -ESTALE && time_ns != locator->late_ns) {
		locator->late_ns = time_ns;
		live_code_count_late(context);
	}
	return unknown_location(&context->catalog, error);
}

/* For an address in no known isolate. A page that has been freed reads as zeroes, or not at all. */
static uint32_t locate_outside(struct v8_locator *locator, const struct v8_query *query)
{
	const struct v8 *v8 = &locator->v8;
	uint64_t page = query->address / V8_PAGE_BYTES;
	if (page == locator->foreign_page && query->time_ns < locator->foreign_ns)
		return NO_LOCATION;
	uint64_t before_ns = now_ns();
	if (v8_is_in_heap(v8, query->address))
		return give_up(locator, -ESTALE, query->time_ns);
	if (v8_read_word(v8, query->address) == 0 && v8_read_word(v8, query->address + sizeof(uint64_t)) == 0)
		return give_up(locator, -ESRCH, query->time_ns);
	locator->foreign_page = page;
	locator->foreign_ns = before_ns;
	return NO_LOCATION;
}

static void review_early_samples(struct v8_locator *locator, uint64_t time_ns)
{
	struct catalog *catalog = &locator->v8.process->context->catalog;
	if (v8_isolates_are_restless(&locator->isolates, locator->isolates.changed_ns[0]) &&
	    locator->isolates.changed_ns[0] > locator->early_ns) {
		uint32_t unknown = unknown_location(catalog, -ESTALE);
		vec_foreach(location, &locator->early_locations)
			catalog->locations.items[*location] = catalog->locations.items[unknown];
		locator->early_locations.count = 0;
	}
	if (time_ns > locator->early_ns + PROBATION_NS)
		vec_free(&locator->early_locations);
}

static struct known_caller *caller_slot(struct v8_locator *locator, uint64_t address, int32_t offset)
{
	if (!locator->callers)
		locator->callers = xcalloc(1U << CALLER_BITS, sizeof(*locator->callers));
	return &locator->callers[(address + (uint64_t)offset) * 0x9e3779b97f4a7c15 >> (64 - CALLER_BITS)];
}

static uint32_t recall_caller(struct v8_locator *locator, uint64_t address, int32_t offset, uint64_t time_ns)
{
	const struct known_caller *known = caller_slot(locator, address, offset);
	if (known->address != address || known->offset != offset || !known->isolate || time_ns < known->since_ns)
		return NO_LOCATION;
	if (known->isolate->polled_ns <= time_ns)
		v8_isolate_poll(&locator->isolates, known->isolate, time_ns);
	return known->epoch == known->isolate->epoch && !known->isolate->gone_ns ? known->location : NO_LOCATION;
}

/* `offset` is the one in bytecode, or INT32_MIN for an instruction. */
static uint32_t locate(struct v8_locator *locator, struct v8_query *query, int32_t offset, bool is_sample)
{
	struct catalog *catalog = &locator->v8.process->context->catalog;
	uint32_t location = is_sample ? NO_LOCATION : recall_caller(locator, query->address, offset, query->time_ns);
	if (location != NO_LOCATION)
		return location;
	if (query->time_ns > locator->tidied_ns + KEPT_WHEN_GONE_NS)
		forget_old_isolates(locator, query->time_ns);
	struct v8_isolate *isolate;
	struct v8_place *place;
	int r = find(locator, query, &isolate, &place);
	if (locator->early_locations.count > 0)
		review_early_samples(locator, query->time_ns);
	if (r == -ENXIO)
		return locate_outside(locator, query);
	if (query->is_bytecode && (r == -ENOENT || (r == 0 && offset >= (int64_t)place->size)))
		return NO_LOCATION;
	if (r < 0)
		return give_up(locator, r, query->time_ns);

	struct known_caller known = { query->address, offset,       0,
				      isolate,        place->epoch, MAX(place->since_ns, isolate->found_ns) };
	bool is_lasting = place->is_alive && !is_sample;
	int32_t place_offset = query->is_bytecode ? offset : (int32_t)(query->address - place->start);
	known.location = v8_code_rows_locate(&locator->isolates, isolate, place, place_offset, is_sample);
	if (is_lasting)
		*caller_slot(locator, query->address, offset) = known;
	if (query->time_ns >= isolate->found_ns || !isolate->had_collected)
		return known.location;

	/* An early sample gets a duplicate of the location, which can be taken back without touching later samples. */
	locator->early_ns = isolate->found_ns;
	return *vec_add(&locator->early_locations,
			catalog_add_location(catalog, catalog->locations.items[known.location]));
}

uint32_t v8_locate_code(struct v8_locator *locator, uint64_t address, uint64_t time_ns, bool is_caller)
{
	struct v8_query query = { address, time_ns };
	return locate(locator, &query, INT32_MIN, !is_caller);
}

const struct v8_place *v8_peek_code(struct v8_locator *locator, uint64_t address, uint64_t time_ns)
{
	struct v8_query query = { address, time_ns, .is_guess = true };
	struct v8_isolate *isolate;
	struct v8_place *place;
	return find(locator, &query, &isolate, &place) == 0 ? place : NULL;
}

uint32_t v8_locate_bytecode(struct v8_locator *locator, uint64_t bytecode_array, int32_t offset, uint64_t function,
			    uint64_t time_ns)
{
	struct v8_query query = { bytecode_array, time_ns, .is_bytecode = true, .closure = function };
	if (bytecode_array % sizeof(uint64_t) != 1 || offset < -1)
		return NO_LOCATION;
	return locate(locator, &query, offset, false);
}
