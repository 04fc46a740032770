/* Chooses what a large profile keeps of its cold code: a window around each sample.
 *
 * Nothing is cut while the sampled code has at most SMALL_PROFILE_CODE_BYTES. Past that, a code stays whole if its
 * method has 1/WARM_CODE_SHARE of an event, or if it has the hottest region, which every report lists.
 *
 * A window is cut at any byte, since to find where instructions begin would mean decoding all cold code at each
 * checkpoint. The client does that for the few windows that it shows, and COLD_WINDOW_LEAD_BYTES are there for it. */
#pragma once

#include "daemon/resolver/profile/counts.h"

struct cold_window {
	uint32_t start, end; /* offsets in the code */
};

/* All zeroes cuts nothing. */
struct cold_code {
	VEC(struct cold_window) windows; /* by code, and then ascending; they do not overlap */
	uint32_t *first_windows;         /* for each code and one more, the index at which its windows begin */
};

void cold_code_find(const struct catalog *catalog, const struct counts *counts, unsigned event_count,
		    struct cold_code *ret);
void cold_code_clear(struct cold_code *cold);

/* The number of a code's windows, which is 0 if it stays whole. */
static inline uint32_t cold_code_window_count(const struct cold_code *cold, uint32_t code)
{
	return cold->first_windows ? cold->first_windows[code + 1] - cold->first_windows[code] : 0;
}

/* The index of the window that holds a location, or -1. */
ssize_t cold_code_window_at(const struct cold_code *cold, struct location location);
