/* Takes the sampler's records and makes profiles of them. It takes its time from the records and does no I/O with the
 * sampler, so tests can replay a stream. */
#pragma once

#include "daemon/messages.h"

struct resolver;

/* Opens files of its own in /proc, so it comes before the sandbox. */
struct resolver *resolver_new(const struct setup_record *setup);
void resolver_free(struct resolver *resolver);
DEFINE_CLEANUP(struct resolver *, resolver_free)

/* Handles one record after the setup, and closes or keeps its descriptors. A checkpoint appends a compressed profile to
 * `profile`. Returns 1 after the last checkpoint, 0 after any other record, and -EBADMSG for a malformed one. */
int resolver_handle(struct resolver *resolver, const struct record_header *header, struct cursor body, int *fds,
		    byte_vec *profile);

/* Does a little of the work that was put off. Returns false if there was none. */
bool resolver_work(struct resolver *resolver);

/* The next thing that the sampler should be told, or 0. */
enum resolver_signal resolver_take_signal(struct resolver *resolver);
