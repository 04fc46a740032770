/* The test's own memory stands in for a JVM's. */
#include <fcntl.h>

#include "tests/unit/test.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/hotspot/metadata/java_method.h"
#include "daemon/resolver/runtimes/hotspot/segment_map.h"

#define HEAP_LOW 0x10000000ULL
#define LOG2_SEGMENT_BYTES 7
#define SEGMENTS 20000
#define FREE_SEGMENT 0xff

struct own_jvm {
	struct read_cache read_cache;
	struct resolver_context context;
	struct process process;
	struct vm vm;
};

static struct own_jvm *own_jvm_new(void)
{
	struct own_jvm *jvm = xcalloc(1, sizeof(*jvm));
	jvm->context.read_cache = &jvm->read_cache;
	jvm->process.context = &jvm->context;
	jvm->process.memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	assert_true(jvm->process.memory_fd >= 0);
	jvm->vm.process = &jvm->process;
	jvm->vm.catalog = &jvm->context.catalog;
	catalog_init(jvm->vm.catalog, KIB);
	return jvm;
}

static void own_jvm_free(struct own_jvm *jvm)
{
	closep(&jvm->process.memory_fd);
	vec_free(&jvm->vm.heaps);
	catalog_clear(jvm->vm.catalog);
	free(jvm);
}

static uint64_t address_of(uint64_t segment)
{
	return HEAP_LOW + (segment << LOG2_SEGMENT_BYTES);
}

/* Fills a segment map with blocks of random sizes as the JVM does, and gives the segments at which they start, and at
 * which the last ends. */
static void make_blocks(uint8_t *segmap, u64_vec *starts)
{
	memset(segmap, FREE_SEGMENT, SEGMENTS);
	starts->count = 0;
	uint64_t start = 0;
	while (start < SEGMENTS / 2) {
		uint64_t length = 1 + test_random(test_random(20) ? 60 : 3000);
		vec_add(starts, start);
		for (uint64_t i = 0; i < length; i++)
			segmap[start + i] = i == 0 ? 0 : (uint8_t)((i - 1) % (FREE_SEGMENT - 1) + 1);
		start += length;
	}
	vec_add(starts, start);
}

static void expect_blocks(struct segment_maps *maps, struct vm *vm, const u64_vec *starts, uint64_t since_ns)
{
	struct heap_block block;
	for (size_t i = 0; i + 1 < starts->count; i++) {
		uint64_t begin = address_of(starts->items[i]), end = address_of(starts->items[i + 1]);
		assert_true(segment_maps_find(maps, vm, begin + test_random(end - begin), since_ns, MIB, &block));
		assert_int_equal(block.address, begin);
		assert_int_equal(block.end, end);
		assert_true(block.seen_ns >= since_ns);
	}
	assert_false(segment_maps_find(maps, vm, address_of(starts->items[starts->count - 1]), since_ns, MIB, &block));
}

TEST(hotspot_blocks_are_found_in_copies_of_the_segment_map_that_are_as_new_as_asked)
{
	struct own_jvm *jvm = own_jvm_new();
	_cleanup_free_ uint8_t *segmap = xcalloc(SEGMENTS, 1);
	vec_add(&jvm->vm.heaps, { HEAP_LOW, address_of(SEGMENTS), (uintptr_t)segmap, LOG2_SEGMENT_BYTES });
	struct segment_maps maps = { 0 };
	_cleanup_vec_ u64_vec old = { 0 }, new = { 0 };
	make_blocks(segmap, &old);
	expect_blocks(&maps, &jvm->vm, &old, 0);
	make_blocks(segmap, &new);
	expect_blocks(&maps, &jvm->vm, &old, 0);
	expect_blocks(&maps, &jvm->vm, &new, now_ns());

	/* A step back past the heap's start, and an address outside the heap. */
	struct heap_block block;
	segmap[0] = 1;
	assert_false(segment_maps_find(&maps, &jvm->vm, HEAP_LOW, now_ns(), MIB, &block));
	assert_false(segment_maps_find(&maps, &jvm->vm, HEAP_LOW - 1, 0, MIB, &block));
	segment_maps_clear(&maps);
	own_jvm_free(jvm);
}

/* Whether a new poll finds that metadata may have been freed. */
static bool moves_epoch(struct unloading *unloading, struct vm *vm)
{
	uint64_t epoch = unloading->epoch;
	vm->polled_ns++;
	unloading_poll(unloading, vm);
	return unloading->epoch != epoch;
}

TEST(hotspot_methods_outlast_collections_until_a_class_is_unloaded_or_redefined)
{
	struct own_jvm *jvm = own_jvm_new();
	struct vm *vm = &jvm->vm;
	volatile uint64_t unloaded = 0, redefined = 0;
	vm->layout.symbols[VM_REDEFINITION_COUNT] = (uintptr_t)&redefined;
	struct unloading unloading = { .epoch = 1, .counter = (uintptr_t)&unloaded };
	vm->collections++;
	assert_false(moves_epoch(&unloading, vm));
	assert_true(unloading_spares(&unloading, 0));

	uint64_t before_ns = now_ns();
	unloaded++;
	assert_true(moves_epoch(&unloading, vm));
	assert_false(unloading_spares(&unloading, before_ns));
	assert_true(unloading_spares(&unloading, now_ns() + 1));
	vm->collections++;
	assert_false(moves_epoch(&unloading, vm));

	redefined++;
	assert_true(moves_epoch(&unloading, vm));
	assert_false(moves_epoch(&unloading, vm));
	vm->collections++;
	assert_true(moves_epoch(&unloading, vm));
	own_jvm_free(jvm);
}

