#include "daemon/resolver/runtimes/hotspot/metadata/java_symbol.h"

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

/* The slots follow the ConstantPool's header. */
static uint64_t slot_address(const struct vm *vm, uint64_t pool, uint64_t index)
{
	return pool + vm->layout.constant_pool.bytes + index * sizeof(uint64_t);
}

static uint64_t read_slot(const struct vm *vm, struct vm_copy slots, uint64_t pool, uint64_t index)
{
	uint64_t slot;
	if (vm_copy_read(vm, slots, slot_address(vm, pool, index), &slot, sizeof(slot)) < 0)
		return 0;
	return slot & ~1ULL; /* JDK 8 tags a Symbol pointer in its low bit */
}

uint64_t java_pool_slot(const struct vm *vm, uint64_t pool, uint64_t index)
{
	return read_slot(vm, (struct vm_copy){ 0 }, pool, index);
}

void java_pool_slots(const struct vm *vm, uint64_t pool, const uint64_t indices[2], uint64_t ret[2])
{
	uint64_t words[256], first = MIN(indices[0], indices[1]), distance = MAX(indices[0], indices[1]) - first;
	struct vm_copy slots = { slot_address(vm, pool, first) };
	if (distance < ARRAY_SIZE(words)) {
		size_t size = process_read_some(vm->process, slots.address, words, (distance + 1) * sizeof(*words));
		slots.bytes = cursor_of(words, size);
	}
	for (size_t i = 0; i < 2; i++)
		ret[i] = read_slot(vm, slots, pool, indices[i]);
}

char *java_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index)
{
	if (index == 0 || index >= vm_read(vm, vm->layout.constant_pool.length, pool))
		return NULL;
	return java_symbol_read(vm, java_pool_slot(vm, pool, index));
}

static void append(byte_vec *out, const char *text)
{
	vec_append(out, text, strlen(text));
}

/* Prints one field descriptor (JVM specification, 4.3.2) as in Java source, without its package. */
static bool print_type(struct cursor *input, byte_vec *out)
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
		append(out, primitives[strchr(letters, letter) - letters]);
	} else if (letter == 'L' && cursor_until(input, ';', &class) == 0) {
		while (cursor_until(&class, '/', &package) == 0)
			continue;
		vec_append(out, class.at, class.left);
	} else {
		return false;
	}
	while (dimensions-- > 0)
		append(out, "[]");
	return true;
}

static bool print_parameters(struct cursor input, byte_vec *out)
{
	if (!cursor_accept(&input, "("))
		return false;
	append(out, "(");
	for (const char *separator = ""; !cursor_accept(&input, ")"); separator = ", ") {
		append(out, separator);
		if (!print_type(&input, out))
			return false;
	}
	append(out, ")");
	return true;
}

char *java_signature_text(const char *signature)
{
	_cleanup_vec_ byte_vec text = { 0 };
	vec_reserve(&text, strlen(signature));
	if (!print_parameters(cursor_of_text(signature), &text))
		return NULL;
	vec_add(&text, '\0');
	return (char *)take_ptr(text.items);
}
