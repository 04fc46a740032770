/* What has been read of one JVM's code cache: its blobs, its stubs, and the Java methods behind them.
 *
 * A sample is resolved some milliseconds after it was taken, and the JVM may have freed its code and reused the address
 * by then. This module decides whether the blob that is at an address now is the one that was sampled. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "daemon/resolver/runtimes/hotspot/stubs.h"

struct code_cache {
	struct vm *vm;
	struct method_cache methods;
	struct stubs stubs;
	struct blob_reader reader;
	VEC(struct blob *) blobs;    /* sorted by address, without overlaps */
	u64_vec ends;                /* of `blobs`, which a search would otherwise have to visit one by one */
	size_t last_found;           /* an index into `blobs`, tried first because each frame takes several lookups */
	uint32_t highest_compile_id; /* among the nmethods read so far */
	uint64_t stale_samples;      /* how many had a frame for which code_cache_find() gave -ESTALE */
	uint64_t last_stale_ns;      /* the time of the last of those */
};

/* `vm` is borrowed, and must outlive the cache. */
void code_cache_init(struct code_cache *cache, struct vm *vm);
void code_cache_clear(struct code_cache *cache);

/* Forgets the nmethods whose code is not marked. A later sample in one is its first again. */
void code_cache_collect(struct code_cache *cache, struct marks *marks);

/* Finds the blob that was at an address at time_ns, when a thread was running it or had it on its stack. Returns
 * -ENOENT if there was none, and -ESTALE if it may have been freed or replaced since. *ret is valid until the next
 * call. */
int code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time_ns, struct blob **ret);

/* Whether code_cache_find() would give this cached blob for an address in its code. It spares the search. */
bool code_cache_confirm(struct code_cache *cache, struct blob *blob, uint64_t time_ns);

/* The cached blob around an address, or NULL. This reads nothing from the JVM, which may have freed the blob since. */
struct blob *code_cache_peek(struct code_cache *cache, uint64_t address);

/* As code_cache_peek(), but only an nmethod that the last poll shows to be still there. */
const struct blob *code_cache_peek_alive(struct code_cache *cache, uint64_t address);

/* Reads the blob at an address that an instruction refers to, without caching it. Returns NULL if there is none. The
 * caller frees it. */
struct blob *code_cache_read_target(struct code_cache *cache, uint64_t address);
