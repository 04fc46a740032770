/* Samples of a precise event, made of an address in one function and this thread's real stack in another. */
#include <fcntl.h>

#include "tests/unit/test.h"

#include "common/bounds.h"
#include "tests/unit/replay.h"

#define KEPT __attribute__((noinline, used))
/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

void skid_returned(void), skid_unrelated(void), skid_inner(void), skid_middle(void), skid_outer(void);
void skid_take_stack(void);

static struct registers registers;
static uint8_t stack[16 * KIB];
static size_t stack_bytes;
static int memory_fd;
static volatile int effect;

/* Leaves the registers as they will be in its caller when it has returned. */
KEPT void skid_take_stack(void)
{
	const uint64_t *frame = __builtin_frame_address(0);
	registers.values[REGISTER_FP] = frame[0];
	registers.values[REGISTER_PC] = (uintptr_t)__builtin_return_address(0);
	registers.values[REGISTER_SP] = (uintptr_t)__builtin_dwarf_cfa();
	registers.known = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
	stack_bytes = (size_t)pread(memory_fd, stack, sizeof(stack), (off_t)registers.values[REGISTER_SP]);
}

KEPT void skid_returned(void)
{
	effect = 1;
}

KEPT void skid_unrelated(void)
{
	effect = 2;
}

KEPT void skid_inner(void)
{
	skid_returned();
	skid_take_stack();
	NO_TAIL_CALL();
}

KEPT void skid_middle(void)
{
	skid_inner();
	NO_TAIL_CALL();
}

KEPT void skid_outer(void)
{
	skid_middle();
	NO_TAIL_CALL();
}

/* The sample's functions, innermost first, up to skid_outer(). */
static char *stack_for_leaf(void (*leaf)(void))
{
	memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	skid_outer();
	struct resolver *resolver = replay_new("worker", true, -1, memory_fd);
	replay_own_mappings(resolver);
	replay_precise_stack(resolver, (uintptr_t)leaf, &registers, cursor_of(stack, stack_bytes));
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_non_null(profile);

	const Hotasm__Profile *data = replay_message(profile);
	char *names = xstrdup("");
	for (uint32_t at = data->count_stacks[0]; at && !strstr(names, "skid_outer"); at = data->stack_parents[at]) {
		_cleanup_free_ char *inner = names;
		uint32_t method = data->codes[data->location_codes[data->stack_locations[at]]]->method;
		names = xasprintf("%s%s%s", inner, inner[0] ? " " : "", profile_method(profile, method));
	}
	return names;
}

TEST(a_precise_leaf_gets_only_the_callers_that_led_to_it)
{
	const struct {
		void (*leaf)(void);
		const char *stack;
	} cases[] = {
		{ skid_inner, "skid_inner skid_middle skid_outer" },
		{ skid_middle, "skid_middle skid_outer" },
		{ skid_outer, "skid_outer" },
		{ skid_returned, "skid_returned skid_inner skid_middle skid_outer" },
		{ skid_unrelated, "skid_unrelated [truncated]" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *names = stack_for_leaf(cases[i].leaf);
		assert_string_equal(names, cases[i].stack);
	}
}
