#include "daemon/resolver/runtimes/hotspot/java_method.h"

#define MAX_CONST_METHOD_BYTES MIB
#define HAS_LINENUMBER_TABLE 1 /* in ConstMethod::_flags */

/* Converts modified UTF-8, in which a Symbol stores a character above U+FFFF as two three-byte surrogates, to UTF-8. */
static void join_surrogates(char *text)
{
	uint8_t *out = (uint8_t *)text;
	for (const uint8_t *in = out; (*out = *in);) {
		if (in[0] != 0xed || (in[1] & 0xf0) != 0xa0 || !in[2] || in[3] != 0xed || (in[4] & 0xf0) != 0xb0 ||
		    !in[5]) {
			in++, out++;
			continue;
		}
		uint32_t c = 0x10000 +
			     ((in[1] & 0xfU) << 16 | (in[2] & 0x3fU) << 10 | (in[4] & 0xfU) << 6 | (in[5] & 0x3fU));
		in += 6;
		*out++ = (uint8_t)(0xf0 | c >> 18);
		for (int shift = 12; shift >= 0; shift -= 6)
			*out++ = (uint8_t)(0x80 | (c >> shift & 0x3f));
	}
}

char *java_symbol_read(const struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	uint8_t start[160]; /* most Symbols fit, which saves a second read */
	struct cursor copy = cursor_of(start, process_read_some(vm->process, address, start, sizeof(start)));
	size_t length =
		(uint16_t)(layout->symbol.length.width ? vm_field_get(layout->symbol.length, copy)
						       : vm_field_get(layout->symbol.length_and_refcount, copy) >> 16);
	_cleanup_free_ char *text = xcalloc(length + 1, 1);
	if (length == 0 || cursor_skip(&copy, layout->symbol.body.place) < 0)
		return NULL;
	int r = cursor_copy(&copy, text, length);
	if (r < 0)
		r = process_read(vm->process, address + layout->symbol.body.place, text, length);
	if (r < 0 || strlen(text) != length)
		return NULL;
	join_surrogates(text);
	return take_ptr(text);
}

char *java_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index)
{
	if (index == 0 || index >= vm_read(vm, vm->layout.constant_pool.length, pool))
		return NULL;
	/* The slots follow the ConstantPool's header. JDK 8 tags a Symbol pointer in its low bit. */
	return java_symbol_read(
		vm,
		vm_read_word(vm->process, pool + vm->layout.constant_pool.bytes + index * sizeof(uint64_t)) & ~1ULL);
}

/* Prints one field descriptor (JVM specification, 4.3.2) as in Java source, without its package. */
static bool print_type(struct cursor *input, FILE *out)
{
	static const char letters[] = "BCDFIJSZ";
	static const char *const primitives[] = {
		"byte", "char", "double", "float", "int", "long", "short", "boolean"
	};
	size_t dimensions = 0;
	while (cursor_accept(input, "["))
		dimensions++;
	char letter;
	struct cursor class, package;
	if (cursor_read(input, &letter) < 0)
		return false;
	if (strchr(letters, letter)) {
		fputs(primitives[strchr(letters, letter) - letters], out);
	} else if (letter == 'L' && cursor_until(input, ';', &class) == 0) {
		while (cursor_until(&class, '/', &package) == 0)
			continue;
		fwrite(class.at, 1, class.left, out);
	} else {
		return false;
	}
	while (dimensions-- > 0)
		fputs("[]", out);
	return true;
}

static bool print_parameters(struct cursor input, FILE *out)
{
	if (!cursor_accept(&input, "("))
		return false;
	fputc('(', out);
	for (const char *separator = ""; !cursor_accept(&input, ")"); separator = ", ") {
		fputs(separator, out);
		if (!print_type(&input, out))
			return false;
	}
	return fputc(')', out) != EOF;
}

char *java_signature_text(const char *signature)
{
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	bool is_valid = print_parameters(cursor_of_text(signature), out);
	fclose(out);
	return is_valid ? take_ptr(text) : NULL;
}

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
 * introduces two deltas that do not fit, and 0 ends the table. */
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
		vec_add(&method->lines, { (uint16_t)bci, (uint16_t)line });
	}
}

static bool read_names(struct vm *vm, struct cursor const_method, struct java_method *method)
{
	const struct vm_layout *layout = &vm->layout;
	uint64_t pool = vm_field_get(layout->const_method.constants, const_method);
	uint64_t klass = vm_read(vm, layout->constant_pool.pool_holder, pool);
	_cleanup_free_ char *signature =
		java_pool_symbol(vm, pool, vm_field_get(layout->const_method.signature_index, const_method));
	if (!signature)
		return false;
	_cleanup_free_ char *parameters = java_signature_text(signature);
	if (!parameters)
		return false;
	_cleanup_free_ char *name =
		java_pool_symbol(vm, pool, vm_field_get(layout->const_method.name_index, const_method));
	if (!name)
		return false;
	_cleanup_free_ char *class_name = java_symbol_read(vm, vm_read(vm, layout->klass.name, klass));
	if (!class_name)
		return false;
	for (char *slash = class_name; (slash = strchr(slash, '/'));)
		*slash = '.';
	_cleanup_free_ char *full_name = xasprintf("%s::%s", class_name, name);
	method->name = catalog_string(vm->catalog, full_name);
	method->method = catalog_method(vm->catalog, full_name, parameters);

	/* The source file's index refers to the class's ConstantPool. That is not always the method's: a method-handle
	 * intrinsic has a private pool of three slots. */
	if (!layout->constant_pool.source_file_name_index.width && !layout->klass.source_file_name_index.width)
		vm_warn_lacking(vm, "the names of Java source files", "ConstantPool::_source_file_name_index");
	uint64_t klass_pool = vm_read(vm, layout->klass.constants, klass);
	uint64_t index = layout->constant_pool.source_file_name_index.width
				 ? vm_read(vm, layout->constant_pool.source_file_name_index, klass_pool)
				 : vm_read(vm, layout->klass.source_file_name_index, klass);
	_cleanup_free_ char *file = java_pool_symbol(vm, klass_pool, index);
	method->file = file ? catalog_string(vm->catalog, file) : 0;
	return true;
}

