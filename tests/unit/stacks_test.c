/* What the resolver keeps from one stack to the next: the cache of unwind steps, and the tree of stacks. */
#include <fcntl.h>

#include "tests/unit/test.h"

#include "daemon/resolver/profile/stack_table.h"
#include "tests/unit/replay.h"

#define KEPT __attribute__((noinline, used))
/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

struct taken_stack {
	struct registers registers;
	uint8_t bytes[16 * KIB];
	size_t size;
	uint64_t outer_return; /* the return address in stacks_outer() */
};

void stacks_take(struct taken_stack *taken), stacks_inner(struct taken_stack *taken);
void stacks_outer(struct taken_stack *taken);

/* Takes the stack as it will be in its caller when it has returned. */
KEPT void stacks_take(struct taken_stack *taken)
{
	const uint64_t *frame = __builtin_frame_address(0);
	taken->registers.values[REGISTER_FP] = frame[0];
	taken->registers.values[REGISTER_PC] = (uintptr_t)__builtin_return_address(0);
	taken->registers.values[REGISTER_SP] = (uintptr_t)__builtin_dwarf_cfa();
	taken->registers.known = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
	_cleanup_close_ int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	taken->size = (size_t)pread(fd, taken->bytes, sizeof(taken->bytes), (off_t)__builtin_dwarf_cfa());
}

KEPT void stacks_inner(struct taken_stack *taken)
{
	taken->outer_return = (uintptr_t)__builtin_return_address(0);
	stacks_take(taken);
	NO_TAIL_CALL();
}

KEPT void stacks_outer(struct taken_stack *taken)
{
	stacks_inner(taken);
	NO_TAIL_CALL();
}

static const char *method_of(const struct profile *profile, uint32_t stack)
{
	const Hotasm__Profile *data = replay_message(profile);
	return profile_method(profile, data->codes[data->location_codes[data->stack_locations[stack]]]->method);
}

TEST(a_stack_that_comes_again_is_the_same_until_a_callers_code_is_replaced)
{
	static struct taken_stack taken;
	stacks_outer(&taken);
	struct resolver *resolver = replay_new("worker", true, -1, -1);
	replay_own_mappings(resolver);
	for (int i = 0; i < 3; i++)
		replay_stack(resolver, &taken.registers, cursor_of(taken.bytes, taken.size));
	struct mapping_record other = { .process = 1,
					.is_executable = true,
					.start = taken.outer_return - 1,
					.end = taken.outer_return,
					.inode = 1 };
	replay_mapping(resolver, other, "/no/such/library.so", -1);
	replay_stack(resolver, &taken.registers, cursor_of(taken.bytes, taken.size));

	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_non_null(profile);
	const Hotasm__Profile *data = replay_message(profile);
	assert_int_equal(data->n_count_stacks, 2);
	assert_int_equal(data->count_samples[0] + data->count_samples[1], 4);
	for (size_t row = 0; row < 2; row++) {
		uint32_t stack = data->count_stacks[row];
		assert_string_equal(method_of(profile, stack), "stacks_inner");
		bool is_named = streq(method_of(profile, data->stack_parents[stack]), "stacks_outer");
		assert_int_equal(data->count_samples[row], is_named ? 3 : 1);
	}
}

TEST(each_stack_has_one_id_in_whatever_order_its_frames_and_threads_come)
{
	_cleanup_(stack_table_clear) struct stack_table table;
	_cleanup_(map_clear) struct map ids = { 0 };
	stack_table_init(&table);
	for (int sample = 0; sample < 5000; sample++) {
		uint32_t frames[14], stack = 0;
		u32_vec locations = { frames, test_random(ARRAY_SIZE(frames)), ARRAY_SIZE(frames) };
		vec_foreach(location, &locations)
			*location = (uint32_t)test_random(3);
		uint32_t added = stack_table_add_sample(&table, &locations, (uint32_t)test_random(2 * RECENT_STACKS));
		for (size_t i = locations.count; i-- > 0;) {
			uint32_t parent = stack;
			if (!map_get(&ids, frames[i], parent))
				map_put(&ids, frames[i], parent, ids.count + 1);
			stack = (uint32_t)map_get(&ids, frames[i], parent);
			assert_int_equal(stack_table_add(&table, frames[i], parent), stack);
			assert_int_equal(stack_table_get(&table, stack).location, frames[i]);
			assert_int_equal(stack_table_get(&table, stack).parent, parent);
		}
		assert_int_equal(added, stack);
	}
	assert_int_equal(stack_table_count(&table), ids.count + 1);
}
