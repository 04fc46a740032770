#include "daemon/resolver/runtimes/hotspot/promotion.h"

#include "common/bounds.h"
#include "daemon/resolver/runtimes/hotspot/explain/history.h"
#include "daemon/resolver/runtimes/hotspot/nmethod_code.h"

/* A call in a new nmethod goes to a resolving stub until its first use patches it. After this many samples the calls on
 * the hot path have been patched, so a second copy of the code shows their real targets. So many make any nmethod warm,
 * however long the trial. */
#define WARM_SAMPLES 64
/* The JVM may exit or free an nmethod at any time, so one with this many samples and 1/HOT_SHARE of all is explained at
 * once. That is half the share at which a report lists a region. */
#define HOT_SAMPLES 4
#define HOT_SHARE 20
/* A hot nmethod is explained anew, with later calls and trap counts, whenever its samples have grown by this factor. */
#define REFRESH_FACTOR 8
/* How many bytes of code that is not hot may be explained, for --method. The cost of explaining goes by size, and a
 * program such as javac has samples in megabytes of code. */
#define ALLOWANCE_BYTES (16 * KIB)
#define ALLOWANCE_BYTES_PER_SAMPLE 2
/* Samples are asked for promptly while more than 1/STALE_SHARE of them came too late for their code to be read. */
#define STALE_SHARE 400

void promotion_clear(struct promotion *promotion)
{
	map_clear(&promotion->method_samples);
	map_clear(&promotion->cold_methods);
}

static bool is_small(const struct promotion *promotion)
{
	return promotion->sampled_bytes <= SMALL_PROFILE_CODE_BYTES;
}

/* In a small profile any new code may be the next hot spot. A wide one meets new code for ever, and prompt samples
 * would take more CPU time than all the rest, so there the JVM must have shown that it frees code. */
void promotion_note_new_code(const struct promotion *promotion)
{
	const struct code_cache *cache = promotion->cache;
	bool loses_samples = cache->stale_samples * STALE_SHARE > promotion->samples;
	if (is_small(promotion) || loses_samples || vm_is_freeing_code(cache->vm))
		cache->vm->process->context->has_new_jit_code = true;
}

static bool is_warm(const struct promotion *promotion, const struct blob *blob, uint64_t method_samples)
{
	const struct resolver_context *context = promotion->cache->vm->process->context;
	/* A sample in a safepoint poll has the poll's line, and only a sweep through Graal's code can tell its polls.
	 */
	if (is_small(promotion) || context->keeps_whole_code || blob->compiler == COMPILER_JVMCI)
		return true;
	return blob->samples >= WARM_SAMPLES ||
	       method_samples * WARM_CODE_SHARE >= MIN(promotion->samples, context->event_samples);
}

/* Expands a method's cold nmethods, which may get no further sample of their own. */
static void expand_method(struct promotion *promotion, uint32_t method, uint64_t time_ns)
{
	struct code_cache *cache = promotion->cache;
	map_put(&promotion->cold_methods, method, 0, false);
	cache->methods.sample_ns = 0;
	vec_foreach(blob, &cache->blobs)
		if ((*blob)->samples > 0 && (*blob)->method == method)
			nmethod_code_expand(&cache->methods, *blob, time_ns);
}

/* The share counts from the nmethod's first sample, so that code which gets hot late in a trial is hot at once. */
static bool is_hot(const struct promotion *promotion, const struct blob *blob)
{
	return blob->samples >= HOT_SAMPLES &&
	       (uint64_t)blob->samples * HOT_SHARE >= promotion->samples - blob->samples_before;
}

/* Whether the allowance for code that is not hot has room for an nmethod. If so, that room is taken. */
static bool take_allowance(struct promotion *promotion, const struct blob *blob)
{
	if (promotion->allowed_bytes + blob->code->size >
	    ALLOWANCE_BYTES + ALLOWANCE_BYTES_PER_SAMPLE * promotion->samples)
		return false;
	promotion->allowed_bytes += blob->code->size;
	return true;
}

static bool should_explain(struct promotion *promotion, const struct blob *blob)
{
	if (promotion->is_snapshot)
		return false;
	if (blob->explained_samples > 0) {
		uint64_t next = MAX((uint64_t)blob->explained_samples * REFRESH_FACTOR, WARM_SAMPLES);
		return blob->samples >= next && is_hot(promotion, blob);
	}
	if (is_hot(promotion, blob))
		return true;
	return blob->samples >= WARM_SAMPLES && take_allowance(promotion, blob);
}

void promotion_count_sample(struct promotion *promotion, struct blob *blob, uint32_t offset, uint64_t time_ns)
{
	struct code_cache *cache = promotion->cache;
	uint64_t method_samples = map_get(&promotion->method_samples, blob->method, 0) + 1;
	map_put(&promotion->method_samples, blob->method, 0, method_samples);
	blob->samples++;
	history_count_sample(&cache->methods, blob);
	if (blob->samples == 1) {
		blob->samples_before = promotion->samples - 1;
		promotion->sampled_bytes += blob->code->size;
		promotion_note_new_code(promotion);
	}

	bool was_expanded = blob->is_expanded;
	if (is_warm(promotion, blob, method_samples)) {
		nmethod_code_expand(&cache->methods, blob, time_ns);
		if (method_samples > blob->samples && map_get(&promotion->cold_methods, blob->method, 0))
			expand_method(promotion, blob->method, time_ns);
	}
	if (should_explain(promotion, blob))
		nmethod_code_explain(&cache->methods, blob, time_ns);
	else if (was_expanded && blob->samples == WARM_SAMPLES && blob->explained_samples == 0)
		nmethod_code_refresh(cache->vm, blob, time_ns);
	if (blob->is_expanded)
		return;
	nmethod_code_add_sample(&cache->methods, blob, offset);
	map_put(&promotion->cold_methods, blob->method, 0, true);
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE((*(struct blob *const *)b)->samples, (*(struct blob *const *)a)->samples);
}

void promotion_flush(struct promotion *promotion)
{
	struct code_cache *cache = promotion->cache;
	if (promotion->is_snapshot)
		return;
	vm_poll(cache->vm, UINT64_MAX);
	if (cache->vm->is_gone)
		return;
	_cleanup_vec_ VEC(struct blob *) waiting = { 0 };
	vec_foreach(blob, &cache->blobs)
		if ((*blob)->samples > 0 && (*blob)->explained_samples == 0)
			vec_add(&waiting, *blob);
	vec_sort(&waiting, compare_samples);
	cache->methods.sample_ns = 0;
	vec_foreach(blob, &waiting) {
		/* In a very short trial, a report may list code that has fewer than HOT_SAMPLES. */
		bool may_be_listed = (uint64_t)(*blob)->samples * HOT_SHARE >= promotion->samples;
		/* What is left is saved up for this nmethod, rather than spent on colder ones. */
		if (!may_be_listed && !take_allowance(promotion, *blob))
			break;
		nmethod_code_explain(&cache->methods, *blob, cache->vm->polled_ns);
	}
}
