#include "daemon/resolver/runtimes/hotspot/objects.h"

#include "daemon/resolver/runtimes/hotspot/metadata/java_method.h"
#include "daemon/resolver/runtimes/hotspot/zgc.h"

#define MAX_FIELDS 256      /* of one class; those whose fields are needed have far fewer */
#define MAX_SUPERCLASSES 64 /* ends the walk if a wild Klass leads in a circle */
#define MAX_STRING_CHARACTERS 1024U
#define FEATURE "what is read from Java objects, such as the full names of threads"

/* A compressed pointer stands for base + (value << shift). */
struct compression {
	uint64_t base, shift;
};

struct heap_layout {
	bool is_known; /* a starting JVM has not yet placed its heap */
	bool has_narrow_oops, has_narrow_klasses, has_compact_headers, is_shenandoah, is_zgc;
	struct compression oops, klasses;
	uint64_t klass_shift; /* of the class pointer in a compact header */
	struct zgc zgc;
	struct vm_field super, fields, java_fields_count, fieldinfo_stream; /* of a Klass */
	uint64_t string_klass;
	uint32_t string_value, string_coder;
};

static void *new_heap_layout(struct vm *vm)
{
	return xcalloc(1, sizeof(struct heap_layout));
}

static struct vm_field require(struct vm *vm, const char *names)
{
	struct vm_field field = vm_structs_field(vm->tables, names);
	if (!field.width)
		vm_warn_lacking(vm, FEATURE, names);
	return field;
}

static uint64_t read_static(struct vm *vm, const char *names)
{
	return vm_read(vm, require(vm, names), 0);
}

static void read_pointer_formats(struct heap_layout *heap, struct vm *vm)
{
	heap->has_narrow_oops = vm_structs_flag(vm->tables, "UseCompressedOops", false);
	heap->has_narrow_klasses = vm_structs_flag(vm->tables, "UseCompressedClassPointers", true);
	heap->has_compact_headers = vm_structs_flag(vm->tables, "UseCompactObjectHeaders", false);
	heap->is_shenandoah = vm_structs_flag(vm->tables, "UseShenandoahGC", false);
	heap->is_zgc = vm_structs_flag(vm->tables, "UseZGC", false);
	heap->oops.base =
		read_static(vm, "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base");
	heap->oops.shift = read_static(
		vm, "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift");
	heap->klasses.base =
		read_static(vm, "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base "
				"Universe::_narrow_klass._base");
	heap->klasses.shift =
		read_static(vm, "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift "
				"Universe::_narrow_klass._shift");
	heap->klass_shift = (uint64_t)vm_structs_constant(vm->tables, "markWord::klass_shift", 42) % 64;
	const char *lacking = heap->is_zgc ? zgc_init(&heap->zgc, vm) : NULL;
	if (lacking)
		vm_warn_lacking(vm, FEATURE, lacking);
}

static bool is_named(const struct vm *vm, uint64_t klass, uint32_t index, const char *wanted)
{
	_cleanup_free_ char *name = java_pool_symbol(vm, vm_read(vm, vm->layout.klass.constants, klass), index);
	return name && streq(name, wanted);
}

/* From JDK 21, a class's fields are a stream of UNSIGNED5 numbers: the counts of Java and of injected fields, then five
 * numbers for each field, and one more for each of its initialized, generic and contended flags that is set. */
static uint32_t find_in_fieldinfo_stream(const struct vm *vm, uint64_t klass, struct cursor input, const char *wanted)
{
	enum {
		NAME,
		SIGNATURE,
		OFFSET,
		ACCESS,
		FLAGS,
		NUMBERS,
		FLAGS_WITH_OPTIONAL_ITEM = 0x15
	};
	uint32_t count, ignored, field[NUMBERS];
	if (vm_read_unsigned5(vm, &input, &count) < 0)
		return 0;
	if (vm_read_unsigned5(vm, &input, &ignored) < 0)
		return 0;
	for (uint32_t i = 0; i < MIN(count, MAX_FIELDS); i++) {
		for (size_t j = 0; j < NUMBERS; j++)
			if (vm_read_unsigned5(vm, &input, &field[j]) < 0)
				return 0;
		for (int more = __builtin_popcount(field[FLAGS] & FLAGS_WITH_OPTIONAL_ITEM); more > 0; more--)
			vm_read_unsigned5(vm, &input, &ignored);
		if (is_named(vm, klass, field[NAME], wanted))
			return field[OFFSET];
	}
	return 0;
}

/* Before JDK 21, each of a class's fields is a FieldInfo of six 16-bit numbers. The low two bits of its offset are a
 * tag. */
static uint32_t find_in_field_array(const struct vm *vm, uint64_t klass, uint64_t count, struct cursor input,
				    const char *wanted)
{
	struct {
		uint16_t access_flags, name_index, signature_index, initval_index, low_packed, high_packed;
	} field;
	for (uint64_t i = 0; i < count && cursor_read(&input, &field) == 0; i++)
		if (is_named(vm, klass, field.name_index, wanted))
			return ((uint32_t)field.high_packed << 16 | field.low_packed) >> 2;
	return 0;
}

