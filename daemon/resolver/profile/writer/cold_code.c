#include "daemon/resolver/profile/writer/cold_code.h"

#include "daemon/resolver/profile/writer/key_sort.h"

/* About what a window's own row in the profile takes. Windows that are closer than this are joined, and a code is cut
 * only if that saves more than it costs. */
#define WINDOW_ROW_BYTES 64
/* Cut code has turned hot with one in so many of an event's samples, and with at least so many. */
#define HOT_CODE_SHARE 50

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

void heat_init(struct heat *heat, const struct catalog *catalog, unsigned event_count)
{
	*heat = (struct heat){ event_count };
	heat->locations = xcalloc(catalog->locations.count * event_count, sizeof(*heat->locations));
}

void heat_clear(struct heat *heat)
{
	free(take_ptr(heat->locations));
}

bool heat_has_samples(const struct heat *heat, uint32_t location)
{
	for (unsigned event = 0; event < heat->event_count; event++)
		if (heat_at(heat, location)[event].samples > 0)
			return true;
	return false;
}

const struct place *places_end_of_code(const place_vec *places, const struct place *first)
{
	const struct place *end = first;
	while (end < places->items + places->count && end->code == first->code)
		end++;
	return end;
}

/* Whether the code of a place is not in the profile yet. */
static bool is_new(const struct cold_code *cold, const struct place *place)
{
	return !place->has_row && !cold_code_is_cut(cold, place->code);
}

static uint64_t count_new_bytes(const struct cold_code *cold, const struct choice *choice)
{
	uint64_t bytes = 0;
	vec_foreach(place, choice->places) {
		const struct code *code = choice->catalog->codes.items[place->code];
		bool is_first = place == choice->places->items || place[-1].code != place->code;
		if (is_first && code->is_sampled && is_new(cold, place))
			bytes += code->data.count;
	}
	return bytes;
}

static struct amount *add_up_methods(const struct catalog *catalog, const struct heat *heat)
{
	size_t events = heat->event_count;
	struct amount *methods = xcalloc(catalog->methods.count * events, sizeof(*methods));
	for (uint32_t id = 0; id < catalog->locations.count; id++) {
		if (!heat_has_samples(heat, id))
			continue;
		uint32_t method = catalog->codes.items[catalog->locations.items[id].code]->method;
		for (size_t event = 0; event < events; event++)
			amount_add(&methods[method * events + event], heat_at(heat, id)[event]);
	}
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
		if (!heat_has_samples(heat, place->location))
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
		if (own.samples > 0 &&
		    (own.samples * WARM_CODE_SHARE >= all.samples || own.weight > all.weight / WARM_CODE_SHARE))
			return true;
	}
	return false;
}

static bool can_be_cut(const struct choice *choice, const struct code *code)
{
	return code->is_sampled && code->size > WINDOW_ROW_BYTES && code->data.count >= code->size &&
	       code->cut_from == 0 && !is_warm(choice, code->method);
}

static float share_of(const struct heat *heat, uint32_t location)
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

static uint32_t cost_of(const struct candidate *candidate)
{
	return candidate->window.end - candidate->window.start + (candidate->is_whole ? 0 : WINDOW_ROW_BYTES);
}

static void add_windows(struct choice *choice, const struct place *place, const struct place *end)
{
	const struct code *code = choice->catalog->codes.items[place->code];
	for (struct candidate *last = NULL; place < end; place++) {
		if (place->has_row || !heat_has_samples(choice->heat, place->location))
			continue;
		uint32_t start = place->offset - MIN(place->offset, COLD_WINDOW_BYTES + COLD_WINDOW_LEAD_BYTES);
		if (!last || start > last->window.end + WINDOW_ROW_BYTES)
			last = vec_add(&choice->candidates, { { code->id, start } });
		last->window.end = MIN(place->offset + COLD_WINDOW_BYTES, code->size);
		last->share += share_of(choice->heat, place->location);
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
		bool is_cut_now = is_new(cold, first) && code->id != hottest && can_be_cut(choice, code);
		if (!is_cut_now && !cold_code_is_cut(cold, code->id))
			continue;
		size_t first_candidate = choice->candidates.count;
		add_windows(choice, first, end);
		if (is_cut_now)
			prefer_whole(choice, code, first_candidate);
		*vec_at(&cold->is_cut, code->id) = true;
	}
}

static void leave_out_coldest(struct cold_code *cold, struct choice *choice)
{
	if (!choice->candidates.items)
		return;
	_cleanup_vec_ keyed_vec by_density = { 0 };
	vec_foreach(candidate, &choice->candidates) {
		cold->window_bytes += cost_of(candidate);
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
		if (cold->window_bytes <= ALL_WINDOWS_BYTES || 100 * share > MAX_BARE_SAMPLES_PERCENT)
			break;
		candidate->is_left_out = true;
		cold->window_bytes -= cost_of(candidate);
	}
}

void cold_code_choose(struct cold_code *cold, const struct catalog *catalog, const struct heat *heat,
		      const place_vec *places, cold_window_vec *ret)
{
	struct choice choice = { catalog, heat, places };
	cold->sampled_bytes += count_new_bytes(cold, &choice);
	if (cold->sampled_bytes <= SMALL_PROFILE_CODE_BYTES || places->count == 0)
		return;
	choice.methods = add_up_methods(catalog, heat);
	find_candidates(cold, &choice);
	leave_out_coldest(cold, &choice);
	vec_foreach(candidate, &choice.candidates) {
		if (candidate->is_left_out)
			continue;
		if (candidate->is_whole)
			cold->is_cut.items[candidate->window.code] = false;
		else
			vec_add(ret, candidate->window);
	}
	free(choice.methods);
	vec_free(&choice.candidates);
}

bool cold_code_has_turned_hot(const struct cold_code *cold, const struct catalog *catalog, const struct heat *heat)
{
	if (cold->is_cut.count == 0)
		return false;
	_cleanup_free_ uint64_t *samples = xcalloc(cold->is_cut.count * heat->event_count, sizeof(*samples));
	for (uint32_t id = 0; id < catalog->locations.count; id++) {
		uint32_t code = catalog->locations.items[id].code;
		for (unsigned event = 0; event < heat->event_count && cold_code_is_cut(cold, code); event++) {
			uint64_t *sum = &samples[(size_t)code * heat->event_count + event];
			*sum += heat_at(heat, id)[event].samples;
			if (*sum >= MAX(HOT_CODE_SHARE, heat->total[event].samples / HOT_CODE_SHARE))
				return true;
		}
	}
	return false;
}
