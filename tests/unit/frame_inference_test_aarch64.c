/* Return addresses in the prologues and epilogues of aarch64 code that has no call frame information. */

#include "tests/unit/test.h"

#include "daemon/resolver/runtimes/v8/stacks/frame_shape.h"
#include "isa/frame_tracker.h"

#define WORDS(...) cursor_of((const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ }))
#define ADDRESS 0x10000
#define IN_LINK_REGISTER (-1)

#define SIGN 0xd503233f         /* paciasp */
#define PUSH_RECORD 0xa9be7bfd  /* stp x29, x30, [sp, #-32]! */
#define LINK_RECORD 0x910003fd  /* mov x29, sp */
#define CALL 0x94000400         /* bl */
#define POP_RECORD 0xa8c27bfd   /* ldp x29, x30, [sp], #32 */
#define AUTHENTICATE 0xd50323bf /* autiasp */
#define RET 0xd65f03c0
#define FUNCTION SIGN, PUSH_RECORD, LINK_RECORD, CALL, POP_RECORD, AUTHENTICATE, RET

static struct frame_rule infer(struct cursor code, size_t index, bool is_interrupted)
{
	struct frame_rule rule;
	isa_host()->infer_frame(&(struct frame_site){ .code = code,
						      .code_vaddr = ADDRESS,
						      .pc = ADDRESS + 4 * index,
						      .is_interrupted = is_interrupted },
				&rule);
	return rule;
}

TEST(a_return_address_is_in_the_link_register_until_it_is_saved_and_once_it_is_restored)
{
	static const struct {
		int slot, frame_bytes;
	} expected[] = { { IN_LINK_REGISTER, 0 }, { IN_LINK_REGISTER, 0 }, { 8, 32 }, { 8, 32 }, { 8, 32 },
			 { IN_LINK_REGISTER, 0 }, { IN_LINK_REGISTER, 0 } };
	struct formula sp = formula_register(REGISTER_SP);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		struct frame_rule rule = infer(WORDS(FUNCTION), i, true);
		struct formula pc = expected[i].slot == IN_LINK_REGISTER
					    ? formula_register(REGISTER_LINK)
					    : formula_load(formula_add(sp, expected[i].slot));
		assert_int_equal(rule.kind, FRAME_CALLED);
		assert_true(formula_equals(rule.caller[REGISTER_PC], pc));
		assert_true(formula_equals(rule.caller[REGISTER_SP], formula_add(sp, expected[i].frame_bytes)));
	}
}

TEST(the_link_register_is_never_the_return_address_of_a_frame_that_has_called)
{
	assert_int_equal(infer(WORDS(CALL, RET), 1, false).kind, FRAME_UNKNOWN);
	assert_int_equal(infer(WORDS(CALL, RET), 0, true).kind, FRAME_UNKNOWN);
}

TEST(a_signature_is_taken_off_a_return_address)
{
	uint64_t address = (uintptr_t)__builtin_return_address(0);
	assert_int_equal(return_address_strip(address), address);
	assert_int_equal(return_address_strip(address | UINT64_C(0x005a) << 48), address);
}

TEST(each_instruction_of_an_aarch64_builtin_has_its_shape)
{
	static const struct frame_shape expected[] = {
		{ SHAPE_IN_REGISTER, .place = 30 },
		{ SHAPE_IN_REGISTER, .place = 30 },
		{ SHAPE_IN_SLOT, .place = 1 },
		{ SHAPE_LINKED },
		{ SHAPE_LINKED },
		{ SHAPE_IN_REGISTER, .place = 30 },
		{ SHAPE_IN_REGISTER, .place = 30 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		struct frame_shape shape = frame_shape_in_builtin(WORDS(FUNCTION), 4 * i);
		assert_int_equal(shape.kind, expected[i].kind);
		assert_int_equal(shape.place, expected[i].place);
	}
}
