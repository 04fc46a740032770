/* A recording with no end, read one interval after another. It runs a transient trial, and starts another when the
 * daemon restarts or a limit ends the trial. Every sample is in one interval at most, and every gap is logged. */
#pragma once

#include "client/commands/recording/recording.h"
#include "client/profile/profile.h"

struct interval {
	struct profile *profile; /* the caller frees it */
	uint64_t start_unix_ns, duration_ns;
};

struct feed;

/* Starts the first trial, from a request that is ready but for its length. It borrows its arguments. Each function
 * that fails leaves the reason in the connection's failure, and the feed can then only be freed. */
int feed_start(struct recording *recording, struct daemon_connection *connection, uint64_t interval_ns,
	       struct feed **ret);
void feed_free(struct feed *feed);
DEFINE_CLEANUP(struct feed *, feed_free)

/* The rate that the daemon granted, or 0 with a period. */
uint32_t feed_frequency_hz(const struct feed *feed);

/* When feed_advance() has something to do. */
uint64_t feed_next_ns(const struct feed *feed);

/* Does what is due. If that gives an interval, it returns 1 and sets *ret. Otherwise it returns 0 or a failure. */
int feed_advance(struct feed *feed, struct interval *ret);

/* Stops the trial, and returns as feed_advance() does. Call it until the feed has ended, to get all that is left. */
int feed_stop(struct feed *feed, struct interval *ret);

/* Whether there will be no more intervals: the targets have exited, or someone has stopped the trial. */
bool feed_has_ended(const struct feed *feed);

/* The samples of all its trials by the daemon's own count, up to the last interval of each. */
uint64_t feed_samples(const struct feed *feed);

/* The samples that were taken but never reached a profile, because a buffer was full. */
uint64_t feed_lost_samples(const struct feed *feed);
