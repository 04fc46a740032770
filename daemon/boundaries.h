/* The boundaries between a trial's epochs, in the order of time. The sampler has this list, and the merger a copy. It
 * is never empty: its first entry says what held at time 0, or at the oldest time that is still of use. */
#pragma once

#include "common/base.h"
#include "common/cursor.h"
#include "daemon/messages.h"

/* The width of a trial's time buckets, until there would be more than MAX_BUCKETS. */
#define FIRST_BUCKET_NS (100 * NS_PER_MS)

typedef VEC(struct boundary_record) boundary_vec;

/* The end of such a list, which is never empty either. */
struct boundary_range {
	const struct boundary_record *items;
	size_t count;
};

/* Returns -EBADMSG for a record that no sampler could have sent. */
static inline int boundary_read(struct cursor body, struct boundary_record *ret)
{
	if (cursor_read(&body, ret) < 0 || ret->time_ns >= INT64_MAX || ret->paused_ns > ret->time_ns)
		return -EBADMSG;
	return memchr(ret->phase, '\0', sizeof(ret->phase)) ? 0 : -EBADMSG;
}

/* The boundary that holds at a time, and all later ones. */
static inline struct boundary_range boundaries_since(const boundary_vec *boundaries, uint64_t time_ns)
{
	size_t first = partition_point(boundaries->items + 1, boundaries->count - 1, it->time_ns <= time_ns);
	return (struct boundary_range){ boundaries->items + first, boundaries->count - first };
}

static inline void boundaries_drop_before(boundary_vec *boundaries, uint64_t time_ns)
{
	vec_remove(boundaries, 0, boundaries->count - boundaries_since(boundaries, time_ns).count);
}

/* Removes the boundary at a time, if nothing changes there. */
static inline void boundaries_undo(boundary_vec *boundaries, uint64_t time_ns)
{
	size_t index = boundaries->count - boundaries_since(boundaries, time_ns).count;
	const struct boundary_record *found = &boundaries->items[index];
	if (index > 0 && found->time_ns == time_ns && !found->is_mark && found->is_paused == found[-1].is_paused)
		vec_remove(boundaries, index, 1);
}

/* All the paused time up to time_ns, given the boundary that holds then. */
static inline uint64_t boundary_paused_ns(const struct boundary_record *boundary, uint64_t time_ns)
{
	bool is_growing = boundary->is_paused && time_ns > boundary->time_ns;
	return boundary->paused_ns + (is_growing ? time_ns - boundary->time_ns : 0);
}