static uint32_t find_declared_field(const struct heap_layout *heap, struct vm *vm, uint64_t klass, const char *wanted)
{
	bool is_stream = heap->fieldinfo_stream.width;
	uint64_t array = vm_read(vm, is_stream ? heap->fieldinfo_stream : heap->fields, klass);
	uint8_t bytes[4096];
	/* Both are an Array<T>, whose elements follow a 32-bit length. */
	struct cursor input =
		cursor_of(bytes, process_read_some(vm->process, array + sizeof(int32_t), bytes, sizeof(bytes)));
	if (is_stream)
		return find_in_fieldinfo_stream(vm, klass, input, wanted);
	return find_in_field_array(vm, klass, vm_read(vm, heap->java_fields_count, klass), input, wanted);
}

static const struct heap_layout *heap_layout(struct vm *vm)
{
	struct heap_layout *heap = vm_part(vm, VM_PART_OBJECTS, new_heap_layout, free);
	if (heap->is_known)
		return heap;
	/* Classes are loaded only after the heap has been placed. */
	heap->string_klass = read_static(vm, "class::String");
	if (!heap->string_klass)
		return heap;
	heap->is_known = true;
	read_pointer_formats(heap, vm);
	heap->super = require(vm, "Klass::_super");
	heap->fieldinfo_stream = vm_structs_field(vm->tables, "InstanceKlass::_fieldinfo_stream");
	if (!heap->fieldinfo_stream.width) {
		heap->fields = require(vm, "InstanceKlass::_fields");
		heap->java_fields_count = require(vm, "InstanceKlass::_java_fields_count");
	}
	heap->string_value = find_declared_field(heap, vm, heap->string_klass, "value");
	heap->string_coder = find_declared_field(heap, vm, heap->string_klass, "coder");
	return heap;
}

static uint64_t expand(struct compression compression, uint64_t narrow)
{
	return narrow ? compression.base + (narrow << compression.shift % 32) : 0;
}

uint64_t object_from_oop(struct vm *vm, uint64_t oop)
{
	enum {
		FORWARDED = 3
	};
	const struct heap_layout *heap = heap_layout(vm);
	if (!oop || !heap->is_known)
		return 0;
	if (heap->is_zgc)
		return zgc_load(&heap->zgc, vm, oop);
	/* Shenandoah copies an object while the program runs, and leaves the copy's address in the old header. */
	uint64_t header = heap->is_shenandoah ? vm_read_word(vm->process, oop) : 0;
	return (header & FORWARDED) == FORWARDED && header > FORWARDED ? header - FORWARDED : oop;
}

uint64_t object_from_narrow_oop(struct vm *vm, uint32_t narrow)
{
	return object_from_oop(vm, expand(heap_layout(vm)->oops, narrow));
}

uint64_t object_from_handle(struct vm *vm, uint64_t handle)
{
	return handle ? object_from_oop(vm, vm_read_word(vm->process, handle)) : 0;
}

uint64_t object_integer(struct vm *vm, uint64_t object, uint32_t offset, uint8_t width)
{
	return object && offset ? vm_read(vm, (struct vm_field){ offset, width, false }, object) : 0;
}

uint64_t object_reference(struct vm *vm, uint64_t object, uint32_t offset)
{
	if (heap_layout(vm)->has_narrow_oops)
		return object_from_narrow_oop(vm, (uint32_t)object_integer(vm, object, offset, sizeof(uint32_t)));
	return object_from_oop(vm, object_integer(vm, object, offset, sizeof(uint64_t)));
}

/* An object begins with its mark word. The class pointer follows that, or in a compact header is part of it. */
static uint32_t klass_pointer_bytes(const struct heap_layout *heap)
{
	if (heap->has_compact_headers)
		return 0;
	return heap->has_narrow_klasses ? sizeof(uint32_t) : sizeof(uint64_t);
}

uint64_t object_klass(struct vm *vm, uint64_t object)
{
	const struct heap_layout *heap = heap_layout(vm);
	if (object && heap->has_compact_headers)
		return expand(heap->klasses, vm_read_word(vm->process, object) >> heap->klass_shift);
	uint64_t klass = object_integer(vm, object, sizeof(uint64_t), (uint8_t)klass_pointer_bytes(heap));
	return heap->has_narrow_klasses ? expand(heap->klasses, klass) : klass;
}

bool object_is_instance(struct vm *vm, uint64_t object, uint64_t klass)
{
	uint64_t own = object_klass(vm, object);
	for (int i = 0; own && own != klass && i < MAX_SUPERCLASSES; i++)
		own = vm_read(vm, heap_layout(vm)->super, own);
	return own && own == klass;
}

