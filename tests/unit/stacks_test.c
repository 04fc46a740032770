/* What the resolver keeps from one stack to the next: the cache of unwind steps, and the tree of stacks. */
#include <fcntl.h>

#include "tests/unit/test.h"

#include "daemon/resolver/profile/counts.h"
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
	taken->registers.values[REGISTER_BP] = frame[0];
	taken->registers.values[REGISTER_PC] = (uintptr_t)__builtin_return_address(0);
	taken->registers.values[REGISTER_SP] = (uintptr_t)(frame + 2);
	taken->registers.known = 1U << REGISTER_BP | 1U << REGISTER_PC | 1U << REGISTER_SP;
	_cleanup_close_ int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	taken->size = (size_t)pread(fd, taken->bytes, sizeof(taken->bytes), (off_t)(frame + 2));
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

TEST(each_stack_has_one_id_in_whatever_order_its_frames_come)
{
	struct counts counts;
	struct map ids = { 0 };
	counts_init(&counts);
	for (int sample = 0; sample < 5000; sample++) {
		uint32_t parent = 0;
		for (uint64_t depth = test_random(14); depth > 0; depth--) {
			uint32_t location = (uint32_t)test_random(3);
			if (!map_get(&ids, location, parent))
				map_put(&ids, location, parent, ids.count + 1);
			uint32_t stack = stack_table_add(&counts.stacks, location, parent);
			assert_int_equal(stack, map_get(&ids, location, parent));
			parent = stack;
		}
	}
	assert_int_equal(stack_table_count(&counts.stacks), ids.count + 1);
	map_clear(&ids);
	counts_clear(&counts);
}