/* A ConstMethod's header is followed by the bytecodes, and those by the line number table. */
static struct java_method *read_method(struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	if (address == 0 || address % sizeof(uint64_t))
		return NULL;
	uint64_t const_method = vm_read(vm, layout->method.const_method, address);
	uint64_t words = vm_read(vm, layout->const_method.size, const_method), size = words * sizeof(uint64_t);
	if (const_method % sizeof(uint64_t) || words > MAX_CONST_METHOD_BYTES / sizeof(uint64_t) ||
	    size < layout->const_method.bytes)
		return NULL;
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	struct cursor copy = cursor_of(bytes, process_read_some(vm->process, const_method, bytes, size));
	struct java_method method = { .bytecodes = const_method + layout->const_method.bytes };
	if (!read_names(vm, copy, &method))
		return NULL;
	method.code_size = (uint16_t)vm_field_get(layout->const_method.code_size, copy);
	bool has_lines = vm_field_get(layout->const_method.flags, copy) & HAS_LINENUMBER_TABLE;
	if (has_lines && cursor_skip(&copy, layout->const_method.bytes + method.code_size) == 0)
		read_lines(vm, copy, &method);
	uint64_t lines_hash =
		method.lines.count ? hash_bytes(method.lines.items, method.lines.count * sizeof(struct line_start)) : 0;
	method.source_hash = hash_pair(lines_hash, (uint64_t)method.file << 32 | method.code_size);
	return xcopy(&method, sizeof(method));
}

static void free_method(struct java_method *method)
{
	if (method)
		vec_free(&method->lines);
	free(method);
}

/* An entry is used if no collection has begun since it was read, or if reading the Method again could not give a better
 * answer: the sample is older than the entry, or the JVM has exited. An nmethod's Methods need no such guess. */
static bool is_usable(const struct method_cache *cache, const struct java_method *method)
{
	if (cache->alive_since_ns)
		return method->collections == cache->vm->collections || method->read_ns >= cache->alive_since_ns;
	bool is_sample_older = cache->sample_ns && cache->sample_ns < method->read_ns;
	return method->collections == cache->vm->collections || is_sample_older || cache->vm->is_gone;
}

const struct java_method *method_cache_get(struct method_cache *cache, uint64_t address)
{
	struct vm *vm = cache->vm;
	struct java_method *method = map_get_pointer(&cache->by_address, address, 0);
	if (method && is_usable(cache, method))
		return method;
	if (vm->is_gone)
		return NULL;
	free_method(method);
	process_cache_reads(vm->process);
	method = read_method(vm, address);
	process_uncache_reads(vm->process);
	if (method) {
		method->read_ns = vm->polled_ns;
		/* A collection is counted when it begins, so the latest one may yet unload this Method without changing
		 * the count. Only a sample from after that collection began proves that the Method survives it. */
		method->collections = cache->sample_ns > vm->collected_ns ? vm->collections : UINT64_MAX;
	}
	map_put_pointer(&cache->by_address, address, 0, method);
	return method;
}

void method_cache_remove(struct method_cache *cache, uint64_t address)
{
	free_method(map_get_pointer(&cache->by_address, address, 0));
	map_put(&cache->by_address, address, 0, 0);
}

void method_cache_clear(struct method_cache *cache)
{
	for (size_t i = 0; i < cache->by_address.capacity; i++)
		free_method((struct java_method *)cache->by_address.slots[i].value);
	map_clear(&cache->by_address);
}

uint32_t java_method_frame(struct vm *vm, const struct java_method *method, int32_t bci, uint32_t parent)
{
	bool is_entry = bci < 0;
	bci = MAX(bci, 0);
	/* The line number table need not be sorted. As in Method::line_number_from_bci(), the first entry for exactly
	 * this bci wins, or else the last entry with the greatest bci below it. */
	const struct line_start *best = NULL;
	vec_foreach(start, &method->lines) {
		if (start->bci <= bci && (!best || start->bci >= best->bci))
			best = start;
		if (start->bci == bci)
			break;
	}
	/* The entry is shown as bci 0, but is a frame apart, because that bytecode's operation is not its own. */
	return catalog_frame(vm->catalog, (struct inline_frame){ method->method, method->file, best ? best->line : 0,
								 bci, parent, .is_entry = is_entry });
}
