#include "daemon/resolver/runtimes/hotspot/promotion.h"

#include "common/bounds.h"
#include "daemon/resolver/runtimes/hotspot/explain/history.h"
#include "daemon/resolver/runtimes/hotspot/nmethod_code.h"

/* A call in a new nmethod goes to a resolving stub until its first use patches it. After this many samples the calls on
 * the hot path have been patched, so a second copy of the code shows their real targets. So many also make an nmethod
 * warm, however long the trial, if they are 1/WARM_CODE_SHARE of the samples of their own time. */
#define WARM_SAMPLES 64
/* The JVM may exit or free an nmethod at any time, so one with this many samples and 1/HOT_SHARE of all is explained at
 * once. That is half the share at which a report lists a region. */
#define HOT_SAMPLES 4
#define HOT_SHARE 20
/* In a wide program, hundreds of methods have that share for a moment. There it must last for this many samples. */
#define LASTING_HOT_SAMPLES 32
/* A hot nmethod is explained anew, with later calls and trap counts, whenever its samples have grown by this factor. */
#define REFRESH_FACTOR 8
/* How many bytes of code that is not hot may be explained, for --method. The cost of explaining goes by size, and a
 * program such as javac has samples in megabytes of code. */
#define ALLOWANCE_BYTES (16 * KIB)
#define SAMPLES_PER_ALLOWED_BYTE 2
#define MAX_ALLOWANCE_BYTES (256 * KIB)
/* Samples are asked for promptly while more than 1/STALE_SHARE of them came too late for their code to be read. */
#define STALE_SHARE 400

/* A value of promotion->methods is a count of samples, with this bit set if the method may have a cold nmethod. */
#define HAS_COLD_NMETHOD (1ULL << 63)

void promotion_clear(struct promotion *promotion)
{
	map_clear(&promotion->methods);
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
	bool frees_sampled_code =
		vm_is_freeing_code(cache->vm) && cache->vm->kept_from_ns == cache->vm->epoch_changed_ns;
	if (is_small(promotion) || loses_samples || frees_sampled_code)
		cache->vm->process->context->has_new_jit_code = true;
}

static bool is_warm(const struct promotion *promotion, const struct blob *blob, uint64_t method_samples)
{
	const struct resolver_context *context = promotion->cache->vm->process->context;
	/* A sample in a safepoint poll has the poll's line, and only a sweep through Graal's code can tell its polls.
	 */
	if (blob->compiler == COMPILER_JVMCI)
		return true;
	if (context->catalog.omits_instructions)
		return false;
	if (is_small(promotion) || context->keeps_whole_code)
		return true;
	bool ends_round = blob->samples % WARM_SAMPLES == 0;
	if (ends_round && promotion->samples - blob->samples_before_round <= (uint64_t)WARM_SAMPLES * WARM_CODE_SHARE)
		return true;
	uint64_t process_samples = MAX(promotion->samples, promotion->running_samples);
	return method_samples * WARM_CODE_SHARE >= MIN(process_samples, context->event_samples);
}

/* Expands a method's cold nmethods, which may get no further sample of their own. */
static void expand_method(struct promotion *promotion, uint32_t method, uint64_t time_ns)
{
	struct code_cache *cache = promotion->cache;
	cache->methods.sample_ns = 0;
	vec_foreach(blob, &cache->blobs)
		if ((*blob)->method == method && (*blob)->samples > 0)
			nmethod_code_expand(&cache->methods, *blob, time_ns);
}

/* The share counts from the nmethod's first sample, so that code which gets hot late in a trial is hot at once. */
static bool is_hot(const struct promotion *promotion, const struct blob *blob)
{
	bool may_start_late = is_small(promotion) || blob->samples >= LASTING_HOT_SAMPLES;
	uint64_t total = promotion->samples - (may_start_late ? blob->samples_before : 0);
	return blob->samples >= HOT_SAMPLES && (uint64_t)blob->samples * HOT_SHARE >= total;
}

/* Whether the allowance for code that is not hot has room for an nmethod. If so, that room is taken. */
static bool take_allowance(struct promotion *promotion, const struct blob *blob)
{
	uint64_t allowance = MIN(ALLOWANCE_BYTES + promotion->samples / SAMPLES_PER_ALLOWED_BYTE, MAX_ALLOWANCE_BYTES);
	if (promotion->allowed_bytes + blob->code->size > allowance)
		return false;
	promotion->allowed_bytes += blob->code->size;
	return true;
}

static bool may_explain(const struct promotion *promotion)
{
	return !promotion->is_snapshot && !promotion->cache->vm->process->context->catalog.omits_instructions;
}

