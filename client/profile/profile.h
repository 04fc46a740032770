/* A profile that has been checked: every index is in range, and every string is plain text. */
#pragma once

#include "common/cursor.h"
#include "common/log.h"
#include "common/profile_check.h"

struct profile {
	Hotasm__Trial *trial;
	Hotasm__Profile *data;
	size_t event_count;
	VEC(const char *) strings;
	VEC(const char *) method_names; /* with a signature where overloads need it */
	struct arena *arena;
};

/* Makes the bytes of a profile file from what the daemon sends. */
void profile_file_make(const Hotasm__Trial *trial, struct cursor compressed, byte_vec *ret);

/* Reads a file into an empty *ret, for profile_parse(). It stops after the first bytes if they are not a profile's, so
 * a device or an endless pipe costs nothing. Returns a negative errno: -EFBIG past MAX_PROFILE_BYTES. */
int profile_file_read(int fd, byte_vec *ret);

/* Reads the bytes of a profile file, which need not outlive the result. A failure continues "cannot read X: ". */
int profile_parse(struct cursor file, struct profile **ret, struct failure *failure);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return profile->strings.items[id];
}

static inline const char *profile_method(const struct profile *profile, uint32_t id)
{
	return profile->method_names.items[id];
}

static inline const Hotasm__Code *profile_code_at(const struct profile *profile, uint32_t location)
{
	return profile->data->codes[profile->data->location_codes[location]];
}

/* The thread's state in a row of the counts. */
static inline uint32_t profile_state(const struct profile *profile, size_t row)
{
	return profile->data->n_count_states ? profile->data->count_states[row] : 0;
}

/* Whether an event's weights are nanoseconds. */
static inline bool profile_is_time(const struct profile *profile, size_t event)
{
	return event < profile->data->n_events && profile->data->events[event]->is_time;
}
