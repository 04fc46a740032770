/* Finds return addresses in made-up code that uses V8's idioms, and walks made-up stacks. */

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/v8/builtin_table.h"
#include "daemon/resolver/runtimes/v8/stacks/frame_shape.h"
#include "tests/unit/made_up_builtins.h"
#include "tests/unit/test.h"

#define CODE(bytes) cursor_of(bytes, sizeof(bytes) - 1)
#define ENTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp,%rbp */
#define LEAVE "\x48\x8b\xe5\x5d" /* mov %rbp,%rsp; pop %rbp */
#define CALL "\xe8\x00\x10\x00\x00"
#define JUMP_AWAY "\xe9\x00\x10\x00\x00"
#define JUMP_TO_RCX "\xff\xe1"
#define DROP_ARGUMENTS "\x41\x5a\x48\x8d\x24\xcc\x41\x52" /* pop %r10; lea (%rsp,%rcx,8),%rsp; push %r10 */

#define assert_shape(found, wanted_kind, wanted_place) \
	do { \
		struct frame_shape shape_ = found; \
		assert_int_equal(shape_.kind, wanted_kind); \
		assert_int_equal(shape_.place, wanted_place); \
	} while (0)

TEST(each_instruction_of_a_prologue_and_an_epilogue_has_its_shape)
{
	static const struct {
		size_t offset;
		enum frame_shape_kind kind;
		uint16_t place;
	} expected[] = {
		{ 0, SHAPE_IN_SLOT, 0 },       { 1, SHAPE_IN_SLOT, 1 },       { 4, SHAPE_LINKED, 0 },
		{ 9, SHAPE_LINKED, 0 },        { 12, SHAPE_LINKED, 0 },       { 13, SHAPE_IN_SLOT, 0 },
		{ 15, SHAPE_IN_REGISTER, 10 }, { 19, SHAPE_IN_REGISTER, 10 }, { 21, SHAPE_IN_SLOT, 0 },
	};
	struct cursor code = CODE(ENTER CALL LEAVE DROP_ARGUMENTS "\xc3");
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_shape(frame_shape_in_builtin(code, expected[i].offset), expected[i].kind, expected[i].place);
		assert_shape(frame_shape_in_compiled(code, expected[i].offset), expected[i].kind, expected[i].place);
	}
}

TEST(a_builtin_calls_the_write_barrier_without_a_frame)
{
	/* push %rax; push %rbx; call; pop %rbx; pop %rax; ret */
	struct cursor code = CODE("\x50\x53" CALL "\x5b\x58\xc3");
	assert_shape(frame_shape_in_builtin(code, 0), SHAPE_IN_SLOT, 0);
	assert_shape(frame_shape_in_builtin(code, 7), SHAPE_IN_SLOT, 2);
}

TEST(a_tail_call_copies_the_return_address_to_make_room)
{
	/* sub $8,%rsp; push 8(%rsp); mov %rbx,16(%rsp) */
	struct cursor code = CODE("\x48\x83\xec\x08\xff\x74\x24\x08\x48\x89\x5c\x24\x10" JUMP_AWAY);
	assert_shape(frame_shape_in_builtin(code, 0), SHAPE_IN_SLOT, 0);
	assert_shape(frame_shape_in_builtin(code, 4), SHAPE_IN_SLOT, 1);
	assert_shape(frame_shape_in_builtin(code, 8), SHAPE_IN_SLOT, 0);
}

TEST(another_path_tells_a_switch_from_a_tail_call)
{
	assert_shape(frame_shape_in_builtin(CODE("\x77\x02" JUMP_TO_RCX LEAVE "\xc3"), 0), SHAPE_LINKED, 0);
	struct frame_shape shape = frame_shape_in_builtin(CODE("\x77\x02" JUMP_TO_RCX ENTER), 0);
	assert_true(shape.kind == SHAPE_IN_SLOT && !shape.may_be_linked);
	shape = frame_shape_in_builtin(CODE(JUMP_TO_RCX), 0);
	assert_true(shape.kind == SHAPE_IN_SLOT && shape.may_be_linked);
}

TEST(only_a_builtin_jumps_away_without_its_frame)
{
	assert_shape(frame_shape_in_builtin(CODE(JUMP_AWAY), 0), SHAPE_IN_SLOT, 0);
	assert_shape(frame_shape_in_compiled(CODE(JUMP_AWAY), 0), SHAPE_LINKED, 0);
}

TEST(a_return_address_under_an_unknown_stack_pointer_is_lost)
{
	/* sub %rcx,%rsp; ret */
	assert_shape(frame_shape_in_builtin(CODE("\x48\x29\xcc\xc3"), 0), SHAPE_LOST, 0);
}