static void append_utf8(byte_vec *text, uint32_t c)
{
	int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
	vec_add(text, (uint8_t)(more ? 0xff80 >> more | c >> 6 * more : c));
	while (more-- > 0)
		vec_add(text, (uint8_t)(0x80 | (c >> 6 * more & 0x3f)));
}

/* A lone surrogate has no UTF-8, and a NUL would end the text, so both become the replacement character. */
static char *decode_text(struct cursor input, size_t unit_bytes)
{
	_cleanup_vec_ byte_vec text = { 0 };
	for (uint16_t unit = 0, low; cursor_copy(&input, &unit, unit_bytes) == 0;) {
		if ((unit & 0xfc00) == 0xd800 && cursor_peek(input, 0, &low) == 0 && (low & 0xfc00) == 0xdc00) {
			cursor_skip(&input, sizeof(low));
			append_utf8(&text, 0x10000 + ((unit & 0x3ffU) << 10 | (low & 0x3ffU)));
		} else {
			append_utf8(&text, unit == 0 || (unit & 0xf800) == 0xd800 ? 0xfffd : unit);
		}
	}
	vec_add(&text, 0);
	return (char *)take_ptr(text.items);
}

/* A String's value is a char[] of UTF-16 in JDK 8. Later it is a byte[], of Latin-1 if String.coder is 0 and of UTF-16
 * otherwise. */
char *object_string(struct vm *vm, uint64_t string)
{
	const struct heap_layout *heap = heap_layout(vm);
	if (!string || object_klass(vm, string) != heap->string_klass)
		return NULL;
	uint64_t array = object_reference(vm, string, heap->string_value);
	uint32_t length_offset = sizeof(uint64_t) + klass_pointer_bytes(heap);
	size_t unit_bytes = !heap->string_coder || object_integer(vm, string, heap->string_coder, 1) ? 2 : 1;
	size_t size = object_integer(vm, array, length_offset, sizeof(uint32_t)) * (heap->string_coder ? 1 : 2);
	size = MIN(size, unit_bytes * MAX_STRING_CHARACTERS);
	/* An array's elements follow its length. Before JDK 23 they are aligned to 8 bytes, whatever their type. */
	uint64_t elements = array + ALIGN_UP(length_offset + sizeof(uint32_t), vm->layout.major_version < 23 ? 8U : 4U);
	uint8_t bytes[2 * MAX_STRING_CHARACTERS];
	if (!array || process_read(vm->process, elements, bytes, size) < 0)
		return NULL;
	return decode_text(cursor_of(bytes, size), unit_bytes);
}

uint64_t klass_from_narrow(struct vm *vm, uint32_t narrow)
{
	const struct heap_layout *heap = heap_layout(vm);
	return heap->has_narrow_klasses ? expand(heap->klasses, narrow) : 0;
}

uint64_t klass_well_known(struct vm *vm, const char *name)
{
	_cleanup_free_ char *variable = xasprintf("class::%s", name);
	return vm_read(vm, vm_structs_field(vm->tables, variable), 0);
}

/* An array class is named by its descriptor, such as "[[I" or "[Ljava/lang/String;". */
static char *array_name(const char *descriptor)
{
	size_t dimensions = strspn(descriptor, "[");
	const char *element = descriptor + dimensions;
	_cleanup_free_ char *signature = xasprintf("(%s)V", element);
	_cleanup_free_ char *in_parentheses = java_signature_text(signature);
	if (!in_parentheses || strlen(in_parentheses) <= strlen("()"))
		return NULL;
	/* java_signature_text() spells out a primitive type, but drops a class's package. */
	const char *wrapped = element[0] == 'L' ? element : in_parentheses;
	_cleanup_vec_ byte_vec name = { 0 };
	vec_append(&name, (const uint8_t *)wrapped + 1, strlen(wrapped) - 2);
	while (dimensions-- > 0)
		vec_append(&name, (const uint8_t *)"[]", 2);
	vec_add(&name, 0);
	return (char *)take_ptr(name.items);
}

char *klass_name(struct vm *vm, uint64_t klass)
{
	uint64_t symbol = klass ? vm_read(vm, vm->layout.klass.name, klass) : 0;
	_cleanup_free_ char *internal = symbol ? java_symbol_read(vm, symbol) : NULL;
	if (!internal)
		return NULL;
	char *name = internal[0] == '[' ? array_name(internal) : take_ptr(internal);
	for (char *slash = name; slash && (slash = strchr(slash, '/'));)
		*slash = '.';
	return name;
}

uint32_t klass_field_offset(struct vm *vm, uint64_t klass, const char *name)
{
	const struct heap_layout *heap = heap_layout(vm);
	uint32_t offset = 0;
	process_cache_reads(vm->process);
	for (int i = 0; klass && !offset && i < MAX_SUPERCLASSES; i++) {
		offset = find_declared_field(heap, vm, klass, name);
		klass = vm_read(vm, heap->super, klass);
	}
	process_uncache_reads(vm->process);
	return offset;
}
