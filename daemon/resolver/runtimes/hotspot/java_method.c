#include "daemon/resolver/runtimes/hotspot/java_method.h"

#define MAX_CONSTANT_PART_BYTES MIB
#define HAS_LINE_TABLE 1

/* Java writes a character beyond 16 bits as two surrogates of three bytes each. */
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
	uint8_t start[160];
	struct cursor copy = cursor_of(start, process_read_some(vm->process, address, start, sizeof(start)));
	size_t length = (uint16_t)(layout->method.symbol_length.width
					   ? vm_field_get(layout->method.symbol_length, copy)
					   : vm_field_get(layout->method.symbol_length_and_count, copy) >> 16);
	_cleanup_free_ char *text = xcalloc(length + 1, 1);
	if (cursor_skip(&copy, layout->method.symbol_text.place) < 0 ||
	    (cursor_copy(&copy, text, length) < 0 &&
	     process_read(vm->process, address + layout->method.symbol_text.place, text, length) < 0) ||
	    length == 0 || strlen(text) != length)
		return NULL;
	join_surrogates(text);
	return take_ptr(text);
}

char *java_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index)
{
	if (index == 0 || index >= vm_read(vm, vm->layout.method.pool_length, pool))
		return NULL;
	/* JDK 8 keeps a tag in the low bit. */
	return java_symbol_read(
		vm, vm_read_word(vm->process, pool + vm->layout.method.pool_bytes + index * sizeof(uint64_t)) & ~1ULL);
}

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

char *java_signature_text(const char *signature)
{
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct cursor input = cursor_of_text(signature);
	bool is_sound = out && cursor_accept(&input, "(");
	for (const char *separator = "("; is_sound && !cursor_accept(&input, ")"); separator = ", ")
		is_sound = fputs(separator, out) >= 0 && print_type(&input, out);
	if (out) {
		fputs(ftell(out) ? ")" : "()", out);
		fclose(out);
	}
	return is_sound ? take_ptr(text) : NULL;
}

static int read_change(const struct vm *vm, struct cursor *input, uint32_t *value)
{
	uint32_t coded;
	if (vm_read_number(vm, input, &coded) < 0)
		return -EBADMSG;
	*value += coded >> 1 ^ -(coded & 1);
	return 0;
}

static void read_lines(const struct vm *vm, struct cursor table, struct java_method *method)
{
	uint32_t bytecode = 0, line = 0;
	for (uint8_t step; cursor_read(&table, &step) == 0 && step != 0;) {
		if (step != 0xff) {
			bytecode += step >> 3;
			line += step & 7;
		} else if (read_change(vm, &table, &bytecode) < 0 || read_change(vm, &table, &line) < 0) {
			return;
		}
		vec_add(&method->lines, { (uint16_t)bytecode, (uint16_t)line });
	}
}

static bool read_names(struct vm *vm, struct cursor constant_part, struct java_method *method)
{
	const struct vm_layout *layout = &vm->layout;
	uint64_t pool = vm_field_get(layout->method.pool, constant_part),
		 class = vm_read(vm, layout->method.pool_class, pool);
	_cleanup_free_ char *signature =
		java_pool_symbol(vm, pool, vm_field_get(layout->method.signature_index, constant_part));
	_cleanup_free_ char *parameters = signature ? java_signature_text(signature) : NULL;
	_cleanup_free_ char *name =
		parameters ? java_pool_symbol(vm, pool, vm_field_get(layout->method.name_index, constant_part)) : NULL;
	_cleanup_free_ char *class_name =
		name ? java_symbol_read(vm, vm_read(vm, layout->method.class_name, class)) : NULL;
	if (!class_name)
		return false;
	for (char *slash = class_name; (slash = strchr(slash, '/'));)
		*slash = '.';
	_cleanup_free_ char *full_name = xasprintf("%s::%s", class_name, name);
	method->name = catalog_string(vm->catalog, full_name);
	method->method = catalog_method(vm->catalog, full_name, parameters);

	/* In the class's own pool: a method-handle intrinsic has a tiny one of its own. */
	uint64_t class_pool = vm_read(vm, layout->method.class_pool, class);
	uint64_t index = layout->method.pool_source_index.width
				 ? vm_read(vm, layout->method.pool_source_index, class_pool)
				 : vm_read(vm, layout->method.class_source_index, class);
	_cleanup_free_ char *file = java_pool_symbol(vm, class_pool, index);
	method->file = file ? catalog_string(vm->catalog, file) : 0;
	return true;
}

static struct java_method *read_method(struct vm *vm, uint64_t constant_part)
{
	const struct vm_layout *layout = &vm->layout;
	uint64_t words = vm_read(vm, layout->method.words, constant_part), size = words * sizeof(uint64_t);
	if (constant_part % sizeof(uint64_t) || words > MAX_CONSTANT_PART_BYTES / sizeof(uint64_t) ||
	    size < layout->method.constant_part_bytes)
		return NULL;
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	struct cursor copy = cursor_of(bytes, process_read_some(vm->process, constant_part, bytes, size));
	struct java_method method = { .bytecodes = constant_part + layout->method.constant_part_bytes,
				      .collections = vm->collections,
				      .read_ns = vm->looked_ns };
	/* The collection that has already been counted may be about to free it, unless it has run since. */
	if (vm->witness_ns <= vm->collected_ns)
		method.collections = UINT64_MAX;
	if (!read_names(vm, copy, &method))
		return NULL;
	method.bytecode_count = (uint16_t)vm_field_get(layout->method.code_size, copy);
	if (vm_field_get(layout->method.flags, copy) & HAS_LINE_TABLE &&
	    cursor_skip(&copy, layout->method.constant_part_bytes + method.bytecode_count) == 0)
		read_lines(vm, copy, &method);
	return xcopy(&method, sizeof(method));
}

const struct java_method *java_method_get(struct vm *vm, uint64_t address)
{
	struct java_method *known = map_get_pointer(&vm->methods, address, 0);
	if (known && (known->collections == vm->collections || (vm->witness_ns && vm->witness_ns < known->read_ns) ||
		      vm->is_gone))
		return known;
	java_method_free(known);
	bool may_be_one = address && address % sizeof(uint64_t) == 0;
	process_cache_reads(vm->process);
	struct java_method *method =
		may_be_one ? read_method(vm, vm_read(vm, vm->layout.method.constant_part, address)) : NULL;
	process_uncache_reads(vm->process);
	map_put_pointer(&vm->methods, address, 0, method);
	return method;
}

void java_method_forget(struct vm *vm, uint64_t address)
{
	java_method_free(map_get_pointer(&vm->methods, address, 0));
	map_put(&vm->methods, address, 0, 0);
}

void java_method_free(struct java_method *method)
{
	if (method)
		vec_free(&method->lines);
	free(method);
}

uint32_t java_method_frame(struct vm *vm, const struct java_method *method, uint32_t bytecode, uint32_t parent)
{
	/* The table need not be sorted. As in the JVM, the first exact match wins, or else the last of the nearest. */
	const struct line_start *best = NULL;
	vec_foreach(start, &method->lines) {
		if (start->bytecode <= bytecode && (!best || start->bytecode >= best->bytecode))
			best = start;
		if (start->bytecode == bytecode)
			break;
	}
	return catalog_frame(vm->catalog, (struct inline_frame){ method->method, method->file, best ? best->line : 0,
								 (int32_t)bytecode, parent });
}