TEST(sparkplug_has_no_frame_until_its_first_call_returns)
{
	struct cursor code = CODE("\xbb\x10\x00\x00\x00" CALL "\x50" CALL);
	assert_true(frame_shape_is_before_first_call(code, 0));
	assert_true(frame_shape_is_before_first_call(code, 5));
	assert_false(frame_shape_is_before_first_call(code, 10));
	assert_false(frame_shape_is_before_first_call(code, 11));
}

/* The pieces make loops, and move the stack pointer out of the words that are tracked. */
TEST(any_code_gives_a_place_that_can_be_read)
{
	static const char *const pieces[] = { "\x50",     "\x41\x5a",         "\x6a\x01",         "\x8f\x03",
					      "\x74\xf0", "\x74\x10",         "\xeb\xfe",         "\xeb\x04",
					      "\xc3",     "\x48\x83\xc4\x78", "\x48\x83\xec\x78", JUMP_TO_RCX };
	unsigned frameless = 0;
	for (int round = 0; round < 2000; round++) {
		_cleanup_vec_ byte_vec code = { 0 };
		while (code.count < 200) {
			const char *piece = pieces[test_random(ARRAY_SIZE(pieces))];
			vec_append(&code, piece, strlen(piece));
		}
		struct frame_shape shape = frame_shape_in_builtin(cursor_of(code.items, code.count), 0);
		assert_in_range(shape.kind, SHAPE_LINKED, SHAPE_LOST);
		assert_true(shape.place < (shape.kind == SHAPE_IN_REGISTER ? 16 : 1024));
		frameless += shape.kind != SHAPE_LINKED;
	}
	assert_true(frameless > 200);
}

TEST(a_stripped_file_has_all_its_builtins_or_none)
{
	_cleanup_(made_up_v8_freep) struct made_up_v8 *v8 = made_up_v8_new();
	_cleanup_(made_up_builtins_freep) struct made_up_builtins *builtins = made_up_builtins_new(v8);
	_cleanup_free_ struct builtin_table *table = builtin_table_read(&builtins->file, &v8->image.symbols);
	assert_int_equal(table->count, MADE_UP_BUILTINS);
	assert_string_equal(builtin_table_find(table, MADE_UP_AFTER_DISPATCH)->name, "InterpreterEntryTrampoline");
	assert_int_equal(builtin_table_find(table, MADE_UP_HANDLER)->role, BUILTIN_HANDLER);
	assert_int_equal(builtin_table_find(table, MADE_UP_HANDLER - 64)->role, BUILTIN_ORDINARY);
	assert_null(builtin_table_find(table, MADE_UP_HANDLER - 1));

	builtins->bytes[MADE_UP_INTERPRETER + 8 - MADE_UP_TEXT] = 0x90;
	_cleanup_free_ struct builtin_table *none = builtin_table_read(&builtins->file, &v8->image.symbols);
	assert_int_equal(none->count, 0);
}

TEST(a_handler_is_called_by_its_function_and_a_cycle_ends_the_stack)
{
	_cleanup_(made_up_v8_freep) struct made_up_v8 *v8 = made_up_v8_new();
	_cleanup_(made_up_builtins_freep) struct made_up_builtins *builtins = made_up_builtins_new(v8);
	uint64_t first = v8->locator.v8.layout.bytecode_array.bytes - 1U, fp = MADE_UP_STACK + 48;
	uint64_t stack[] = { MADE_UP_AFTER_DISPATCH, first << 32, v8->bytecode_array, 0, 0, 1, fp, v8->turbofan + 20 };
	struct registers registers = { .values = { [REGISTER_PC] = MADE_UP_HANDLER, [REGISTER_FP] = fp } };
	/* The second round has the bytecode's offset in a register, and goes by the steps that the first has cached. */
	for (uint32_t offset = 0; offset <= 2; offset += 2) {
		made_up_builtins_unwind(builtins, registers, cursor_of(stack, sizeof(stack)));
		const uint32_t *frames = builtins->locations.items;
		assert_int_equal(builtins->locations.count, 3);
		assert_string_equal(made_up_v8_describe(v8, frames[0]), "interpreter");
		assert_contains(made_up_v8_describe(v8, frames[1]), "interpreter inner:");
		assert_int_equal(frames[1], v8_locate_bytecode(&v8->locator, stack[2], (int32_t)offset, 0, now_ns()));
		assert_string_equal(made_up_v8_describe(v8, frames[2]), "turbofan inner:3:2 < outer:5:3");
		registers.values[9] = first + 2;
		registers.values[12] = v8->bytecode_array;
	}
}
