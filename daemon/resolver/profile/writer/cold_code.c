#include "daemon/resolver/profile/writer/cold_code.h"

#include "common/prefetch.h"
#include "daemon/resolver/profile/writer/key_sort.h"

/* About what a window's own row in the profile takes. Windows that are closer than this are joined, and a code is cut
 * only if that saves more than it costs. */
#define WINDOW_ROW_BYTES 64
/* Over a few seconds, hundreds of methods pass for warm by chance. In a routine checkpoint that takes so many samples,
 * or one in so many. */
#define SURELY_WARM_SAMPLES 32
#define SURELY_WARM_SHARE 100
/* A range can be so short that one sample is a warm share of it. */
#define LEAST_WARM_RANGE_SAMPLES 3

/* A window, or all of a code that is too small for windows to pay. */
struct candidate {
	struct cold_window window;
	float share; /* of the samples, added up over the events */
	bool is_whole, is_left_out;
};

struct choice {
	const struct catalog *catalog;
	const struct heat *heat;
	const place_vec *places;
	struct amount *methods; /* event_count for each method */
	VEC(struct candidate) candidates;
};

void heat_prepare(struct heat *heat, const struct catalog *catalog, unsigned event_count)
{
	size_t row_bytes = event_count * sizeof(*heat->locations), count = catalog->locations.count;
	/* Fresh memory from calloc() costs nothing where a short range has no samples. */
	if (!heat->locations) {
		*heat = (struct heat){ event_count, .locations = xcalloc(count, row_bytes), .location_count = count };
	} else if (count > heat->location_count) {
		heat->locations = xreallocarray(heat->locations, count * event_count + 1, sizeof(*heat->locations));
		memset(heat_at(heat, (uint32_t)heat->location_count), 0, (count - heat->location_count) * row_bytes);
		heat->location_count = count;
	}
}

void heat_clear(struct heat *heat)
{
	free(take_ptr(heat->locations));
}

float heat_share(const struct heat *heat, uint32_t location)
{
	float share = 0;
	for (unsigned event = 0; event < heat->event_count; event++) {
		struct amount own = heat_at(heat, location)[event], all = heat->total[event];
		if (own.samples > 0)
			share += MAX((float)own.samples / (float)all.samples,
				     (float)own.weight / (float)MAX(all.weight, 1));
	}
	return share;
}

const struct place *places_end_of_code(const place_vec *places, const struct place *first)
{
	const struct place *end = first;
	while (end < places->items + places->count && end->code == first->code)
		end++;
	return end;
}

static uint64_t count_sampled_bytes(const struct choice *choice)
{
	uint64_t bytes = 0;
	vec_foreach(place, choice->places) {
		if (place > choice->places->items && place[-1].code == place->code)
			continue;
		const struct code *code = choice->catalog->codes.items[place->code];
		if (code->is_sampled)
			bytes += code->data.count;
	}
	return bytes;
}

/* Returns event_count amounts for each code. */
static struct amount *add_up_codes(const struct catalog *catalog, const struct heat *heat)
{
	size_t events = heat->event_count;
	struct amount *codes = xcalloc(catalog->codes.count * events, sizeof(*codes));
	for (uint32_t id = 0; id < catalog->locations.count; id++)
		for (size_t event = 0; event < events; event++)
			amount_add(&codes[catalog->locations.items[id].code * events + event],
				   heat_at(heat, id)[event]);
	return codes;
}

static struct amount *add_up_methods(const struct catalog *catalog, const struct heat *heat)
{
	size_t events = heat->event_count;
	_cleanup_free_ struct amount *codes = add_up_codes(catalog, heat);
	struct amount *methods = xcalloc(catalog->methods.count * events, sizeof(*methods));
	for (size_t id = 0; id < catalog->codes.count; id++)
		for (size_t event = 0; event < events; event++)
			if (codes[id * events + event].samples > 0)
				amount_add(&methods[catalog->codes.items[id]->method * events + event],
					   codes[id * events + event]);
	return methods;
}

/* Of the codes that have bytes, the one with the hottest region of a default report. That goes by the first event that
 * has samples. */
static uint32_t find_hottest_region(const struct choice *choice)
{
	const struct heat *heat = choice->heat;
	unsigned event = 0;
	while (event + 1 < heat->event_count && heat->total[event].samples == 0)
		event++;
	uint32_t hottest = UINT32_MAX;
	uint64_t most = 0, weight = 0;
	const struct place *last = NULL;
	vec_foreach(place, choice->places) {
		__builtin_prefetch(heat_at(heat, vec_ahead(choice->places, place)->location));
		if (place->share == 0)
			continue;
		if (!last || last->code != place->code || place->offset - last->offset > DEFAULT_MERGE_MARGIN_BYTES)
			weight = 0;
		last = place;
		weight += heat_at(heat, place->location)[event].weight;
		if (weight > most && choice->catalog->codes.items[place->code]->data.count > 0) {
			hottest = place->code;
			most = weight;
		}
	}
	return hottest;
}

