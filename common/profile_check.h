/* Validation of a Profile message. Whoever reads one that another process wrote calls this before using any index. */
#pragma once

#include "proto/profile.pb-c.h"

/* The values of count_states: running, sleeping, disk and stopped. */
#define STATE_COUNT 4

/* Checks every length, index and order that profile.proto promises, for a trial of event_count events. Returns the
 * name of the first table that is wrong, or NULL. The strings are counted, but their bytes are still untrusted. */
const char *profile_check(const Hotasm__Profile *data, size_t event_count);

/* Codes that are unpacked one at a time. next() gives NULL for one that does not decode, and its result need only last
 * until the next call. */
struct code_stream {
	size_t count;
	const Hotasm__Code *(*next)(void *context);
	void *context;
};

/* Like profile_check(), with `codes` in place of the message's own. */
const char *profile_check_with_codes(const Hotasm__Profile *data, size_t event_count, struct code_stream codes);

/* Ends the detail of a cold nmethod, which has lines only at its samples, and no comments or names of targets. */
#define UNANNOTATED_DETAIL "too few samples to annotate"

/* Ends the detail of a window of cold code, and of code that was cut, whether or not it kept any window. */
#define COLD_DETAIL "(see --whole-code)"
