#include "daemon/resolver/runtimes/hotspot/code_cache.h"

#include "common/os/clock.h"

/* An nmethod counts as recent if its compile id is this close to the highest one seen. */
#define RECENT_COMPILATIONS 200

void code_cache_init(struct code_cache *cache, struct vm *vm)
{
	*cache = (struct code_cache){ .vm = vm, .methods.vm = vm, .stubs.vm = vm };
}

void code_cache_clear(struct code_cache *cache)
{
	vec_foreach(blob, &cache->blobs)
		blob_free(*blob);
	vec_free(&cache->blobs);
	method_cache_clear(&cache->methods);
	stubs_clear(&cache->stubs);
}

/* Takes ownership of a blob, and frees the cached blobs that it overlaps, since the JVM must have freed those. */
static void insert(struct code_cache *cache, struct blob *blob)
{
	size_t first = vec_partition_point(&cache->blobs, (*it)->end <= blob->address);
	size_t end = vec_partition_point(&cache->blobs, (*it)->address < blob->end);
	if (first < end)
		process_forget_steps(cache->vm->process);
	for (size_t i = first; i < end; i++)
		blob_free(cache->blobs.items[i]);
	vec_remove(&cache->blobs, first, end - first);
	vec_insert(&cache->blobs, first, blob);
}

/* No poll tells what a JVM did between the last one and its exit, so one that was busy freeing code may have gone on.
 */
static bool may_have_freed_unseen(const struct vm *vm, uint64_t time_ns)
{
	return vm->is_gone && time_ns > vm->polled_ns && vm_is_freeing_code(vm);
}

/* Whether a cached blob had not yet been freed at time_ns. Its header is read again only as the last resort. */
static bool confirm_alive(const struct vm *vm, struct blob *blob, uint64_t time_ns)
{
	if (time_ns <= blob->confirmed_ns)
		return true;
	if (blob->is_nmethod && may_have_freed_unseen(vm, time_ns))
		return false;
	/* A blob that has run since the last sweep and the last collection cannot have been freed. Without the JVM's
	 * own epoch, sweeps go unnoticed, so this is relied on only once the JVM has exited and nothing else can be. */
	bool has_run_since = blob->ran_ns > MAX(vm->epoch_changed_ns, vm->collected_ns);
	if (has_run_since && (vm_has_epoch(vm) || vm->is_gone))
		return true;
	uint64_t now = now_ns();
	if (!blob_is_intact(vm, blob))
		return false;
	blob->confirmed_ns = now;
	return true;
}

/* The time after which samples at the address of a newly read blob must be its own: the last change of the epoch.
 *
 * Up to JDK 19 there is an exception. A sweep that is under way frees an OSR nmethod as soon as a collection unloads
 * it, with no change of the sweep count. Only a recent nmethod can have taken its place, so for recent ones the last
 * collection counts too. */
static uint64_t valid_after(const struct code_cache *cache, const struct blob *blob)
{
	const struct vm *vm = cache->vm;
	bool is_recent = blob->is_nmethod && cache->highest_compile_id - blob->compile_id < RECENT_COMPILATIONS;
	if (vm->layout.symbols[VM_SWEEP_COUNT] && is_recent)
		return MAX(vm->epoch_changed_ns, vm->collected_ns);
	return vm->epoch_changed_ns;
}

static struct blob *read_and_insert(struct code_cache *cache, uint64_t address)
{
	uint64_t now = now_ns();
	struct blob *blob = blob_read(&cache->methods, address);
	/* Poll after the read, so that valid_after() accounts for code that was freed just before it. */
	vm_poll(cache->vm, UINT64_MAX);
	if (!blob)
		return NULL;
	cache->highest_compile_id = MAX(cache->highest_compile_id, blob->compile_id);
	blob->confirmed_ns = now;
	blob->read_ns = cache->vm->polled_ns;
	blob->valid_after_ns = valid_after(cache, blob);
	insert(cache, blob);
	return blob;
}

static struct blob *blob_if_around(const struct code_cache *cache, size_t index, uint64_t address)
{
	struct blob *blob = index < cache->blobs.count ? cache->blobs.items[index] : NULL;
	return blob && blob->address < address && address < blob->end ? blob : NULL;
}

struct blob *code_cache_peek(struct code_cache *cache, uint64_t address)
{
	if (!blob_if_around(cache, cache->last_found, address))
		cache->last_found = vec_partition_point(&cache->blobs, (*it)->end <= address);
	return blob_if_around(cache, cache->last_found, address);
}

int code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time_ns, struct blob **ret)
{
	struct vm *vm = cache->vm;
	cache->methods.sample_ns = time_ns;
	vm_poll(vm, time_ns);
	struct blob *blob = code_cache_peek(cache, address);
	bool is_cached = blob && address >= blob->code_begin && address < blob->code_end;
	if (!is_cached || !confirm_alive(vm, blob, time_ns))
		blob = read_and_insert(cache, address);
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

struct blob *code_cache_read_target(struct code_cache *cache, uint64_t address)
{
	cache->methods.sample_ns = 0;
	return blob_read(&cache->methods, address);
}
