#include "daemon/resolver/runtimes/hotspot/locator.h"

#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"
#include "daemon/resolver/runtimes/hotspot/nmethod_code.h"

#define INTERPRETER_ORIGIN "interpreter"
/* From JDK 19 each call is followed by a nop, which a PcDesc that is no safepoint's covers together with the call. */
#define FIRST_JDK_WITH_POST_CALL_NOP 19
#define CALL_BYTES 8 /* enough for the longest call instruction */
/* With this many changes of the epoch just after attaching, the JVM counts as freeing code all the time. */
#define CHURN_EPOCH_CHANGES 2

void locator_clear(struct locator *locator)
{
	map_clear(&locator->windows);
	map_clear(&locator->interpreted);
	map_clear(&locator->stub_names);
	vec_free(&locator->early_locations);
	promotion_clear(&locator->promotion);
}

/* The strings and methods in the keys of `windows` and `interpreted` are those of their codes, and so are marked. */
void locator_collect(struct locator *locator, struct marks *marks)
{
	marks_filter_codes(marks, &locator->windows);
	marks_filter_codes(marks, &locator->interpreted);
	map_clear(&locator->stub_names);
	size_t kept = 0;
	vec_foreach(location, &locator->early_locations)
		if (marks->locations[*location])
			locator->early_locations.items[kept++] = *location;
	locator->early_locations.count = kept;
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
	    blob_has_pc_desc(vm, blob, return_offset + idioms_post_call_nop_bytes))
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
	else if (!blob->is_expanded) /* so its line table has only the sampled instructions */
		location.frame = blob_frame_at(blob, &cache->methods, offset);
	uint32_t id = catalog_add_location(catalog, location);
	map_put(&blob->call_sites, offset, 0, id + 1ULL);
	return id;
}

static uint32_t locate_in_nmethod(struct locator *locator, struct blob *blob, const struct lookup *lookup)
{
	struct vm *vm = locator->cache->vm;
	struct catalog *catalog = vm->catalog;
	if (!blob->code)
		blob->code = nmethod_code_add(vm, blob, lookup->is_caller);
	uint64_t offset = lookup->address - blob->code->address;
	if (lookup->is_caller)
		return locate_call_site(locator->cache, blob, offset);
	promotion_count_sample(&locator->promotion, blob, (uint32_t)offset, lookup->time_ns);
	uint32_t location = catalog_location(catalog, blob->code, offset);
	if (lookup->time_ns >= vm->attached_ns)
		return location;

	/* An early sample gets a duplicate of the location, which can be invalidated without touching later samples. */
	uint32_t duplicate = catalog_add_location(catalog, catalog->locations.items[location]);
	vec_add(&locator->early_locations, duplicate);
	return duplicate;
}

static struct code *add_stub_code(struct vm *vm, const struct blob *blob, uint32_t name, uint64_t start, uint64_t end)
{
	const char *origin = blob_is_interpreter(vm, blob) ? INTERPRETER_ORIGIN : STUB_ORIGIN;
	uint32_t method = catalog_method(vm->catalog, catalog_text(vm->catalog, name), "");
	return catalog_add_code(vm->catalog, origin, method, start, (uint32_t)(end - start));
}

/* The stub at an address in a blob, or NULL. An nmethod, a blob with a frame size and the blobs named here contain no
 * stubs, and asking for one there would only cause the JVM's lists to be read again. */
static struct stub *stub_in(struct code_cache *cache, const struct blob *blob, const struct lookup *lookup)
{
	const char *name = catalog_text(cache->vm->catalog, blob->name);
	if (blob->is_nmethod || blob->frame_bytes || strstr(name, "I2C") || streq(name, "InlineCacheBuffer") ||
	    streq(name, "native signature handlers") || starts_with(name, "jni_fast_"))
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

/* If the stub cannot be read, an earlier copy stays. */
static void copy_stub(struct locator *locator, const struct blob *blob, struct code *code, uint64_t time_ns)
{
	struct vm *vm = locator->cache->vm;
	if (!code->is_sampled)
		promotion_note_new_code(&locator->promotion);
	if (!blob_copy_code(vm, blob, code))
		return;
	code->caveat = 0;
	code->branch_targets.count = 0;
	branch_targets_name_live(vm->process, code, time_ns);
}

static uint32_t locate_in_stub(struct locator *locator, struct blob *blob, const struct lookup *lookup)
{
	struct vm *vm = locator->cache->vm;
	struct stub *stub = stub_in(locator->cache, blob, lookup);
	struct code *code = stub ? code_of_stub(vm, blob, stub) : code_of_window(locator, blob, lookup->address);
	bool is_new = !catalog_has_location(vm->catalog, code, lookup->address - code->address);
	uint32_t location = catalog_location(vm->catalog, code, lookup->address - code->address);
	/* The JVM keeps adding stubs to a blob without a frame size, so a window of one is copied again for each new
	 * pc. */
	bool may_be_outdated = is_new && !stub && !blob->frame_bytes;
	if (!lookup->is_caller && (!code->is_sampled || may_be_outdated))
		copy_stub(locator, blob, code, lookup->time_ns);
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
	locator->promotion.samples += !lookup->is_caller;
	int r = code_cache_find(locator->cache, lookup->address, lookup->time_ns, &blob);
	if (r == -ENOENT)
		return NO_LOCATION;
	if (locator->early_locations.count > 0 && vm->early_epoch_changes >= CHURN_EPOCH_CHANGES)
		invalidate_early_samples(vm->catalog, &locator->early_locations);
	if (r < 0 || (blob->is_nmethod && blob->code_end - blob->code_begin > MAX_CODE_BYTES))
		return replaced_code_location(vm->catalog);
	return blob->is_nmethod ? locate_in_nmethod(locator, blob, lookup) : locate_in_stub(locator, blob, lookup);
}

/* Most calls go to a few stubs, which the JVM never frees, so their names are cached. An nmethod is read each time,
 * unless it has had a recent sample. */
char *locator_name(struct locator *locator, const struct lookup *lookup)
{
	const struct catalog *catalog = locator->cache->vm->catalog;
	const char *name = map_get_pointer(&locator->stub_names, lookup->address, 0);
	if (name)
		return xstrdup(name);
	const struct blob *sampled = code_cache_peek_alive(locator->cache, lookup->address);
	if (sampled)
		return xstrdup(catalog_text(catalog, sampled->name));
	_cleanup_(blob_freep) struct blob *blob = code_cache_read_target(locator->cache, lookup->address);
	if (!blob)
		return NULL;
	const struct stub *stub = stub_in(locator->cache, blob, lookup);
	name = catalog_text(catalog, stub ? stub->name : blob->name);
	if (!blob->is_nmethod)
		map_put_pointer(&locator->stub_names, lookup->address, 0, name);
	return xstrdup(name);
}
