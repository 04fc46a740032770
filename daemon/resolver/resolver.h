/* The core of the resolver. It follows the sampler's records of processes, mappings and threads, resolves and counts
 * each sample, and writes a profile at each checkpoint. It does no I/O with the sampler (inbox.c does), so tests can
 * replay records through it. */
#pragma once

#include "daemon/messages.h"

struct resolver;

/* It opens a file in /proc, so call it before sandbox_enter(). */
struct resolver *resolver_new(const struct setup_record *setup);
void resolver_free(struct resolver *resolver);
DEFINE_CLEANUP(struct resolver *, resolver_free)

/* Handles one record after the setup, and closes or keeps its descriptors. A checkpoint lends a compressed profile
 * until the next call. Returns 1 after the last checkpoint, 0 after any other record, and -EBADMSG for a malformed one.
 */
int resolver_handle(struct resolver *resolver, const struct record_header *header, struct cursor body, int *fds,
		    struct cursor *ret_profile);

/* Does one small step of deferred work, such as reading source lines, while no record is waiting. Returns false if
 * there was none. */
bool resolver_work(struct resolver *resolver);

/* Returns the next signal to send to the sampler, or 0 if there is none. */
enum resolver_signal resolver_take_signal(struct resolver *resolver);

/* The capture plans that have been made since the last call, as struct plan_message, valid until the next record. */
struct cursor resolver_take_plans(struct resolver *resolver);
