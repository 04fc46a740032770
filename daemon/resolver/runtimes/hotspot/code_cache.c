#include "daemon/resolver/runtimes/hotspot/code_cache.h"

#include "common/os/clock.h"

/* An nmethod counts as recent if its compile id is this close to the highest one seen. */
#define RECENT_COMPILATIONS 200
/* Cold nmethods keep their ScopeDescs for their next samples. At this much, all are dropped, and read again on need. */
#define MAX_SCOPE_DESC_BYTES (4 * MIB)
#define MAX_READ_ATTEMPTS 4
#define CACHE_LINE_BYTES 64

void code_cache_init(struct code_cache *cache, struct vm *vm)
{
	*cache = (struct code_cache){ .vm = vm, .methods.vm = vm, .stubs.vm = vm, .reader.methods = &cache->methods };
}

void code_cache_clear(struct code_cache *cache)
{
	vec_foreach(blob, &cache->blobs)
		blob_free(*blob);
	vec_free(&cache->blobs);
	vec_free(&cache->ends);
	blob_reader_clear(&cache->reader);
	method_cache_clear(&cache->methods);
	stubs_clear(&cache->stubs);
}

void code_cache_collect(struct code_cache *cache, struct marks *marks)
{
	size_t kept = 0;
	vec_foreach(entry, &cache->blobs) {
		struct blob *blob = *entry;
		if (blob->is_nmethod && !marks_has_code(marks, blob->code)) {
			blob_free(blob);
			continue;
		}
		marks_keep_string(marks, blob->name);
		marks_keep_method(marks, blob->method);
		marks_filter_locations(marks, &blob->call_sites);
		cache->ends.items[kept] = blob->end;
		cache->blobs.items[kept++] = blob;
	}
	cache->blobs.count = cache->ends.count = kept;
	method_cache_collect(&cache->methods, marks);
	stubs_collect(&cache->stubs, marks);
}

/* Takes ownership of a blob, and frees the cached blobs that it overlaps, since the JVM must have freed those. */
static void insert(struct code_cache *cache, struct blob *blob)
{
	size_t first = vec_partition_point(&cache->ends, *it <= blob->address), end = first;
	while (end < cache->blobs.count && cache->blobs.items[end]->address < blob->end)
		end++;
	if (first < end)
		process_forget_steps(cache->vm->process);
	for (size_t i = first; i < end; i++)
		blob_free(cache->blobs.items[i]);
	if (first < end) {
		vec_remove(&cache->blobs, first, end - first);
		vec_remove(&cache->ends, first, end - first);
	}
	vec_insert(&cache->blobs, first, blob);
	vec_insert(&cache->ends, first, blob->end);
}

/* No poll tells what a JVM did between the last one and its exit, so one that was busy freeing code may have gone on.
 */
static bool may_have_freed_unseen(const struct vm *vm, uint64_t time_ns)
{
	return vm->is_gone && time_ns > vm->polled_ns && vm_is_freeing_code(vm);
}

/* Whether a blob has run since the JVM could last begin to free it, and so was still there at the last poll. A
 * collection by itself frees no nmethod, except one for OSR; see valid_after(). */
static bool has_run_since_freeing(const struct vm *vm, const struct blob *blob)
{
	bool outlasts_collections = blob->is_nmethod && blob->osr_bci < 0;
	return blob->ran_ns > vm->epoch_changed_ns && (outlasts_collections || blob->ran_ns > vm->collected_ns);
}

/* Whether a cached blob had not yet been freed at time_ns. Its header is read again only as the last resort. */
static bool confirm_alive(const struct vm *vm, struct blob *blob, uint64_t time_ns)
{
	if (time_ns <= blob->confirmed_ns)
		return true;
	if (blob->is_nmethod && may_have_freed_unseen(vm, time_ns))
		return false;
	/* Without the JVM's own epoch, sweeps go unnoticed, so it is relied on only once the JVM has exited and nothing
	 * else can be. */
	if (has_run_since_freeing(vm, blob) && (vm_has_epoch(vm) || vm->is_gone))
		return true;
	uint64_t now = now_ns();
	if (!blob_is_intact(vm, blob))
		return false;
	blob->confirmed_ns = now;
	return true;
}

static bool is_recent(const struct code_cache *cache, const struct blob *blob)
{
	return blob->is_nmethod && blob->compile_id + (uint64_t)RECENT_COMPILATIONS > cache->highest_compile_id;
}

/* The time after which samples at the address of a newly read blob must be its own: the last change of the epoch
 * that can have freed what was sampled.
 *
 * Up to JDK 19 there is an exception. A sweep that is under way frees an OSR nmethod as soon as a collection unloads
 * it, with no change of the sweep count. Only a recent nmethod can have taken its place, so for recent ones the last
 * collection that may have met a sweep counts too. */
static uint64_t valid_after(const struct code_cache *cache, const struct blob *blob)
{
	const struct vm *vm = cache->vm;
	if (vm->layout.symbols[VM_SWEEP_COUNT] && is_recent(cache, blob))
		return MAX(vm->epoch_changed_ns, vm->collected_in_sweep_ns);
	return blob->is_nmethod ? vm->kept_from_ns : vm->epoch_changed_ns;
}

/* Reads a blob, and leaves the last poll such that valid_after() accounts for code that was freed just before.
 *
 * The poll that followed the sample is enough for an nmethod that is older than it. A newer one may have a Method that
 * has replaced an unloaded one since, and the method cache must learn of that first. */
