#include "daemon/resolver/runtimes/hotspot/locator.h"

#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/hotspot/explain/annotations.h"
#include "daemon/resolver/runtimes/hotspot/explain/explain.h"
#include "daemon/resolver/runtimes/hotspot/explain/history.h"
#include "daemon/resolver/runtimes/live_code.h"

#define STUB_ORIGIN "runtime stub"
#define INTERPRETER_ORIGIN "interpreter"
/* A call in a new nmethod goes to a resolving stub until its first use patches it. After this many samples the calls on
 * the hot path have been patched, so a second copy of the code shows their real targets. */
#define WARM_SAMPLES 64
/* The JVM may exit or free an nmethod at any time, so one with this many samples and 1/HOT_SHARE of all is explained at
 * once. That is half the share at which a report lists a region. */
#define HOT_SAMPLES 4
#define HOT_SHARE 20
/* A hot nmethod is explained anew, with later calls and trap counts, whenever its samples have grown by this factor. */
#define REFRESH_FACTOR 8
/* How many bytes of code that is not hot may be explained, for --method. The cost of explaining goes by size, and a
 * program such as javac has samples in megabytes of code. */
#define COLD_BYTES (16 * KIB)
#define COLD_BYTES_PER_SAMPLE 2
/* From JDK 19 each call is followed by a nop, which a PcDesc that is no safepoint's covers together with the call. */
#define FIRST_JDK_WITH_POST_CALL_NOP 19
#define POST_CALL_NOP_BYTES 8
#define CALL_BYTES 8 /* enough for the longest call instruction */
/* With this many changes of the epoch just after attaching, the JVM counts as freeing code all the time. */
#define CHURN_EPOCH_CHANGES 2
#define NMETHOD_IN_USE 0 /* a value of nmethod::_state */

void locator_clear(struct locator *locator)
{
	map_clear(&locator->windows);
	map_clear(&locator->interpreted);
	map_clear(&locator->stub_names);
	vec_free(&locator->early_locations);
}

static uint32_t replaced_code_location(struct catalog *catalog)
{
	uint32_t caveat =
		catalog_caveat(catalog, "code-replaced",
			       "were in compiled code that the JVM freed, or may have freed, before it could be read. "
			       "A JVM frees code while it warms up, when it unloads classes, and when its code cache "
			       "(-XX:ReservedCodeCacheSize) fills.");
	return catalog_placeholder(catalog, UNKNOWN_NAME, UNKNOWN_NAME, caveat);
}

static uint32_t lines_caveat(struct catalog *catalog, const struct code *code)
{
	if (!code->has_approximate_lines)
		return 0;
	return catalog_caveat(catalog, "approximate-lines",
			      "are in compiled Java code whose lines and inlined methods are only approximate, and are "
			      "marked ~. For exact ones, start the JVM with "
			      "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
}

static const char *nmethod_origin(const struct vm *vm, const struct blob *blob)
{
	static const char *const origins[] = { STUB_ORIGIN, "c1, level 1", "c1, level 2", "c1, level 3" };
	if (blob->comp_level < ARRAY_SIZE(origins))
		return origins[blob->comp_level];
	if (blob->compiler == COMPILER_JVMCI)
		return vm->layout.has_graal ? "graal, level 4" : "jvmci, level 4";
	return blob->compiler == COMPILER_C2 ? "c2, level 4" : "c2 or jvmci, level 4";
}

/* `omission` says why the nmethod's listing is not explained, or is "". */
static uint32_t nmethod_detail(struct vm *vm, const struct blob *blob, const char *omission)
{
	char osr[32] = "";
	if (blob->osr_bci >= 0)
		snprintf(osr, sizeof(osr), ", OSR at bci %d", blob->osr_bci);
	_cleanup_free_ char *detail = xasprintf("%scompile id %u%s%s%s", blob->comp_level ? "" : "native wrapper, ",
						blob->compile_id, osr, omission[0] ? ", " : "", omission);
	return catalog_string(vm->catalog, detail);
}

static struct code *add_nmethod_code(struct vm *vm, struct blob *blob)
{
	struct code *code = catalog_add_code(vm->catalog, nmethod_origin(vm, blob), blob->method, blob->code_begin,
					     (uint32_t)(blob->code_end - blob->code_begin));
	code->detail = nmethod_detail(vm, blob, "");
	code->layout = HOTASM__CODE__LAYOUT__SOLID;
	code->has_approximate_lines = blob->comp_level > 0 && !blob_has_exact_lines(vm, blob);
	code->caveat = lines_caveat(vm->catalog, code);
	return code;
}

/* Copies the instructions of `code`, which lies in `blob`, and annotates them. If that fails, an earlier copy stays. */
static void copy_bytes(struct vm *vm, struct blob *blob, struct code *code, uint64_t time_ns)
{
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, code->size, 1);
	vm->process->context->has_new_jit_code |= !code->is_sampled;
	code->is_sampled = true;
	int r = process_read(vm->process, code->address, bytes, code->size);
	if (r < 0 || !blob_is_intact(vm, blob)) {
		if (code->data.count == 0)
			code->caveat = live_code_explain_no_bytes(vm->process);
		return;
	}
	code->caveat = lines_caveat(vm->catalog, code);
	code->data.count = code->branch_targets.count = code->comments.count = 0;
	vec_append(&code->data, bytes, code->size);
	if (blob->is_nmethod)
		annotations_add(vm, blob, code, time_ns);
	else
		branch_targets_name_live(vm->process, code, time_ns);
}

