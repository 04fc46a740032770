#include "daemon/resolver/runtimes/hotspot/metadata/java_method.h"

#define MAX_CONST_METHOD_BYTES MIB
#define HAS_LINENUMBER_TABLE 1 /* in ConstMethod::_flags */
/* A ConstMethod is allocated just before its Method, so one read of this much before that usually gets both. */
#define CONST_METHOD_LEAD_BYTES 768
#define HEADER_BYTES 512 /* hold the fields that are read of a Method, a ConstantPool or an InstanceKlass */

/* What the Methods that use one ConstantPool have in common. */
struct java_class {
	uint32_t file;        /* a catalog string */
	uint32_t pool_length; /* in slots */
	char name[];
};

/* Adds a signed UNSIGNED5 number, which keeps its sign in the low bit, to *value. */
static int add_signed_delta(const struct vm *vm, struct cursor *input, uint32_t *value)
{
	uint32_t coded;
	if (vm_read_unsigned5(vm, input, &coded) < 0)
		return -EBADMSG;
	*value += coded >> 1 ^ -(coded & 1);
	return 0;
}

/* Each byte of the line number table advances the bci by its upper five bits and the line by its lower three. 0xff
 * introduces two deltas that do not fit, and 0 ends the table. `method` needs room for a line for each byte. */
static void read_lines(const struct vm *vm, struct cursor table, struct java_method *method)
{
	uint32_t bci = 0, line = 0;
	for (uint8_t step; cursor_read(&table, &step) == 0 && step != 0;) {
		if (step != 0xff) {
			bci += step >> 3;
			line += step & 7;
		} else {
			if (add_signed_delta(vm, &table, &bci) < 0)
				return;
			if (add_signed_delta(vm, &table, &line) < 0)
				return;
		}
		method->lines[method->line_count++] = (struct line_start){ (uint16_t)bci, (uint16_t)line };
	}
}

static struct vm_copy copy_header(const struct vm *vm, uint64_t address, uint8_t buffer[HEADER_BYTES])
{
	return (struct vm_copy){ address,
				 cursor_of(buffer, process_read_some(vm->process, address, buffer, HEADER_BYTES)) };
}

/* A field of the structure at an address, from a copy if that holds it. */
static uint64_t read_field(const struct vm *vm, struct vm_copy copy, struct vm_field field, uint64_t address)
{
	struct cursor bytes;
	if (vm_copy_find(copy, address, field.place + field.width, &bytes) < 0)
		return vm_read(vm, field, address);
	return vm_field_get(field, bytes);
}

/* The source file's index refers to the class's ConstantPool. That is not always the method's: a method-handle
 * intrinsic has a private pool of three slots. */
static uint32_t read_source_file(struct vm *vm, struct vm_copy pool, struct vm_copy klass)
{
	const struct vm_layout *layout = &vm->layout;
	if (!layout->constant_pool.source_file_name_index.width && !layout->klass.source_file_name_index.width)
		vm_warn_lacking(vm, "the names of Java source files", "ConstantPool::_source_file_name_index");
	uint64_t klass_pool = read_field(vm, klass, layout->klass.constants, klass.address);
	uint64_t index = layout->constant_pool.source_file_name_index.width
				 ? read_field(vm, pool, layout->constant_pool.source_file_name_index, klass_pool)
				 : read_field(vm, klass, layout->klass.source_file_name_index, klass.address);
	if (index == 0 || index >= read_field(vm, pool, layout->constant_pool.length, klass_pool))
		return 0;
	_cleanup_free_ char *file = java_symbol_read(vm, java_pool_slot(vm, klass_pool, index));
	return file ? catalog_string(vm->catalog, file) : 0;
}

static struct java_class *read_class(struct vm *vm, uint64_t pool_address)
{
	const struct vm_layout *layout = &vm->layout;
	uint8_t pool_bytes[HEADER_BYTES], klass_bytes[HEADER_BYTES];
	struct vm_copy pool = copy_header(vm, pool_address, pool_bytes);
	struct vm_copy klass =
		copy_header(vm, vm_field_get(layout->constant_pool.pool_holder, pool.bytes), klass_bytes);
	_cleanup_free_ char *name = java_symbol_read(vm, read_field(vm, klass, layout->klass.name, klass.address));
	if (!name)
		return NULL;
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	size_t name_bytes = strlen(name) + 1;
	struct java_class *class = xcalloc(1, sizeof(*class) + name_bytes);
	class->file = read_source_file(vm, pool, klass);
	class->pool_length = (uint32_t)vm_field_get(layout->constant_pool.length, pool.bytes);
	memcpy(class->name, name, name_bytes);
	return class;
}

