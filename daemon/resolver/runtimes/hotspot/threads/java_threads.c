#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"

#include "daemon/resolver/runtimes/hotspot/java_method.h"

#define MAX_JAVA_THREADS 65536
#define MAX_FIELDS 256
#define MAX_NAME_CHARACTERS 1024
#define MAX_ATTEMPTS 3

/* What it takes to follow Java objects: the offsets of their fields, 0 for one that this JDK lacks, and how to expand
 * compressed oops. */
struct java_fields {
	uint32_t name, holder;  /* in Thread */
	uint32_t thread_status; /* in Thread.FieldHolder if there is a `holder` (JDK 21 on), or else in Thread */
	uint32_t value, coder;  /* in String */
	uint64_t oop_base, oop_shift;
};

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
static uint32_t find_in_field_array(const struct vm *vm, uint64_t klass, struct cursor input, const char *wanted)
{
	struct {
		uint16_t access_flags, name_index, signature_index, initval_index, low_packed, high_packed;
	} field;
	uint64_t count = vm_read(vm, vm->layout.klass.java_fields_count, klass);
	for (uint64_t i = 0; i < count && cursor_read(&input, &field) == 0; i++)
		if (is_named(vm, klass, field.name_index, wanted))
			return ((uint32_t)field.high_packed << 16 | field.low_packed) >> 2;
	return 0;
}

/* The offset of a Java field in the objects of a class, or 0. `klass_variable` is the static that points to its
 * Klass. */
static uint32_t find_field(const struct vm *vm, struct vm_field klass_variable, const char *wanted)
{
	const __typeof__(vm->layout.klass) *fields = &vm->layout.klass;
	uint64_t klass = vm_read(vm, klass_variable, 0);
	if (klass == 0)
		return 0;
	bool is_stream = fields->fieldinfo_stream.width;
	uint64_t array = vm_read(vm, is_stream ? fields->fieldinfo_stream : fields->fields, klass);
	uint8_t bytes[4096];
	/* Both are an Array<T>, whose elements follow a 32-bit length. */
	struct cursor input =
		cursor_of(bytes, process_read_some(vm->process, array + sizeof(int32_t), bytes, sizeof(bytes)));
	if (is_stream)
		return find_in_fieldinfo_stream(vm, klass, input, wanted);
	return find_in_field_array(vm, klass, input, wanted);
}

static uint32_t read_int(const struct vm *vm, uint64_t address)
{
	return (uint32_t)vm_read(vm, (struct vm_field){ 0, sizeof(uint32_t), false }, address);
}

static uint64_t read_oop(const struct vm *vm, const struct java_fields *offsets, uint64_t object, uint32_t offset)
{
	if (object == 0 || offset == 0)
		return 0;
	if (!vm->layout.oops.are_compressed)
		return vm_read_word(vm->process, object + offset);
	uint64_t narrow = read_int(vm, object + offset);
	return narrow ? offsets->oop_base + (narrow << offsets->oop_shift) : 0;
}

static void append_utf8(byte_vec *text, uint32_t c)
{
	int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
	vec_add(text, (uint8_t)(more ? 0xff80 >> more | c >> 6 * more : c));
	while (more-- > 0)
		vec_add(text, (uint8_t)(0x80 | (c >> 6 * more & 0x3f)));
}

/* Reads a java.lang.String into the catalog, or returns 0. Its value is a char[] of UTF-16 in JDK 8. Later it is a
 * byte[], of Latin-1 if String.coder is 0 and of UTF-16 otherwise. */