static void copy_again(struct vm *vm, struct blob *blob, uint64_t time_ns)
{
	/* Making an nmethod not entrant overwrites its entry with a jump, which would spoil the earlier copy. */
	uint8_t state = (uint8_t)vm_read(vm, vm->layout.nmethod.state, blob->address);
	if (state == NMETHOD_IN_USE)
		copy_bytes(vm, blob, blob->code, time_ns);
}

static void explain(struct code_cache *cache, struct blob *blob, uint64_t time_ns)
{
	struct vm *vm = cache->vm;
	bool was_explained = blob->explained_samples > 0;
	blob->explained_samples = blob->samples;
	copy_again(vm, blob, time_ns);
	bool is_readable = blob->code->data.count > 0 && blob_is_intact(vm, blob);
	if (is_readable) {
		explain_nmethod(&cache->methods, blob);
		blob_drop_scope_table(blob);
		is_readable = blob_is_intact(vm, blob);
	}
	if (!was_explained)
		blob->code->detail = nmethod_detail(vm, blob, is_readable ? "" : "gone before it could be explained");
}

/* The share counts from the nmethod's first sample, so that code which gets hot late in a trial is hot at once. */
static bool is_hot(const struct locator *locator, const struct blob *blob)
{
	return blob->samples >= HOT_SAMPLES &&
	       (uint64_t)blob->samples * HOT_SHARE >= locator->samples - blob->samples_before;
}

/* Whether the allowance for code that is not hot has room for an nmethod. If so, that room is taken. */
static bool take_allowance(struct locator *locator, const struct blob *blob)
{
	if (locator->cold_bytes + blob->code->size > COLD_BYTES + COLD_BYTES_PER_SAMPLE * locator->samples)
		return false;
	locator->cold_bytes += blob->code->size;
	return true;
}

static bool should_explain(struct locator *locator, const struct blob *blob)
{
	if (locator->is_snapshot)
		return false;
	if (blob->explained_samples > 0) {
		uint64_t next = MAX((uint64_t)blob->explained_samples * REFRESH_FACTOR, WARM_SAMPLES);
		return blob->samples >= next && is_hot(locator, blob);
	}
	if (is_hot(locator, blob))
		return true;
	return blob->samples >= WARM_SAMPLES && take_allowance(locator, blob);
}

/* An nmethod's bytes and line table are read at its first sample. One that is only ever a caller needs neither. */
static void count_sample(struct locator *locator, struct blob *blob, uint64_t time_ns)
{
	struct code_cache *cache = locator->cache;
	blob->samples++;
	history_count_sample(&cache->methods, blob);
	if (blob->samples == 1) {
		blob->samples_before = locator->samples - 1;
		blob->code->detail = nmethod_detail(cache->vm, blob, "too few samples to explain");
		blob_add_lines(blob, &cache->methods, blob->code);
		copy_bytes(cache->vm, blob, blob->code, time_ns);
	} else if (should_explain(locator, blob)) {
		explain(cache, blob, time_ns);
	} else if (blob->samples == WARM_SAMPLES && blob->explained_samples == 0) {
		copy_again(cache->vm, blob, time_ns);
	}
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE((*(struct blob *const *)b)->samples, (*(struct blob *const *)a)->samples);
}

void locator_flush(struct locator *locator)
{
	struct code_cache *cache = locator->cache;
	if (locator->is_snapshot)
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
		bool may_be_listed = (uint64_t)(*blob)->samples * HOT_SHARE >= locator->samples;
		/* What is left is saved up for this nmethod, rather than spent on colder ones. */
		if (!may_be_listed && !take_allowance(locator, *blob))
			break;
		explain(cache, *blob, cache->vm->polled_ns);
	}
}