/* The catalog's string of the parameters in a signature, or 0. */
static uint32_t read_parameters(const struct method_cache *cache, uint64_t symbol)
{
	uint32_t known = (uint32_t)map_get(&cache->signatures, symbol, 0);
	if (known)
		return known;
	_cleanup_free_ char *signature = java_symbol_read(cache->vm, symbol);
	_cleanup_free_ char *parameters = signature ? java_signature_text(signature) : NULL;
	return parameters ? catalog_string(cache->vm->catalog, parameters) : 0;
}

/* `may_share` says that the Method outlives the epoch, and so do its class and its Symbols. */
static bool read_names(struct method_cache *cache, struct cursor const_method, bool may_share,
		       struct java_method *method)
{
	struct vm *vm = cache->vm;
	const __typeof__(vm->layout.const_method) *fields = &vm->layout.const_method;
	uint64_t pool = vm_field_get(fields->constants, const_method);
	const struct java_class *class = map_get_pointer(&cache->classes, pool, 0);
	_cleanup_free_ struct java_class *new_class = class ? NULL : read_class(vm, pool);
	class = class ? class : new_class;
	const uint64_t indices[] = { vm_field_get(fields->name_index, const_method),
				     vm_field_get(fields->signature_index, const_method) };
	if (!class || MIN(indices[0], indices[1]) == 0 || MAX(indices[0], indices[1]) >= class->pool_length)
		return false;
	uint64_t symbols[ARRAY_SIZE(indices)];
	java_pool_slots(vm, pool, indices, symbols);
	uint32_t parameters = read_parameters(cache, symbols[1]);
	_cleanup_free_ char *name = parameters ? java_symbol_read(vm, symbols[0]) : NULL;
	if (!name)
		return false;

	_cleanup_free_ char *full_name = xcalloc(strlen(class->name) + strlen("::") + strlen(name) + 1, 1);
	stpcpy(stpcpy(stpcpy(full_name, class->name), "::"), name);
	method->method = catalog_method(vm->catalog, full_name, catalog_text(vm->catalog, parameters));
	method->name = vm->catalog->methods.items[method->method].first;
	method->file = class->file;
	if (may_share)
		map_put(&cache->signatures, symbols[1], 0, parameters);
	if (may_share && new_class)
		map_put_pointer(&cache->classes, pool, 0, take_ptr(new_class));
	return true;
}

/* Copies the ConstMethod of the Method at an address. The copy is empty if there is none. */
static uint64_t copy_const_method(const struct vm *vm, uint64_t address, byte_vec *ret)
{
	const struct vm_layout *layout = &vm->layout;
	uint8_t buffer[CONST_METHOD_LEAD_BYTES + HEADER_BYTES];
	/* The page before the Method's own may not be mapped. */
	uint64_t lead = MIN(CONST_METHOD_LEAD_BYTES, address % (uint64_t)getpagesize());
	uint64_t wanted = lead + MIN(layout->method.const_method.place + sizeof(uint64_t), HEADER_BYTES);
	struct vm_copy near = { address - lead };
	near.bytes = cursor_of(buffer, process_read_some(vm->process, near.address, buffer, wanted));
	uint64_t const_method = read_field(vm, near, layout->method.const_method, address);
	if (const_method == 0 || const_method % sizeof(uint64_t))
		return 0;
	if (const_method - near.address > lead)
		near = copy_header(vm, const_method, buffer);

	uint64_t words = read_field(vm, near, layout->const_method.size, const_method), size = words * sizeof(uint64_t);
	if (words > MAX_CONST_METHOD_BYTES / sizeof(uint64_t) || size < layout->const_method.bytes)
		return 0;
	vec_reserve(ret, size);
	ret->count = vm_copy_read(vm, near, const_method, ret->items, size) < 0 ? 0 : size;
	return const_method;
}

