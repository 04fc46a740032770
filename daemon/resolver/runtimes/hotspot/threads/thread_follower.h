/* Gives a trial's threads their Java names, and the samples of a wall trial their Java states.
 *
 * A thread can end at any moment, and the JVM too, so a name is read at the thread's first sample. It is read again
 * ever more seldom while the thread has samples, and at each checkpoint; a renamed thread keeps the last name read. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/threads/wait_site.h"
#include "daemon/resolver/runtimes/runtime.h"

struct followed_thread {
	uint64_t address; /* of its JavaThread; 0 if none has been found, as for the collector's threads */
	uint64_t name_due_ns, name_interval_ns, state_due_ns;
	struct wait_site site; /* of its last sample */
	enum java_state state; /* likewise */
};

/* All zeroes but `vm` is a follower that knows no thread. */
struct thread_follower {
	struct vm *vm;
	VEC(struct followed_thread) threads;
	struct map by_tid;        /* an index into `threads`, plus 1 */
	uint64_t reread_ns;       /* the time that has gone into reading again what was known */
	bool is_older_than_trial; /* the JVM was running when the trial began */
};

void thread_follower_clear(struct thread_follower *follower);

/* Forgets the threads that have ended, unless their tids are keys of `listed_tids`. */
void thread_follower_forget_ended(struct thread_follower *follower, const struct map *listed_tids);

/* Names the sample's thread if that is due. Returns the sample's Java state as a string of the catalog, or 0. */
uint32_t thread_follower_sample(struct thread_follower *follower, const struct thread_sample *sample);

/* Names all of the JVM's threads among `threads`, and for a snapshot gives them their states. */
void thread_follower_describe(struct thread_follower *follower, const java_thread_vec *java, thread_vec *threads,
			      bool with_states);