static bool follows_call(const struct vm *vm, uint64_t address)
{
	uint8_t bytes[CALL_BYTES];
	uint64_t target;
	if (process_read(vm->process, address - sizeof(bytes), bytes, sizeof(bytes)) < 0)
		return true;
	return isa_host()->ends_with_call(cursor_of(bytes, sizeof(bytes)), address, &target);
}

/* Whether the PcDescs tell which line a frame below the top of a stack is at. A leaf call, such as one to an arraycopy
 * stub, is no safepoint and usually has no PcDesc. The next one may be that of an unrelated inlined method. */
static bool is_line_known(const struct vm *vm, struct blob *blob, uint64_t offset)
{
	uint64_t return_offset = offset + 1;
	if (blob_has_pc_desc(vm, blob, return_offset))
		return true;
	if (blob->code->has_approximate_lines)
		return false;
	if (vm->layout.major_version >= FIRST_JDK_WITH_POST_CALL_NOP &&
	    blob_has_pc_desc(vm, blob, return_offset + POST_CALL_NOP_BYTES))
		return true;
	/* The frame may be in no call at all, but interrupted by the kernel or a signal. It is then like a sample. */
	return !follows_call(vm, blob->code_begin + return_offset);
}

/* A caller's location is not shared with samples at the same offset, because it may have another inline frame. */
static uint32_t locate_call_site(struct code_cache *cache, struct blob *blob, uint64_t offset)
{
	struct catalog *catalog = cache->vm->catalog;
	uint64_t known = map_get(&blob->call_sites, offset, 0);
	if (known)
		return (uint32_t)(known - 1);
	struct location location = { blob->code->id, (uint32_t)offset, 0 };
	if (blob->comp_level > 0 && !is_line_known(cache->vm, blob, offset))
		location.frame =
			catalog_frame(catalog, (struct inline_frame){ .method = blob->method, .bytecode = -1 });
	else if (!blob->code->is_sampled) /* so it has no line table */
		location.frame = blob_frame_at(blob, &cache->methods, offset);
	vec_add(&catalog->locations, location);
	map_put(&blob->call_sites, offset, 0, catalog->locations.count);
	return (uint32_t)catalog->locations.count - 1;
}

static uint32_t locate_in_nmethod(struct locator *locator, struct blob *blob, const struct lookup *lookup)
{
	struct vm *vm = locator->cache->vm;
	struct catalog *catalog = vm->catalog;
	if (!blob->code)
		blob->code = add_nmethod_code(vm, blob);
	uint64_t offset = lookup->address - blob->code->address;
	if (lookup->is_caller)
		return locate_call_site(locator->cache, blob, offset);
	count_sample(locator, blob, lookup->time_ns);
	uint32_t location = catalog_location(catalog, blob->code, offset);
	if (lookup->time_ns >= vm->attached_ns)
		return location;

	/* An early sample gets a duplicate of the location, which can be invalidated without touching later samples. */
	uint32_t duplicate = (uint32_t)catalog->locations.count;
	vec_add(&catalog->locations, catalog->locations.items[location]);
	vec_add(&locator->early_locations, duplicate);
	return duplicate;
}

static struct code *add_stub_code(struct vm *vm, const struct blob *blob, uint32_t name, uint64_t start, uint64_t end)
{
	const char *origin = blob_is_interpreter(vm, blob) ? INTERPRETER_ORIGIN : STUB_ORIGIN;
	uint32_t method = catalog_method(vm->catalog, catalog_text(vm->catalog, name), "");
	return catalog_add_code(vm->catalog, origin, method, start, (uint32_t)(end - start));
}

/* The stub at an address in a blob, or NULL. An nmethod, a blob with a frame size and an I2C/C2I adapter contain no
 * stubs, and asking for one there would only cause the JVM's lists to be read again. */
static struct stub *stub_in(struct code_cache *cache, const struct blob *blob, const struct lookup *lookup)
{
	if (blob->is_nmethod || blob->frame_bytes || strstr(catalog_text(cache->vm->catalog, blob->name), "I2C"))
		return NULL;
	struct stub *stub = stubs_find(&cache->stubs, lookup->address, lookup->time_ns);
	return stub && stub->start >= blob->code_begin ? stub : NULL;
}

static struct code *code_of_stub(struct vm *vm, const struct blob *blob, struct stub *stub)
{
	if (stub->code)
		return stub->code;
	stub->code = add_stub_code(vm, blob, stub->name, stub->start, stub->end);
	/* A codelet begins with padding and has several entry points, so its first byte need not start an
	 * instruction. */
	stub->code->layout =
		blob_is_interpreter(vm, blob) ? HOTASM__CODE__LAYOUT__FRAGMENT : HOTASM__CODE__LAYOUT__ENTERED;
	return stub->code;
}

