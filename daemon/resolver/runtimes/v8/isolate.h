/* An isolate is one JavaScript heap, with its own code and scripts: the main thread has one, and so has each worker.
 * This finds them, and keeps the guard against moved and freed objects.
 *
 * Only a mark-compact collection moves or frees code, bytecode and what describes them. An "epoch" is the time between
 * two of those. What ran in an epoch stays in place until its end, so a read is right for a sample if both fall in one
 * epoch. The count of collections is polled once for each batch of samples, and again after each read. */
#pragma once

#include "daemon/resolver/runtimes/v8/objects.h"

struct v8_isolate {
	uint64_t address, heap; /* of the C++ objects Isolate and Heap */
	uint64_t script_list;   /* the address of that root */
	/* The address and the value of a root that never changes. V8 puts its pages at random addresses, so the value
	 * tells this isolate from a later one in the same memory. */
	uint64_t marker_root, marker;
	uint32_t mark_compacts;
	uint64_t epoch;     /* no two isolates of a process share a number */
	uint64_t stable_ns; /* the epoch had begun by then; UINT64_MAX during a collection */
	uint64_t found_ns, polled_ns;
	uint64_t gone_ns;   /* when it was found disposed of, or its process ended; or 0 */
	bool had_collected; /* before it was found, so its first epoch is only presumed to cover earlier samples */
	/* What other modules know of it. Their owner frees them; see locator.c. */
	struct v8_scripts *scripts;
	struct v8_codes *codes;
};

struct v8_isolates {
	struct v8 *v8;
	VEC(struct v8_isolate *) all;
	struct map by_page;
	struct map refused; /* when each page was last found to have no isolate */
	uint64_t last_epoch;
	uint64_t changed_ns[2]; /* when the last two collections or disposals were noticed, the latest first */
	uint64_t disposed_ns;
};

/* Whether an address is in a page that seems to be a heap's, even if its isolate cannot be read just now. */
bool v8_is_in_heap(const struct v8 *v8, uint64_t address);

/* The isolate whose heap holds an address, polled since time_ns; or NULL. It may be gone. */
struct v8_isolate *v8_isolate_at(struct v8_isolates *isolates, uint64_t address, uint64_t time_ns);

/* Reads the count of collections, unless that has been done since time_ns. UINT64_MAX forces it. */
void v8_isolate_poll(struct v8_isolates *isolates, struct v8_isolate *isolate, uint64_t time_ns);

/* Whether collections or disposals had been coming several times a second at a time. */
bool v8_isolates_are_restless(const struct v8_isolates *isolates, uint64_t time_ns);

/* Frees one isolate, whose `scripts` and `codes` must have been freed. */
void v8_isolates_remove(struct v8_isolates *isolates, struct v8_isolate *isolate);
void v8_isolates_clear(struct v8_isolates *isolates);
