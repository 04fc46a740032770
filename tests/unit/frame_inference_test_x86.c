/* Return addresses in the prologues and epilogues of x86 code that has no call frame information. */

#include <elf.h>

#include "tests/unit/test.h"

#include "isa/isa.h"

#define CODE(bytes) cursor_of(bytes, sizeof(bytes) - 1)

static void assert_frame(struct partial_frame frame, int64_t bytes, bool has_saved_fp)
{
	assert_int_equal(frame.bytes, bytes);
	assert_int_equal(frame.has_saved_fp, has_saved_fp);
}

static int32_t return_slot(struct cursor ahead)
{
	struct frame_rule rule;
	assert_true(
		isa_host()->infer_nearby_frame(&(struct frame_site){ .code = ahead, .is_interrupted = true }, &rule));
	assert_int_equal(rule.caller[REGISTER_PC].base, REGISTER_SP);
	return rule.caller[REGISTER_PC].offsets[0];
}

TEST(prologues_and_epilogues_tell_how_much_of_a_frame_exists)
{
	const struct isa *isa = isa_for(EM_X86_64);
	/* push %rbp; sub $0x10,%rsp */
	assert_frame(isa->frame_after_entry(CODE("\x55\x48\x83\xec\x10"), 0x18), 0x18, true);
	assert_frame(isa->frame_after_entry(CODE("\x55\x48\x83\xec\x10\x90"), 0x18), -1, false);
	/* push %rbp; mov %rsp,%rbp */
	assert_int_equal(return_slot(CODE("\x55\x48\x89\xe5")), 0);
	assert_int_equal(return_slot(CODE("\x48\x89\xe5")), 8);
	/* add $0x10,%rsp; pop %rbp; ret. The second pops another register. */
	assert_frame(isa->frame_before_return(CODE("\x48\x83\xc4\x10\x5d\xc3")), 0x18, true);
	assert_frame(isa->frame_before_return(CODE("\x48\x83\xc4\x10\x5b\xc3")), -1, false);
}

TEST(a_return_address_follows_a_call)
{
	const struct isa *isa = isa_for(EM_X86_64);
	uint64_t target;
	assert_true(isa->ends_with_call(CODE("\x90\xe8\x10\0\0\0"), 0x1000, &target));
	assert_int_equal(target, 0x1010);
	assert_true(isa->ends_with_call(CODE("\xff\xd0"), 0x1000, &target));
	assert_int_equal(target, 0);
	assert_false(isa->ends_with_call(CODE("\xff\xd0\x90"), 0x1000, &target));
}