struct symbol_memory {
	uint16_t length;
	char body[30];
};

/* The metadata of a class with one method. */
struct class_memory {
	struct {
		uint64_t constants, words, name_index, signature_index;
	} const_method;
	uint64_t method;
	struct {
		uint64_t holder, length, source_file_index, slots[4];
	} pool;
	struct {
		uint64_t name, constants;
	} klass;
	struct symbol_memory symbols[4];
};

static struct vm_field word_at(size_t index)
{
	return (struct vm_field){ index * sizeof(uint64_t), sizeof(uint64_t) };
}

static void describe_class_memory(struct vm_layout *layout)
{
	layout->method.const_method = layout->const_method.constants = word_at(0);
	layout->const_method.size = word_at(1);
	layout->const_method.name_index = word_at(2);
	layout->const_method.signature_index = word_at(3);
	layout->const_method.bytes = word_at(4).place;
	layout->constant_pool.pool_holder = layout->klass.name = word_at(0);
	layout->constant_pool.length = layout->klass.constants = word_at(1);
	layout->constant_pool.source_file_name_index = word_at(2);
	layout->constant_pool.bytes = word_at(3).place;
	layout->symbol.length = (struct vm_field){ 0, sizeof(uint16_t) };
	layout->symbol.body.place = offsetof(struct symbol_memory, body);
}

static void load_class(struct class_memory *memory, const char *name, const char *signature)
{
	*memory = (struct class_memory){ .const_method = { (uintptr_t)&memory->pool, 4, 1, 2 },
					 .method = (uintptr_t)&memory->const_method,
					 .pool = { (uintptr_t)&memory->klass, 4, 3 },
					 .klass = { (uintptr_t)&memory->symbols[0], (uintptr_t)&memory->pool } };
	const char *texts[] = { name, "run", signature, "Work.java" };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		memory->symbols[i].length = (uint16_t)strlen(texts[i]);
		copy_text(memory->symbols[i].body, sizeof(memory->symbols[i].body), texts[i]);
		memory->pool.slots[i] = (uintptr_t)&memory->symbols[i];
	}
}

static void expect_method(struct method_cache *cache, uint64_t address, const char *name, const char *parameters)
{
	const struct catalog *catalog = cache->vm->catalog;
	const struct java_method *method = method_cache_get(cache, address);
	assert_non_null(method);
	assert_string_equal(catalog_text(catalog, method->name), name);
	assert_string_equal(catalog_text(catalog, catalog->methods.items[method->method].second), parameters);
	assert_string_equal(catalog_text(catalog, method->file), "Work.java");
}

TEST(hotspot_a_method_that_takes_the_place_of_an_unloaded_one_gets_its_own_name)
{
	struct own_jvm *jvm = own_jvm_new();
	struct vm *vm = &jvm->vm;
	volatile uint64_t unloaded = 0;
	describe_class_memory(&vm->layout);
	struct method_cache cache = { vm, { .epoch = 1, .counter = (uintptr_t)&unloaded }, .sample_ns = now_ns() };
	_cleanup_free_ struct class_memory *memory = xcalloc(1, sizeof(*memory));
	uint64_t address = (uintptr_t)&memory->method;
	load_class(memory, "demo/Old", "(I)V");
	vm->polled_ns = now_ns() + 1;
	expect_method(&cache, address, "demo.Old::run", "(int)");

	/* A collection alone does not cause a read. */
	load_class(memory, "demo/New", "([J)V");
	vm->collections++;
	vm->polled_ns++;
	method_cache_doubt(&cache, address);
	expect_method(&cache, address, "demo.Old::run", "(int)");

	/* A sample that is older than the entry ran the old Method, but an nmethod that is there now has the new one.
	 */
	unloaded++;
	vm->polled_ns++;
	expect_method(&cache, address, "demo.Old::run", "(int)");
	method_cache_doubt(&cache, address);
	expect_method(&cache, address, "demo.New::run", "(long[])");
	method_cache_clear(&cache);
	own_jvm_free(jvm);
}

struct perf_entry {
	int32_t length, name_offset, data_offset;
	char name[12];
	uint64_t value;
};

TEST(hotspot_performance_counters_are_found_only_within_their_entries)
{
	const struct perf_data_layout layout = { { offsetof(struct perf_entry, length), 4, true },
						 { offsetof(struct perf_entry, name_offset), 4, true },
						 { offsetof(struct perf_entry, data_offset), 4, true } };
	const int32_t size = sizeof(struct perf_entry), name = offsetof(struct perf_entry, name),
		      value = offsetof(struct perf_entry, value);
	const struct perf_entry entries[] = { { size, name, value, "java.a" }, { size, name, value, "java" } };
	assert_int_equal(perf_data_find(&layout, cursor_of(entries, sizeof(entries)), "java"), size + value);
	assert_int_equal(perf_data_find(&layout, cursor_of(entries, sizeof(entries)), "java.b"), -1);
	assert_int_equal(perf_data_find(&layout, cursor_of(entries, sizeof(entries) - 1), "java"), -1);
	for (int round = 0; round < 2000; round++) {
		uint8_t damaged[sizeof(entries)];
		memcpy(damaged, entries, sizeof(entries));
		damaged[test_random(sizeof(damaged))] = (uint8_t)test_random(256);
		int64_t found = perf_data_find(&layout, cursor_of(damaged, sizeof(damaged)), "java");
		assert_in_range(found + 1, 0, sizeof(damaged) - sizeof(uint64_t) + 1);
	}
}
