#include "daemon/resolver/profile/cold_code.h"

/* About what a window's own row in the profile takes. Windows that are closer than this are joined, and a code is cut
 * only if that saves more than it costs. */
#define WINDOW_ROW_BYTES 64

struct amount {
	uint64_t samples, weight;
};

/* A location in which samples end. */
struct place {
	uint32_t offset;
	uint64_t weight; /* of the main event, which is the first that has samples */
};

struct heat {
	unsigned event_count;
	struct amount total[MAX_EVENTS];
	struct amount *methods; /* event_count for each method */
	struct place *places;   /* by code, and then ascending */
	uint32_t *first_places; /* for each code and one more */
};

static void heat_clear(struct heat *heat)
{
	free(heat->methods);
	free(heat->places);
	free(heat->first_places);
}

static bool is_small(const struct catalog *catalog)
{
	uint64_t bytes = 0;
	vec_foreach(code, &catalog->codes)
		bytes += (*code)->is_sampled ? (*code)->data.count : 0;
	return bytes <= SMALL_PROFILE_CODE_BYTES;
}

static void add_amount(struct amount *to, struct amount amount)
{
	to->samples += amount.samples;
	to->weight += amount.weight;
}

/* Returns event_count amounts for each location. */
static struct amount *add_up_locations(const struct catalog *catalog, const struct counts *counts, struct heat *heat)
{
	struct amount *amounts = xcalloc(catalog->locations.count * heat->event_count, sizeof(*amounts));
	struct count_reader reader = counts_read(counts);
	for (struct count_row row; count_reader_next(&reader, &row);) {
		size_t location = stack_table_get(&counts->stacks, row.stack).location;
		add_amount(&amounts[location * heat->event_count + row.event],
			   (struct amount){ row.samples, row.weight });
		add_amount(&heat->total[row.event], (struct amount){ row.samples, row.weight });
	}
	return amounts;
}

static bool has_samples(const struct amount *amounts, unsigned event_count)
{
	for (unsigned event = 0; event < event_count; event++)
		if (amounts[event].samples > 0)
			return true;
	return false;
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct place *)a)->offset, ((const struct place *)b)->offset);
}

static void measure_heat(const struct catalog *catalog, const struct counts *counts, struct heat *heat)
{
	size_t events = heat->event_count, code_count = catalog->codes.count, main_event = 0;
	_cleanup_free_ struct amount *amounts = add_up_locations(catalog, counts, heat);
	while (main_event + 1 < events && heat->total[main_event].samples == 0)
		main_event++;

	/* A counting sort by code. Each code's index starts at the end of its places, and moves down as they come. */
	uint32_t *first = heat->first_places = xcalloc(code_count + 1, sizeof(*first));
	for (size_t i = 0; i < catalog->locations.count; i++)
		first[catalog->locations.items[i].code] += has_samples(&amounts[i * events], heat->event_count);
	for (size_t code = 1; code <= code_count; code++)
		first[code] += first[code - 1];
	heat->places = xcalloc(first[code_count], sizeof(*heat->places));
	heat->methods = xcalloc(catalog->methods.count * events, sizeof(*heat->methods));
	for (size_t i = 0; i < catalog->locations.count; i++) {
		const struct location *location = &catalog->locations.items[i];
		const struct amount *own = &amounts[i * events];
		if (!has_samples(own, heat->event_count))
			continue;
		heat->places[--first[location->code]] = (struct place){ location->offset, own[main_event].weight };
		for (size_t event = 0; event < events; event++)
			add_amount(&heat->methods[catalog->codes.items[location->code]->method * events + event],
				   own[event]);
	}
	for (size_t code = 0; code < code_count; code++)
		qsort(heat->places + first[code], first[code + 1] - first[code], sizeof(struct place), compare_places);
}

/* Of the codes that have bytes, the one with the hottest region of a default report. */
static uint32_t find_hottest_region(const struct catalog *catalog, const struct heat *heat)
{
	uint32_t hottest = 0;
	uint64_t most = 0;
	for (uint32_t code = 0; code < catalog->codes.count; code++) {
		if (catalog->codes.items[code]->data.count == 0)
			continue;
		uint64_t weight = 0, last = 0;
		for (size_t i = heat->first_places[code]; i < heat->first_places[code + 1]; i++) {
			const struct place *place = &heat->places[i];
			weight = place->weight + (place->offset - last <= DEFAULT_MERGE_MARGIN_BYTES ? weight : 0);
			last = place->offset;
			hottest = weight > most ? code : hottest;
			most = MAX(most, weight);
		}
	}
	return hottest;
}

static bool is_warm(const struct heat *heat, uint32_t method)
{
	for (size_t event = 0; event < heat->event_count; event++) {
		struct amount own = heat->methods[(size_t)method * heat->event_count + event], all = heat->total[event];
		if (own.samples > 0 &&
		    (own.samples * WARM_CODE_SHARE >= all.samples || own.weight > all.weight / WARM_CODE_SHARE))
			return true;
	}
	return false;
}

static void add_windows(struct cold_code *cold, const struct heat *heat, const struct code *code)
{
	size_t first = cold->windows.count;
	for (size_t i = heat->first_places[code->id]; i < heat->first_places[code->id + 1]; i++) {
		uint32_t offset = heat->places[i].offset;
		uint32_t start = offset - MIN(offset, COLD_WINDOW_BYTES + COLD_WINDOW_LEAD_BYTES);
		uint32_t end = MIN(offset + COLD_WINDOW_BYTES, code->size);
		struct cold_window *last =
			cold->windows.count > first ? &cold->windows.items[cold->windows.count - 1] : NULL;
		if (last && start <= last->end + WINDOW_ROW_BYTES)
			last->end = end;
		else
			vec_add(&cold->windows, { start, end });
	}
	uint64_t cost = WINDOW_ROW_BYTES;
	for (size_t i = first; i < cold->windows.count; i++)
		cost += cold->windows.items[i].end - cold->windows.items[i].start + WINDOW_ROW_BYTES;
	if (cost >= code->size)
		cold->windows.count = first;
}

void cold_code_find(const struct catalog *catalog, const struct counts *counts, unsigned event_count,
		    struct cold_code *ret)
{
	*ret = (struct cold_code){ 0 };
	if (event_count == 0 || is_small(catalog))
		return;
	_cleanup_(heat_clear) struct heat heat = { event_count };
	measure_heat(catalog, counts, &heat);
	uint32_t hottest = find_hottest_region(catalog, &heat);
	ret->first_windows = xcalloc(catalog->codes.count + 1, sizeof(*ret->first_windows));
	for (uint32_t id = 0; id < catalog->codes.count; id++) {
		const struct code *code = catalog->codes.items[id];
		bool can_be_cut = code->is_sampled && code->data.count >= code->size && code->cut_from == 0;
		if (can_be_cut && id != hottest && !is_warm(&heat, code->method))
			add_windows(ret, &heat, code);
		ret->first_windows[id + 1] = (uint32_t)ret->windows.count;
	}
}

void cold_code_clear(struct cold_code *cold)
{
	vec_free(&cold->windows);
	free(cold->first_windows);
}

ssize_t cold_code_window_at(const struct cold_code *cold, struct location location)
{
	uint32_t count = cold_code_window_count(cold, location.code);
	if (count == 0)
		return -1;
	const struct cold_window *windows = cold->windows.items + cold->first_windows[location.code];
	size_t index = partition_point(windows, count, it->end <= location.offset);
	return index < count && windows[index].start <= location.offset ? windows + index - cold->windows.items : -1;
}
