#include "daemon/resolver/runtimes/hotspot/java_threads.h"

#include "daemon/resolver/runtimes/hotspot/java_method.h"

#define MAX_JAVA_THREADS 65536
#define MAX_FIELDS 256
#define MAX_NAME_CHARACTERS 1024
#define MAX_ATTEMPTS 3

/* The offsets of fields in Java objects; 0 for those that this JDK lacks. */
struct java_fields {
	uint32_t name, status, holder, text, coder;
	uint64_t reference_base, reference_shift;
};

static bool is_named(const struct vm *vm, uint64_t class, uint32_t index, const char *wanted)
{
	_cleanup_free_ char *name = java_pool_symbol(vm, vm_read(vm, vm->layout.method.class_pool, class), index);
	return name && streq(name, wanted);
}

static uint32_t find_in_stream(const struct vm *vm, uint64_t class, struct cursor input, const char *wanted)
{
	enum {
		NAME,
		SIGNATURE,
		OFFSET,
		ACCESS,
		FLAGS,
		NUMBERS,
		FLAGS_WITH_A_NUMBER = 0x15
	};
	uint32_t count, ignored, field[NUMBERS];
	if (vm_read_number(vm, &input, &count) < 0 || vm_read_number(vm, &input, &ignored) < 0)
		return 0;
	for (uint32_t i = 0; i < MIN(count, MAX_FIELDS); i++) {
		for (size_t j = 0; j < NUMBERS; j++)
			if (vm_read_number(vm, &input, &field[j]) < 0)
				return 0;
		for (int more = __builtin_popcount(field[FLAGS] & FLAGS_WITH_A_NUMBER); more > 0; more--)
			vm_read_number(vm, &input, &ignored);
		if (is_named(vm, class, field[NAME], wanted))
			return field[OFFSET];
	}
	return 0;
}

static uint32_t find_field(const struct vm *vm, struct vm_field class_variable, const char *wanted)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	uint8_t bytes[4096];
	uint64_t class = vm_read(vm, class_variable, 0);
	uint64_t array =
		class ? vm_read(vm, fields->field_stream.width ? fields->field_stream : fields->field_array, class) : 0;
	struct cursor input =
		cursor_of(bytes, process_read_some(vm->process, array + sizeof(int32_t), bytes, sizeof(bytes)));
	if (fields->field_stream.width)
		return find_in_stream(vm, class, input, wanted);
	uint16_t field[6];
	for (uint64_t left = vm_read(vm, fields->field_count, class); left > 0 && cursor_read(&input, &field) == 0;
	     left--)
		if (is_named(vm, class, field[1], wanted))
			return ((uint32_t)field[5] << 16 | field[4]) >> 2;
	return 0;
}

static uint32_t read_int(const struct vm *vm, uint64_t address)
{
	return (uint32_t)vm_read(vm, (struct vm_field){ 0, sizeof(uint32_t), false }, address);
}

static uint64_t read_reference(const struct vm *vm, const struct java_fields *offsets, uint64_t object, uint32_t offset)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	if (object == 0 || offset == 0)
		return 0;
	if (!fields->has_narrow_references)
		return vm_read_word(vm->process, object + offset);
	uint64_t narrow = read_int(vm, object + offset);
	return narrow ? offsets->reference_base + (narrow << offsets->reference_shift) : 0;
}

static void append_utf8(byte_vec *text, uint32_t c)
{
	int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
	vec_add(text, (uint8_t)(more ? 0xff80 >> more | c >> 6 * more : c));
	while (more-- > 0)
		vec_add(text, (uint8_t)(0x80 | (c >> 6 * more & 0x3f)));
}

