/* Chooses what a large profile keeps of its cold code: windows around its samples.
 *
 * Nothing is cut while the sampled code has at most SMALL_PROFILE_CODE_BYTES. Past that, a code stays whole if its
 * method has 1/WARM_CODE_SHARE of an event, or if it has the hottest region, which every report lists. If the windows
 * pass ALL_WINDOWS_BYTES, those with the fewest samples for their size are left out, but never more than
 * MAX_BARE_SAMPLES_PERCENT of an event.
 *
 * A window is cut at any byte, since to find where instructions begin would mean decoding all cold code at each
 * checkpoint. The client does that for the few windows that it shows, and COLD_WINDOW_LEAD_BYTES are there for it. */
#pragma once

#include "common/bounds.h"
#include "daemon/resolver/profile/catalog.h"
#include "daemon/resolver/profile/counts.h"

#define ALL_WINDOWS_BYTES (512 * KIB)
#define MAX_BARE_SAMPLES_PERCENT 5

struct amount {
	uint64_t samples, weight;
};

/* Where the samples of a profile end. All zeroes is none. */
struct heat {
	unsigned event_count;
	struct amount total[MAX_EVENTS];
	struct amount *locations; /* event_count for each */
	size_t location_count;
	bool is_provisional; /* for a routine checkpoint, which is read only if the trial is killed */
	bool is_range;       /* its client adds it to others */
};

/* Makes room for the locations that the catalog has gained. */
void heat_prepare(struct heat *heat, const struct catalog *catalog, unsigned event_count);
void heat_clear(struct heat *heat);

static inline void amount_add(struct amount *to, struct amount amount)
{
	to->samples += amount.samples;
	to->weight += amount.weight;
}

static inline struct amount *heat_at(const struct heat *heat, uint32_t location)
{
	return &heat->locations[(size_t)location * heat->event_count];
}

static inline void heat_add(struct heat *heat, uint32_t location, const struct count_row *row)
{
	struct amount amount = { row->samples, row->weight };
	amount_add(&heat_at(heat, location)[row->event], amount);
	amount_add(&heat->total[row->event], amount);
}

/* A location's share of the samples, added up over the events. It is 0 only without samples. */
float heat_share(const struct heat *heat, uint32_t location);

/* A location of a profile. */
struct place {
	uint32_t location, code, offset, frame;
	float share;   /* of the samples, added up over the events; 0 if it has none */
	bool is_whole; /* its code was written whole for an earlier range */
};

typedef VEC(struct place) place_vec;

/* The end of the places that share the code of `first`. */
const struct place *places_end_of_code(const place_vec *places, const struct place *first);

struct cold_window {
	uint32_t code;
	uint32_t start, end; /* offsets in the code */
};

typedef VEC(struct cold_window) cold_window_vec;

/* What has been chosen for the ranges of one profile. All zeroes is nothing. */
struct cold_code {
	byte_vec is_cut;      /* by code */
	uint64_t whole_bytes; /* of the cold codes that were kept whole in place of their windows */
};

static inline bool cold_code_is_cut(const struct cold_code *cold, uint32_t code)
{
	return code < cold->is_cut.count && cold->is_cut.items[code];
}

/* Has a code decided anew. */
static inline void cold_code_forget(struct cold_code *cold, uint32_t code)
{
	if (code < cold->is_cut.count)
		cold->is_cut.items[code] = false;
}

/* Decides which of the codes that have no row are cut, and makes those whole that have turned warm. Appends to `ret`
 * all the windows of the profile. They and the places go by code, and then by offset. */
void cold_code_choose(struct cold_code *cold, const struct catalog *catalog, const struct heat *heat,
		      const place_vec *places, cold_window_vec *ret);