static uint32_t read_string(struct vm *vm, const struct java_fields *offsets, uint64_t string)
{
	uint64_t array = read_oop(vm, offsets, string, offsets->value);
	uint64_t length_at = array + vm->layout.oops.array_length_offset;
	bool is_wide = !offsets->coder || (uint8_t)read_int(vm, string + offsets->coder);
	size_t size = (size_t)read_int(vm, length_at) * (offsets->coder ? 1 : 2);
	uint8_t bytes[2 * MAX_NAME_CHARACTERS];
	/* An array's elements follow its length. Before JDK 23 they are aligned to 8 bytes, whatever their type. */
	uint64_t elements = ALIGN_UP(length_at + sizeof(uint32_t), vm->layout.major_version < 23 ? 8U : 4U);
	if (array == 0 || size > sizeof(bytes))
		return 0;
	if (process_read(vm->process, elements, bytes, size) < 0)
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

/* The Thread.State for a threadStatus, which is made of JVMTI_THREAD_STATE_* bits, or "" if it is no live thread's. */
static const char *state_name(uint32_t status)
{
	enum {
		ALIVE = 0x1,
		RUNNABLE = 0x4,
		WAITING_INDEFINITELY = 0x10,
		WAITING_WITH_TIMEOUT = 0x20,
		BLOCKED_ON_MONITOR_ENTER = 0x400,
		KNOWN_BITS = 0x7f5
	};
	if (!(status & ALIVE) || status & ~(uint32_t)KNOWN_BITS)
		return "";
	if (status & RUNNABLE)
		return "RUNNABLE";
	if (status & BLOCKED_ON_MONITOR_ENTER)
		return "BLOCKED";
	if (status & WAITING_INDEFINITELY)
		return "WAITING";
	return status & WAITING_WITH_TIMEOUT ? "TIMED_WAITING" : "";
}

static void add_thread(struct vm *vm, const struct java_fields *offsets, uint64_t thread, java_thread_vec *ret)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	struct java_thread found = { .tid = (uint32_t)vm_read(vm, fields->thread_id,
							      vm_read(vm, fields->osthread, thread)) };
	uint64_t object = vm_read(vm, fields->thread_obj, thread);
	if (fields->has_oop_handles)
		object = vm_read_word(vm->process, object);
	uint64_t holder = offsets->holder ? read_oop(vm, offsets, object, offsets->holder) : object;
	if (holder && offsets->thread_status)
		found.state = catalog_string(vm->catalog, state_name(read_int(vm, holder + offsets->thread_status)));
	/* A valid state is the evidence that the oop still points to a Thread, so only then is the name trusted. */
	if (found.state)
		found.name = read_string(vm, offsets, read_oop(vm, offsets, object, offsets->name));
	vec_add(ret, found);
}

/* Reads the ThreadsList of newer releases, or else the linked list of JavaThreads that JDK 8 has. */
static void read_list(struct vm *vm, const struct java_fields *offsets, java_thread_vec *ret)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	uint64_t list = vm_read(vm, fields->java_thread_list, 0),
		 count = list ? vm_read(vm, fields->list_length, list) : 0;
	uint64_t items = list ? vm_read(vm, fields->list_threads, list) : 0;
	for (uint64_t i = 0; i < MIN(count, MAX_JAVA_THREADS); i++)
		add_thread(vm, offsets, vm_read_word(vm->process, items + i * sizeof(uint64_t)), ret);
	for (uint64_t thread = count ? 0 : vm_read(vm, fields->thread_list, 0); thread && ret->count < MAX_JAVA_THREADS;
	     thread = vm_read(vm, fields->next, thread))
		add_thread(vm, offsets, thread, ret);
}

void java_threads_read(struct vm *vm, java_thread_vec *ret)
{
	const __typeof__(vm->layout.thread) *fields = &vm->layout.thread;
	if (vm->layout.oops.are_coloured)
		return;
	struct java_fields offsets = {
		.name = find_field(vm, fields->thread_klass, "name"),
		.holder = find_field(vm, fields->thread_klass, "holder"),
		.value = find_field(vm, fields->string_klass, "value"),
		.coder = find_field(vm, fields->string_klass, "coder"),
		.oop_base = vm_read(vm, vm->layout.oops.base, 0),
		.oop_shift = vm_read(vm, vm->layout.oops.shift, 0) % 8,
	};
	offsets.thread_status =
		find_field(vm, offsets.holder ? fields->field_holder_klass : fields->thread_klass, "threadStatus");

	/* A garbage collection moves Thread and String objects, so a pass during which one began is discarded. */
	for (int attempt = 0; attempt < MAX_ATTEMPTS && ret->count == 0; attempt++) {
		vm_poll(vm, UINT64_MAX);
		uint64_t before = vm->collections;
		process_cache_reads(vm->process);
		read_list(vm, &offsets, ret);
		process_uncache_reads(vm->process);
		vm_poll(vm, UINT64_MAX);
		if (vm->collections != before)
			ret->count = 0;
	}
	vec_sort(ret, compare_u32);
}