static bool is_warm(const struct choice *choice, uint32_t method)
{
	const struct heat *heat = choice->heat;
	for (size_t event = 0; event < heat->event_count; event++) {
		struct amount own = choice->methods[(size_t)method * heat->event_count + event];
		struct amount all = heat->total[event];
		if (heat->is_range && own.samples < LEAST_WARM_RANGE_SAMPLES)
			continue;
		bool may_be_chance = heat->is_provisional && own.samples < SURELY_WARM_SAMPLES;
		uint64_t one_in = may_be_chance ? SURELY_WARM_SHARE : WARM_CODE_SHARE;
		if (own.samples > 0 && (own.samples * one_in >= all.samples || own.weight > all.weight / one_in))
			return true;
	}
	return false;
}

static bool can_be_cut(const struct choice *choice, const struct code *code)
{
	return code->is_sampled && code->size > WINDOW_ROW_BYTES && code->data.count >= code->size &&
	       code->cut_from == 0 && !is_warm(choice, code->method);
}

static uint32_t cost_of(const struct candidate *candidate)
{
	return candidate->window.end - candidate->window.start + (candidate->is_whole ? 0 : WINDOW_ROW_BYTES);
}

static void add_windows(struct choice *choice, const struct place *place, const struct place *end)
{
	const struct code *code = choice->catalog->codes.items[place->code];
	for (struct candidate *last = NULL; place < end; place++) {
		if (place->share == 0)
			continue;
		uint32_t start = place->offset - MIN(place->offset, COLD_WINDOW_BYTES + COLD_WINDOW_LEAD_BYTES);
		if (!last || start > last->window.end + WINDOW_ROW_BYTES)
			last = vec_add(&choice->candidates, { { code->id, start } });
		last->window.end = MIN(place->offset + COLD_WINDOW_BYTES, code->size);
		last->share += place->share;
	}
}

/* Replaces a code's windows, which are the candidates from `first` on, with all of it if that takes no more. */
static void prefer_whole(struct choice *choice, const struct code *code, size_t first)
{
	struct candidate whole = { { code->id, 0, code->size }, .is_whole = true };
	uint64_t cost = WINDOW_ROW_BYTES;
	for (size_t i = first; i < choice->candidates.count; i++) {
		cost += cost_of(&choice->candidates.items[i]);
		whole.share += choice->candidates.items[i].share;
	}
	if (cost < code->size)
		return;
	choice->candidates.count = first;
	vec_add(&choice->candidates, whole);
}

static void find_candidates(struct cold_code *cold, struct choice *choice)
{
	const place_vec *places = choice->places;
	uint32_t hottest = find_hottest_region(choice);
	for (const struct place *first = places->items, *end; first < places->items + places->count; first = end) {
		end = places_end_of_code(places, first);
		const struct code *code = choice->catalog->codes.items[first->code];
		if (first->is_whole)
			continue;
		if (code->id == hottest || !can_be_cut(choice, code)) {
			cold_code_forget(cold, code->id);
			continue;
		}
		size_t first_candidate = choice->candidates.count;
		add_windows(choice, first, end);
		prefer_whole(choice, code, first_candidate);
		*vec_at(&cold->is_cut, code->id) = true;
	}
}

static void leave_out_coldest(const struct cold_code *cold, struct choice *choice)
{
	if (!choice->candidates.items)
		return;
	_cleanup_vec_ keyed_vec by_density = { 0 };
	uint64_t bytes = cold->whole_bytes;
	vec_foreach(candidate, &choice->candidates) {
		bytes += cost_of(candidate);
		/* Positive floats have the order of their bits. */
		float density = candidate->share / (float)cost_of(candidate);
		struct keyed *entry = vec_add(&by_density, { 0, (uint32_t)(candidate - choice->candidates.items) });
		memcpy(&entry->key, &density, sizeof(entry->key));
	}
	key_sort(&by_density);
	double share = 0;
	vec_foreach(entry, &by_density) {
		struct candidate *candidate = &choice->candidates.items[entry->value];
		share += candidate->share;
		if (bytes <= ALL_WINDOWS_BYTES || 100 * share > MAX_BARE_SAMPLES_PERCENT)
			break;
		candidate->is_left_out = true;
		bytes -= cost_of(candidate);
	}
}

void cold_code_choose(struct cold_code *cold, const struct catalog *catalog, const struct heat *heat,
		      const place_vec *places, cold_window_vec *ret)
{
	struct choice choice = { catalog, heat, places };
	if (cold->is_cut.count == 0 && count_sampled_bytes(&choice) <= SMALL_PROFILE_CODE_BYTES)
		return;
	choice.methods = add_up_methods(catalog, heat);
	find_candidates(cold, &choice);
	leave_out_coldest(cold, &choice);
	vec_foreach(candidate, &choice.candidates) {
		if (candidate->is_left_out)
			continue;
		if (!candidate->is_whole) {
			vec_add(ret, candidate->window);
			continue;
		}
		cold_code_forget(cold, candidate->window.code);
		cold->whole_bytes += cost_of(candidate);
	}
	free(choice.methods);
	vec_free(&choice.candidates);
}