/* A ConstMethod's header is followed by the bytecodes, and those by the line number table. */
static struct java_method *read_method(struct method_cache *cache, uint64_t address, bool may_share)
{
	const struct vm_layout *layout = &cache->vm->layout;
	if (address == 0 || address % sizeof(uint64_t))
		return NULL;
	_cleanup_vec_ byte_vec bytes = { 0 };
	uint64_t const_method = copy_const_method(cache->vm, address, &bytes);
	struct cursor copy = cursor_of(bytes.items, bytes.count);
	_cleanup_free_ struct java_method *method =
		xreallocarray(NULL, sizeof(*method) + copy.left * sizeof(*method->lines), 1);
	*method = (struct java_method){ .bytecodes = const_method + layout->const_method.bytes };
	if (copy.left == 0 || !read_names(cache, copy, may_share, method))
		return NULL;
	method->code_size = (uint16_t)vm_field_get(layout->const_method.code_size, copy);
	bool has_lines = vm_field_get(layout->const_method.flags, copy) & HAS_LINENUMBER_TABLE;
	if (has_lines && cursor_skip(&copy, layout->const_method.bytes + method->code_size) == 0)
		read_lines(cache->vm, copy, method);
	size_t line_bytes = method->line_count * sizeof(*method->lines);
	method->source_hash =
		hash_pair(hash_bytes(method->lines, line_bytes), (uint64_t)method->file << 32 | method->code_size);
	return xcopy(method, sizeof(*method) + line_bytes);
}

static void free_values(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free((void *)(uintptr_t)map->slots[i].value);
	map_clear(map);
}

static void forget_shared(struct method_cache *cache)
{
	free_values(&cache->classes);
	map_clear(&cache->signatures);
	cache->shared_epoch = cache->unloading.epoch;
}

/* An entry from an earlier epoch is used if reading the Method again could not give a better answer: the sample is
 * older than the entry, or the JVM has exited. An nmethod's Methods need no such guess. */
static bool is_best_answer(const struct method_cache *cache, const struct java_method *method)
{
	if (cache->alive_since_ns)
		return method->read_ns >= cache->alive_since_ns;
	return cache->vm->is_gone || (cache->sample_ns && cache->sample_ns < method->read_ns);
}

const struct java_method *method_cache_get(struct method_cache *cache, uint64_t address)
{
	struct vm *vm = cache->vm;
	unloading_poll(&cache->unloading, vm);
	struct java_method *method = map_get_pointer(&cache->by_address, address, 0);
	if (method && method->epoch == cache->unloading.epoch)
		return method;
	cache->unproven_answers++;
	if (method && is_best_answer(cache, method))
		return method;
	if (vm->is_gone)
		return NULL;
	free(method);
	if (cache->shared_epoch != cache->unloading.epoch)
		forget_shared(cache);
	bool is_spared = unloading_spares(&cache->unloading, cache->sample_ns);
	method = read_method(cache, address, is_spared && cache->unloading.counter);
	if (method) {
		method->read_ns = vm->polled_ns;
		method->epoch = is_spared ? cache->unloading.epoch : 0;
	}
	map_put_pointer(&cache->by_address, address, 0, method);
	return method;
}

void method_cache_doubt(struct method_cache *cache, uint64_t address)
{
	unloading_poll(&cache->unloading, cache->vm);
	struct java_method *method = map_get_pointer(&cache->by_address, address, 0);
	if (!method || (cache->unloading.counter && method->epoch == cache->unloading.epoch))
		return;
	free(method);
	map_put(&cache->by_address, address, 0, 0);
}

/* Returns false if it has freed the method. */
static bool keep_or_free(struct java_method *method, struct marks *marks)
{
	if (!marks->methods[method->method]) {
		free(method);
		return false;
	}
	marks_keep_string(marks, method->file);
	return true;
}

void method_cache_collect(struct method_cache *cache, struct marks *marks)
{
	map_retain(&cache->by_address, keep_or_free(map_slot_pointer(it), marks));
	forget_shared(cache);
}

void method_cache_clear(struct method_cache *cache)
{
	free_values(&cache->by_address);
	forget_shared(cache);
}

uint32_t java_method_frame(struct vm *vm, const struct java_method *method, int32_t bci, uint32_t parent)
{
	bool is_entry = bci < 0;
	bci = MAX(bci, 0);
	/* The line number table need not be sorted. As in Method::line_number_from_bci(), the first entry for exactly
	 * this bci wins, or else the last entry with the greatest bci below it. */
	const struct line_start *best = NULL;
	for (const struct line_start *start = method->lines; start < method->lines + method->line_count; start++) {
		if (start->bci <= bci && (!best || start->bci >= best->bci))
			best = start;
		if (start->bci == bci)
			break;
	}
	/* The entry is shown as bci 0, but is a frame apart, because that bytecode's operation is not its own. */
	return catalog_frame(vm->catalog, (struct inline_frame){ method->method, method->file, best ? best->line : 0,
								 bci, parent, .is_entry = is_entry });
}
