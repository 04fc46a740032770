/* What aarch64's decoder makes of several instructions together. aarch64_objdump_test.c has single ones. */

#include <elf.h>

#include "tests/unit/test.h"

#include "isa/isa.h"
#include "isa/traits.h"

#define WORDS(...) cursor_of((const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ }))
#define ADDRESS 0x10ff0

#define NOP 0xd503201f
#define RET 0xd65f03c0
#define ADRP_X0 0xd0000000    /* two pages on */
#define ADD_X0_18 0x91006000  /* add x0, x0, #0x18 */
#define LOAD_X0_10 0xf9400801 /* ldr x1, [x0, #0x10] */
#define COPY_TO_X0 0xaa0203e0 /* mov x0, x2 */

static struct decoded decode(struct cursor code)
{
	struct decoded decoded;
	assert_int_equal(isa_for(EM_AARCH64)->decode(code, ADDRESS, &decoded), 0);
	return decoded;
}

static struct instruction_traits traits_of(struct cursor code)
{
	struct instruction_traits traits;
	assert_int_equal(isa_for(EM_AARCH64)->traits(code, &traits), 0);
	return traits;
}

TEST(adrp_has_an_address_only_with_the_instruction_that_completes_it)
{
	assert_int_equal(decode(WORDS(ADRP_X0, ADD_X0_18)).reference, 0x12018);
	assert_int_equal(decode(WORDS(ADRP_X0, NOP, LOAD_X0_10)).reference, 0x12010);
	assert_int_equal(decode(WORDS(ADRP_X0)).reference, 0);
	assert_int_equal(decode(WORDS(ADRP_X0, COPY_TO_X0, ADD_X0_18)).reference, 0);
	assert_int_equal(decode(WORDS(ADRP_X0, RET, ADD_X0_18)).reference, 0);

	const struct isa *isa = isa_for(EM_AARCH64);
	assert_true(isa->has_piece_of_address(WORDS(ADRP_X0, NOP, LOAD_X0_10), ADDRESS, 8));
	assert_false(isa->has_piece_of_address(WORDS(ADRP_X0, COPY_TO_X0, LOAD_X0_10), ADDRESS, 8));
}

TEST(a_wide_constant_is_put_together_from_its_moves)
{
	/* mov x0, #0x1230; movk x0, #0x4567, lsl #16; movk x0, #0xffff, lsl #32 */
	struct decoded wide = decode(WORDS(0xd2824600, 0xf2a8ace0, 0xf2dfffe0));
	assert_true(wide.reference == 0xffff45671230 && !wide.is_pc_relative);
	assert_int_equal(decode(WORDS(0xd2824600, 0xf2a8ace0)).reference, 0);
}

TEST(a_literal_load_tells_where_its_data_is)
{
	struct decoded vector = decode(WORDS(0x9c000080)), word = decode(WORDS(0x18ffffe0)); /* ldr q0; ldr w0 */
	assert_true(vector.reference == ADDRESS + 16 && vector.literal_bytes == 16);
	assert_true(word.reference == ADDRESS - 4 && word.literal_bytes == 4);
	assert_int_equal(decode(WORDS(0x10000080)).literal_bytes, 0); /* adr */
}

TEST(an_aarch64_plt_stub_has_its_slot_with_bti_and_pac_too)
{
	const struct isa *isa = isa_for(EM_AARCH64);
	/* adrp x16; ldr x17, [x16, #0x18]; add x16, x16, #0x18; br x17 */
	struct cursor plain = WORDS(0xd0000010, 0xf9400e11, 0x91006210, 0xd61f0220, 0xd0000010);
	/* The same between bti c and autia1716, with padding. */
	struct cursor guarded =
		WORDS(0xd503245f, 0xd0000010, 0xf9400e11, 0x91006210, 0xd503219f, 0xd61f0220, NOP, 0xd503245f);
	assert_int_equal(isa->plt_stub_bytes(plain, 0), 16);
	assert_int_equal(isa->plt_stub_bytes(guarded, 16), 28);
	assert_int_equal(isa->plt_slot(plain, ADDRESS, 0), 0x12018);
	assert_int_equal(isa->plt_slot(guarded, ADDRESS, 0), 0x12018);
}

TEST(only_packed_work_makes_aarch64_code_vector_code)
{
	assert_int_equal(traits_of(WORDS(0x4e22d420)).vector_bits, 128); /* fadd v0.4s, v1.4s, v2.4s */
	assert_int_equal(traits_of(WORDS(0x0e22d420)).vector_bits, 64);  /* fadd v0.2s, v1.2s, v2.2s */
	/* movi v0.2d, #0; mov v1.16b, v2.16b; fadd s0, s1, s2; str q0, [sp]; ldr d0, [x0]; cnt v0.8b, v0.8b */
	struct instruction_traits scalar =
		traits_of(WORDS(0x6f00e400, 0x4ea21c41, 0x1e222820, 0x3d8003e0, 0xfd400000, 0x0e205800));
	assert_true(scalar.vector_bits == 0 && scalar.loads == 1 && scalar.stores == 1 &&
		    scalar.stack_pointer_accesses == 1);

	struct instruction_traits copy = traits_of(WORDS(0x3dc00000, 0x3d800020)); /* ldr q0, [x0]; str q0, [x1] */
	assert_true(copy.vector_bits == 128 && !copy.computes_in_vectors);
	struct instruction_traits sve = traits_of(WORDS(0x65a20020)); /* fmla z0.s, p0/m, z1.s, z2.s */
	assert_true(sve.has_scalable_vectors && sve.computes_in_vectors);
	assert_false(traits_of(WORDS(0x04a0e3e0)).has_scalable_vectors); /* cntw x0 */
}

TEST(aarch64_divisions_and_atomics_are_counted)
{
	/* udiv x0, x1, x2; fdiv d0, d1, d2; ldaddal w0, w1, [x2]; ldar x0, [x1] */
	struct instruction_traits traits = traits_of(WORDS(0x9ac20820, 0x1e621820, 0xb8e00041, 0xc8dffc20));
	assert_true(traits.divisions == 2 && traits.locked == 1 && traits.loads == 2 && traits.stores == 1);
}

TEST(a_profile_of_an_unknown_machine_decodes_nothing)
{
	struct decoded decoded;
	assert_ptr_equal(isa_of_profile(0, false), isa_for(EM_X86_64));
	assert_ptr_equal(isa_of_profile(EM_AARCH64, false), isa_for(EM_AARCH64));
	assert_int_equal(isa_of_profile(EM_RISCV, false)->decode(WORDS(NOP), ADDRESS, &decoded), -EBADMSG);
}