static struct blob *read_after_poll(struct code_cache *cache, uint64_t address, uint64_t time_ns)
{
	struct vm *vm = cache->vm;
	struct unloading *unloading = &cache->methods.unloading;
	for (int attempt = 0; attempt < MAX_READ_ATTEMPTS; attempt++) {
		struct blob *blob = blob_read(&cache->reader, address);
		bool is_old = blob && blob->is_nmethod && !is_recent(cache, blob) && time_ns > vm->epoch_changed_ns;
		if (is_old && vm_has_same_epoch(vm))
			return blob;
		vm_poll(vm, UINT64_MAX);
		if (!blob || !blob->is_nmethod || !unloading->counter)
			return blob;
		uint64_t epoch = unloading->epoch;
		unloading_poll(unloading, vm);
		if (unloading->epoch == epoch)
			return blob;
		blob_free(blob);
	}
	return NULL;
}

static void limit_scope_descs(struct code_cache *cache)
{
	if (cache->vm->scope_desc_bytes <= MAX_SCOPE_DESC_BYTES || cache->vm->is_gone)
		return;
	cache->vm->scope_desc_bytes = 0;
	vec_foreach(blob, &cache->blobs)
		if ((*blob)->scopes)
			scopes_drop_scope_descs((*blob)->scopes);
}

static struct blob *read_and_insert(struct code_cache *cache, uint64_t address, uint64_t time_ns)
{
	uint64_t now = now_ns();
	struct blob *blob = read_after_poll(cache, address, time_ns);
	if (!blob)
		return NULL;
	cache->highest_compile_id = MAX(cache->highest_compile_id, blob->compile_id);
	blob->confirmed_ns = now;
	blob->read_ns = cache->vm->polled_ns;
	blob->valid_after_ns = valid_after(cache, blob);
	insert(cache, blob);
	return blob;
}

static void prefetch_object(const void *object, size_t size)
{
	for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)object + offset);
}

/* Most nmethods have left the processor's cache by their next sample. Their misses overlap if they begin at once. */
static void prefetch_parts(const struct blob *blob, uint64_t address)
{
	const struct code *code = blob->code;
	if (!code)
		return;
	prefetch_object(code, offsetof(struct code, comments));
	__builtin_prefetch(blob->scopes);
	uint64_t offset = address - code->address;
	if (offset < code->data.count)
		prefetch_object(code->data.items + offset, MIN(code->data.count - offset, 3 * CACHE_LINE_BYTES));
}

static struct blob *blob_if_around(const struct code_cache *cache, size_t index, uint64_t address)
{
	struct blob *blob = index < cache->blobs.count ? cache->blobs.items[index] : NULL;
	return blob && blob->address < address && address < blob->end ? blob : NULL;
}

struct blob *code_cache_peek(struct code_cache *cache, uint64_t address)
{
	if (!blob_if_around(cache, cache->last_found, address)) {
		cache->last_found = vec_partition_point(&cache->ends, *it <= address);
		if (cache->last_found < cache->blobs.count)
			prefetch_object(cache->blobs.items[cache->last_found], sizeof(struct blob));
	}
	return blob_if_around(cache, cache->last_found, address);
}

int code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time_ns, struct blob **ret)
{
	struct vm *vm = cache->vm;
	cache->methods.sample_ns = time_ns;
	vm_poll(vm, time_ns);
	limit_scope_descs(cache);
	struct blob *blob = code_cache_peek(cache, address);
	bool is_cached = blob && address >= blob->code_begin && address < blob->code_end;
	if (is_cached)
		prefetch_parts(blob, address);
	if (!is_cached || !confirm_alive(vm, blob, time_ns))
		blob = read_and_insert(cache, address, time_ns);
	/* A collection that unloads a class kills its nmethods at once, without waiting for a sweep. */
	uint64_t last_freeing_ns = MAX(vm->epoch_changed_ns, vm->collected_ns);
	if (!blob && !vm->is_gone && time_ns > last_freeing_ns)
		return -ENOENT;
	if (!blob || time_ns <= blob->valid_after_ns) {
		cache->stale_samples += time_ns != cache->last_stale_ns;
		cache->last_stale_ns = time_ns;
		return -ESTALE;
	}
	blob->ran_ns = MAX(blob->ran_ns, time_ns);
	*ret = blob;
	return 0;
}

bool code_cache_confirm(struct code_cache *cache, struct blob *blob, uint64_t time_ns)
{
	cache->methods.sample_ns = time_ns;
	vm_poll(cache->vm, time_ns);
	if (time_ns <= blob->valid_after_ns || !confirm_alive(cache->vm, blob, time_ns))
		return false;
	blob->ran_ns = MAX(blob->ran_ns, time_ns);
	return true;
}

const struct blob *code_cache_peek_alive(struct code_cache *cache, uint64_t address)
{
	const struct blob *blob = code_cache_peek(cache, address);
	if (!blob || !blob->is_nmethod || address < blob->code_begin || address >= blob->code_end)
		return NULL;
	return vm_has_epoch(cache->vm) && has_run_since_freeing(cache->vm, blob) ? blob : NULL;
}

struct blob *code_cache_read_target(struct code_cache *cache, uint64_t address)
{
	cache->methods.sample_ns = 0;
	return blob_read_header(&cache->reader, address);
}