/* Code that is in no known stub takes its blob's name. Such a blob can be large, so it is kept in windows. */
static struct code *code_of_window(struct locator *locator, const struct blob *blob, uint64_t address)
{
	uint64_t start = address - (address - blob->code_begin) % CODE_WINDOW_BYTES;
	uint64_t end = MIN(start + CODE_WINDOW_BYTES, blob->code_end), key = (end - start) << 32 | blob->name;
	struct code *code = map_get_pointer(&locator->windows, start, key);
	if (code)
		return code;
	code = add_stub_code(locator->cache->vm, blob, blob->name, start, end);
	bool starts_at_entry = blob->frame_bytes && start == blob->code_begin;
	code->layout = starts_at_entry ? HOTASM__CODE__LAYOUT__ENTERED : HOTASM__CODE__LAYOUT__FRAGMENT;
	map_put_pointer(&locator->windows, start, key, code);
	return code;
}

static uint32_t locate_in_stub(struct locator *locator, struct blob *blob, const struct lookup *lookup)
{
	struct vm *vm = locator->cache->vm;
	struct stub *stub = stub_in(locator->cache, blob, lookup);
	struct code *code = stub ? code_of_stub(vm, blob, stub) : code_of_window(locator, blob, lookup->address);
	size_t known = vm->catalog->locations.count;
	uint32_t location = catalog_location(vm->catalog, code, lookup->address - code->address);
	/* The JVM keeps adding stubs to a blob without a frame size, so a window of one is copied again for each new
	 * pc. */
	bool may_be_outdated = location >= known && !stub && !blob->frame_bytes;
	if (!lookup->is_caller && (!code->is_sampled || may_be_outdated))
		copy_bytes(vm, blob, code, lookup->time_ns);
	return location;
}

uint32_t locator_locate_bytecode(struct locator *locator, const struct java_method *method, uint64_t bci)
{
	struct vm *vm = locator->cache->vm;
	struct code *code = map_get_pointer(&locator->interpreted, method->method, method->source_hash);
	if (!code) {
		code = catalog_add_code(vm->catalog, INTERPRETER_ORIGIN, method->method, 0, method->code_size);
		map_put_pointer(&locator->interpreted, method->method, method->source_hash, code);
	}
	uint32_t location = catalog_location(vm->catalog, code, bci);
	if (vm->catalog->locations.items[location].frame == 0)
		vm->catalog->locations.items[location].frame = java_method_frame(vm, method, (int32_t)bci, 0);
	return location;
}

static void invalidate_early_samples(struct catalog *catalog, u32_vec *early)
{
	uint32_t replaced = replaced_code_location(catalog);
	vec_foreach(location, early)
		catalog->locations.items[*location] = catalog->locations.items[replaced];
	early->count = 0;
}

uint32_t locator_locate(struct locator *locator, const struct lookup *lookup)
{
	const struct vm *vm = locator->cache->vm;
	struct blob *blob;
	locator->samples += !lookup->is_caller;
	int r = code_cache_find(locator->cache, lookup->address, lookup->time_ns, &blob);
	if (r == -ENOENT)
		return NO_LOCATION;
	if (locator->early_locations.count > 0 && vm->early_epoch_changes >= CHURN_EPOCH_CHANGES)
		invalidate_early_samples(vm->catalog, &locator->early_locations);
	if (r < 0 || (blob->is_nmethod && blob->code_end - blob->code_begin > MAX_CODE_BYTES))
		return replaced_code_location(vm->catalog);
	return blob->is_nmethod ? locate_in_nmethod(locator, blob, lookup) : locate_in_stub(locator, blob, lookup);
}

/* Most calls go to a few stubs, which the JVM never frees, so their names are cached. An nmethod is read each time. */
char *locator_name(struct locator *locator, const struct lookup *lookup)
{
	const struct catalog *catalog = locator->cache->vm->catalog;
	const char *name = map_get_pointer(&locator->stub_names, lookup->address, 0);
	if (name)
		return xstrdup(name);
	_cleanup_(blob_freep) struct blob *blob = code_cache_read_target(locator->cache, lookup->address);
	if (!blob)
		return NULL;
	const struct stub *stub = stub_in(locator->cache, blob, lookup);
	name = catalog_text(catalog, stub ? stub->name : blob->name);
	if (!blob->is_nmethod)
		map_put_pointer(&locator->stub_names, lookup->address, 0, name);
	return xstrdup(name);
}
