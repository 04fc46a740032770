/* Decides how much is read of each sampled nmethod, and when. A program such as javac has samples in thousands of
 * them, and most get only one or two. So an nmethod is promoted by steps, as its samples grow:
 *
 *   cold  has its name, a copy of its bytes, and the lines of its sampled instructions.
 *   warm  is expanded: it has its whole line table, the names of its branch targets, and its comments.
 *   hot   is explained too; see explain/explain.h.
 *
 * Each step is taken at a sample, by the shares so far, since the JVM may have exited or freed the code by the time a
 * profile is written. A method that is warm at the end was so at its last sample, when the total was no greater. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/code_cache.h"

/* Starts out zeroed, except for `cache`, which is borrowed. */
struct promotion {
	struct code_cache *cache;
	uint64_t samples;         /* in the code cache; the locator counts them */
	uint64_t running_samples; /* of the process's running threads, wherever they were; 0 in a snapshot */
	struct map methods;       /* the samples of all the nmethods of a method, by the catalog's id of it */
	uint64_t sampled_bytes;   /* of the nmethods that have samples */
	uint64_t allowed_bytes;   /* of the nmethods that were explained without being hot */
	bool is_snapshot;         /* the trial will have no listings */
};

void promotion_clear(struct promotion *promotion);

/* Counts a sample at an offset in an nmethod's code, and gives blob->code what the nmethod has earned. One that is only
 * ever a caller needs none of that. */
void promotion_count_sample(struct promotion *promotion, struct blob *blob, uint32_t offset, uint64_t time_ns);

/* Once epochs have been dropped, this brings every count down to the samples that are left, so that shares are those of
 * the window. Call it in a collection, after code_cache_collect(). */
void promotion_collect(struct promotion *promotion, const struct marks *marks);

/* Code has had its first sample. This asks the sampler for prompt samples, if more such code could otherwise be lost.
 */
void promotion_note_new_code(const struct promotion *promotion);

/* Explains the sampled nmethods that are still waiting for it, hottest first, since a profile is about to be written.
 */
void promotion_flush(struct promotion *promotion);
