/* The test's own memory stands in for a JVM's. */
#include <fcntl.h>

#include "tests/unit/test.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/hotspot/segment_map.h"
#include "daemon/resolver/runtimes/hotspot/unloading.h"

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
	return jvm;
}

static void own_jvm_free(struct own_jvm *jvm)
{
	closep(&jvm->process.memory_fd);
	vec_free(&jvm->vm.heaps);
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