static uint32_t read_string(struct vm *vm, const struct java_fields *offsets, uint64_t string)
{
	uint64_t array = read_reference(vm, offsets, string, offsets->text),
		 length_at = array + vm->layout.thread.array_length_offset;
	bool is_wide = !offsets->coder || (uint8_t)read_int(vm, string + offsets->coder);
	size_t size = (size_t)read_int(vm, length_at) * (offsets->coder ? 1 : 2);
	uint8_t bytes[2 * MAX_NAME_CHARACTERS];
	/* Before JDK 23, elements begin on a word. */
	uint64_t elements = ALIGN_UP(length_at + sizeof(uint32_t), vm->layout.major_version < 23 ? 8U : 4U);
	if (array == 0 || size > sizeof(bytes) || process_read(vm->process, elements, bytes, size) < 0)
		return 0;

	_cleanup_vec_ byte_vec text = { 0 };
	struct cursor input = cursor_of(bytes, size);
	for (uint16_t unit = 0, low; cursor_copy(&input, &unit, is_wide ? 2 : 1) == 0;) {
		bool is_pair = (unit & 0xfc00) == 0xd800 && cursor_read(&input, &low) == 0;
		append_utf8(&text, is_pair ? 0x10000 + ((unit & 0x3ffU) << 10 | (low & 0x3ffU)) : unit);
	}
	vec_add(&text, 0);
	return catalog_string(vm->catalog, (const char *)text.items);
}

static const char *state_name(uint32_t status)
{
	enum {
		ALIVE = 0x1,
		RUNNABLE = 0x4,
		UNTIMED = 0x10,
		TIMED = 0x20,
		BLOCKED = 0x400,
		ALL = 0x7f5
	};
	if (!(status & ALIVE) || status & ~(uint32_t)ALL)
		return "";
	return status & RUNNABLE  ? "RUNNABLE"
	       : status & BLOCKED ? "BLOCKED"
	       : status & UNTIMED ? "WAITING"
	       : status & TIMED   ? "TIMED_WAITING"
				  : "";
}

static void add_thread(struct vm *vm, const struct java_fields *offsets, uint64_t thread, java_thread_vec *ret)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	struct java_thread found = { .tid = (uint32_t)vm_read(vm, fields->tid,
							      vm_read(vm, fields->os_thread, thread)) };
	uint64_t object = vm_read(vm, fields->object, thread);
	if (fields->has_handles)
		object = vm_read_word(vm->process, object);
	uint64_t holder = offsets->holder ? read_reference(vm, offsets, object, offsets->holder) : object;
	if (holder && offsets->status)
		found.state = catalog_string(vm->catalog, state_name(read_int(vm, holder + offsets->status)));
	if (found.state)
		found.name = read_string(vm, offsets, read_reference(vm, offsets, object, offsets->name));
	vec_add(ret, found);
}

static void read_list(struct vm *vm, const struct java_fields *offsets, java_thread_vec *ret)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	uint64_t list = vm_read(vm, fields->list, 0), count = list ? vm_read(vm, fields->list_length, list) : 0;
	uint64_t items = list ? vm_read(vm, fields->list_items, list) : 0;
	for (uint64_t i = 0; i < MIN(count, MAX_JAVA_THREADS); i++)
		add_thread(vm, offsets, vm_read_word(vm->process, items + i * sizeof(uint64_t)), ret);
	for (uint64_t thread = count ? 0 : vm_read(vm, fields->first, 0); thread && ret->count < MAX_JAVA_THREADS;
	     thread = vm_read(vm, fields->next, thread))
		add_thread(vm, offsets, thread, ret);
}

void java_threads_read(struct vm *vm, java_thread_vec *ret)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	if (fields->has_coloured_references)
		return;
	struct java_fields offsets = {
		.name = find_field(vm, fields->thread_class, "name"),
		.holder = find_field(vm, fields->thread_class, "holder"),
		.text = find_field(vm, fields->string_class, "value"),
		.coder = find_field(vm, fields->string_class, "coder"),
		.reference_base = vm_read(vm, fields->reference_base, 0),
		.reference_shift = vm_read(vm, fields->reference_shift, 0) % 8,
	};
	offsets.status = find_field(vm, offsets.holder ? fields->holder_class : fields->thread_class, "threadStatus");

	/* A collection moves the objects, so what was read during one does not count. */
	for (int attempt = 0; attempt < MAX_ATTEMPTS && ret->count == 0; attempt++) {
		vm_look(vm, UINT64_MAX);
		uint64_t before = vm->collections;
		process_cache_reads(vm->process);
		read_list(vm, &offsets, ret);
		process_uncache_reads(vm->process);
		vm_look(vm, UINT64_MAX);
		if (vm->collections != before)
			ret->count = 0;
	}
	vec_sort(ret, compare_u32);
}