static bool should_explain(struct promotion *promotion, const struct blob *blob)
{
	if (!may_explain(promotion))
		return false;
	if (blob->explained_samples > 0) {
		uint64_t next = MAX((uint64_t)blob->explained_samples * REFRESH_FACTOR, WARM_SAMPLES);
		return blob->samples >= next && is_hot(promotion, blob);
	}
	if (is_hot(promotion, blob))
		return true;
	return blob->samples >= WARM_SAMPLES && blob->is_expanded && take_allowance(promotion, blob);
}

void promotion_count_sample(struct promotion *promotion, struct blob *blob, uint32_t offset, uint64_t time_ns)
{
	struct code_cache *cache = promotion->cache;
	uint64_t value = map_get(&promotion->methods, blob->method, 0),
		 method_samples = (value & ~HAS_COLD_NMETHOD) + 1;
	bool has_cold_nmethod = value & HAS_COLD_NMETHOD;
	if (blob->samples % WARM_SAMPLES == 0)
		blob->samples_before_round = promotion->samples - 1;
	blob->samples++;
	history_count_sample(&cache->methods, blob);
	if (blob->samples == 1) {
		blob->samples_before = promotion->samples - 1;
		promotion->sampled_bytes += blob->code->size;
		/* The JVM's own C++ is as cold as its Java code is wide; see warmth.h. */
		cache->vm->process->context->sampled_bytes += blob->code->size;
		promotion_note_new_code(promotion);
	}

	bool was_expanded = blob->is_expanded;
	if (is_warm(promotion, blob, method_samples)) {
		nmethod_code_expand(&cache->methods, blob, time_ns);
		if (has_cold_nmethod && method_samples > blob->samples)
			expand_method(promotion, blob->method, time_ns);
		has_cold_nmethod = false;
	}
	if (should_explain(promotion, blob))
		nmethod_code_explain(&cache->methods, blob, time_ns);
	else if (was_expanded && blob->samples == WARM_SAMPLES && blob->explained_samples == 0)
		nmethod_code_refresh(cache->vm, blob, time_ns);
	if (!blob->is_expanded)
		nmethod_code_add_sample(&cache->methods, blob, offset);
	has_cold_nmethod |= !blob->is_expanded;
	map_put(&promotion->methods, blob->method, 0, method_samples | (has_cold_nmethod ? HAS_COLD_NMETHOD : 0));
}

/* Moves a past value of promotion->samples so that it stays as far behind the total, when that falls to `total`. */
static uint64_t rebase(const struct promotion *promotion, uint64_t past, uint64_t total)
{
	return total - MIN(promotion->samples - past, total);
}

/* An nmethod keeps at least one sample, so that its next does not count as its first. */
static void recount(struct promotion *promotion, struct blob *blob, uint64_t kept_samples, uint64_t total)
{
	blob->samples = (uint32_t)MIN(blob->samples, MAX(kept_samples, 1));
	blob->explained_samples = MIN(blob->explained_samples, blob->samples);
	blob->samples_before = rebase(promotion, blob->samples_before, total);
	blob->samples_before_round = rebase(promotion, blob->samples_before_round, total);
	uint64_t value = map_get(&promotion->methods, blob->method, 0) + blob->samples;
	map_put(&promotion->methods, blob->method, 0, value | (blob->is_expanded ? 0 : HAS_COLD_NMETHOD));
	promotion->sampled_bytes += blob->code->size;
}

void promotion_collect(struct promotion *promotion, const struct marks *marks)
{
	struct code_cache *cache = promotion->cache;
	if (!marks->code_samples) {
		map_retain(&promotion->methods, marks->methods[it->a]);
		return;
	}
	uint64_t total = 0, explained_bytes = 0;
	vec_foreach(blob, &cache->blobs)
		if ((*blob)->samples > 0)
			total += MIN(marks->code_samples[(*blob)->code->id], (*blob)->samples);
	map_clear(&promotion->methods);
	promotion->sampled_bytes = 0;
	vec_foreach(entry, &cache->blobs) {
		struct blob *blob = *entry;
		if (blob->samples == 0)
			continue;
		recount(promotion, blob, marks->code_samples[blob->code->id], total);
		explained_bytes += blob->explained_samples > 0 ? blob->code->size : 0;
	}
	double kept_share = (double)total / (double)MAX(promotion->samples, 1);
	cache->stale_samples = (uint64_t)((double)cache->stale_samples * kept_share);
	promotion->running_samples = (uint64_t)((double)promotion->running_samples * kept_share);
	promotion->allowed_bytes = MIN(promotion->allowed_bytes, explained_bytes);
	promotion->samples = total;
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE((*(struct blob *const *)b)->samples, (*(struct blob *const *)a)->samples);
}

void promotion_flush(struct promotion *promotion)
{
	struct code_cache *cache = promotion->cache;
	if (!may_explain(promotion))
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
