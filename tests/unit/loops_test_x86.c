#include "tests/unit/test.h"

#include "client/analysis/code/loops.h"
#include "isa/traits.h"
#include "tests/unit/replay.h"

/* Machine code that is never run. HOT marks the instructions that get a sample. */
#define SHAPE(name, text) \
	extern const char *const name##_samples[]; \
	__asm__(".pushsection .data\n.balign 8\n.globl " #name "_samples\n" #name "_samples:\n.popsection\n" \
		".pushsection .text\n.type " #name ", @function\n" #name ":\n" text "\n.size " #name ", . - " #name \
		"\n.popsection\n.pushsection .data\n.quad 0\n.popsection\n")
#define HOT "99: .pushsection .data; .quad 99b; .popsection;"

/* A line for each loop of a shape, with the figures that are not 0. */
static void expect_loops(const char *const *samples, const char *expected)
{
	struct resolver *resolver = replay_begin("main");
	for (; *samples; samples++)
		replay_sample(resolver, 0, (uintptr_t)*samples, 1);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	struct view view = VIEW_DEFAULTS;
	struct summary *summary = summary_new(profile, &view);
	struct own_code *own_code = own_code_new(profile, &view);
	_cleanup_(loops_clear) struct loops loops;
	loops_find(summary, own_code, &loops);

	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	vec_foreach(loop, &loops.list) {
		fprintf(out, "depth %u, %u instructions, %" PRIu64 " samples", loop->depth, loop->instructions,
			loop->totals.samples[0]);
		const char *names[] = { "bits", "stack", "calls", "side entry" };
		uint32_t values[] = { loop->vector_bits, loop->stack_accesses, loop->calls, loop->has_side_entry };
		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			if (values[i])
				fprintf(out, ", %u %s", values[i], names[i]);
		fputc('\n', out);
	}
	fclose(out);
	own_code_free(own_code);
	summary_free(summary);
	assert_string_equal(text, expected);
}

SHAPE(nested, "1:" HOT "xor %ecx,%ecx; 2:" HOT "paddd %xmm1,%xmm0;" HOT "dec %ecx; jnz 2b; dec %eax; jnz 1b; ret");
SHAPE(unrolled, "1:" HOT "vaddps (%rdi),%ymm0,%ymm0;" HOT "vaddps 32(%rdi),%ymm0,%ymm0; dec %ecx; jnz 1b;"
		"2:" HOT "vaddss (%rdi),%xmm0,%xmm0; dec %edx; jnz 2b; ret");
SHAPE(rotated, "jmp 2f; .nops 5; 1:" HOT "inc %eax; 2: dec %ecx; jnz 1b; ret");
SHAPE(out_of_line, "1: jo 3f; 2:" HOT "dec %ecx; jnz 1b;" HOT "ret; 3:" HOT "call *%rax; jmp 2b");
SHAPE(two_entries, "jz 2f; 1:" HOT "inc %eax; 2:" HOT "dec %ecx; jnz 1b; ret");
SHAPE(backward_jump, "jz 2f; 1:" HOT "ret; 2:" HOT "inc %eax; jmp 1b");

TEST(loops_are_found_however_they_are_laid_out)
{
	expect_loops(nested_samples, "depth 1, 6 instructions, 3 samples, 128 bits\n"
				     "depth 2, 3 instructions, 2 samples, 128 bits\n");
	expect_loops(unrolled_samples, "depth 1, 4 instructions, 2 samples, 256 bits\n"
				       "depth 1, 3 instructions, 1 samples\n");
	expect_loops(rotated_samples, "depth 1, 3 instructions, 1 samples\n");
	expect_loops(out_of_line_samples, "depth 1, 5 instructions, 2 samples, 1 calls\n");
	expect_loops(two_entries_samples, "depth 1, 3 instructions, 2 samples, 1 side entry\n");
	expect_loops(backward_jump_samples, "");
}

#define CASES(next) HOT "inc %eax; jmp " next "; dec %eax; jmp " next "; neg %eax; jmp " next ";"
#define SWITCH HOT "jmp *(%rsi,%rdi,8);"
SHAPE(interpreter, "1: inc %edi;" SWITCH CASES("1b") "ret");
SHAPE(threaded, SWITCH "inc %eax;" SWITCH "dec %eax;" SWITCH "neg %eax;" SWITCH "ret");
SHAPE(two_switches, SWITCH CASES("1f") "1:" SWITCH CASES("2f") "2: ret");
SHAPE(two_switches_in_a_loop, "1:" SWITCH CASES("2f") "2:" SWITCH CASES("3f") "3: dec %ecx; jnz 1b; ret");
SHAPE(two_interpreters, "1: jz 2f;" SWITCH CASES("1b") "2:" HOT "jz 3f;" SWITCH CASES("2b") "3: ret");
SHAPE(tail_call, "push %rbx; 1:" HOT "pop %rbx; jmp *%rax;" CASES("1b"));

TEST(a_switch_closes_a_loop_only_if_its_cases_lead_back_to_it)
{
	expect_loops(interpreter_samples, "depth 1, 8 instructions, 2 samples\n");
	expect_loops(threaded_samples, "depth 1, 6 instructions, 3 samples\n");
	expect_loops(two_switches_samples, "");
	expect_loops(two_switches_in_a_loop_samples, "depth 1, 16 instructions, 4 samples\n");
	expect_loops(two_interpreters_samples, "depth 1, 8 instructions, 3 samples\n"
					       "depth 1, 8 instructions, 2 samples\n");
	expect_loops(tail_call_samples, "");
}

SHAPE(huge, "ret; .fill 140000, 1, 0x90; 1:" HOT "inc %eax; dec %ecx; jnz 1b; ret");

TEST(a_loop_is_found_in_a_window_of_a_huge_function)
{
	expect_loops(huge_samples, "depth 1, 3 instructions, 1 samples\n");
}

SHAPE(aborting, "jz 2f; 1:" HOT "jo 3f; ret; 3: call abort@PLT; 2: jmp 1b");
SHAPE(dying, "jz 2f; 1:" HOT "jo 3f; js 4f; ret; 3: call nested; 2: jmp 1b; 4: call nested");

TEST(a_call_that_does_not_return_closes_no_loop)
{
	expect_loops(aborting_samples, "");
	expect_loops(dying_samples, "");
}

#define THROUGH_RBP "1:" HOT "add -8(%rbp),%eax; mov %eax,8(%rsp); jnz 1b; pop %rbp; ret"
SHAPE(framed, "push %rbp; mov %rsp,%rbp;" THROUGH_RBP);
SHAPE(frameless, "push %rbp; mov %rdi,%rbp;" THROUGH_RBP);

TEST(rbp_addresses_the_stack_only_where_it_is_the_frame_pointer)
{
	expect_loops(framed_samples, "depth 1, 3 instructions, 1 samples, 2 stack\n");
	expect_loops(frameless_samples, "depth 1, 3 instructions, 1 samples, 1 stack\n");
}

#define TRAITS(text) \
	({ \
		const uint8_t *start, *end; \
		__asm__(".pushsection .rodata; 1:" text "; 2: .popsection; lea 1b(%%rip),%0; lea 2b(%%rip),%1" \
			: "=r"(start), "=r"(end)); \
		traits_of(cursor_of(start, (size_t)(end - start))); \
	})

static struct instruction_traits traits_of(struct cursor bytes)
{
	struct instruction_traits traits;
	assert_int_equal(isa_host()->traits(bytes, &traits), 0);
	return traits;
}

#define expect_bits(bits, text) assert_int_equal(TRAITS(text).vector_bits, bits)

TEST(scalar_uses_of_vector_registers_are_not_packed)
{
	expect_bits(0, "addsd (%%rax),%%xmm0; vfmadd231ss %%xmm1,%%xmm2,%%xmm3; cvttsd2si %%xmm0,%%rax");
	expect_bits(0, "pxor %%xmm0,%%xmm0; vxorps %%ymm1,%%ymm1,%%ymm1; pcmpeqd %%xmm2,%%xmm2; vzeroupper");
	expect_bits(0,
		    "movapd %%xmm0,%%xmm1; vmovaps %%zmm0,%%zmm1; movaps %%xmm0,16(%%rsp); movaps -32(%%rbp),%%xmm0");
	expect_bits(0, "andpd 8(%%rip),%%xmm0; xorps %%xmm1,%%xmm0; blendvpd %%xmm1,%%xmm2; movapd 8(%%rip),%%xmm3");
	expect_bits(0, "andpd (%%r10),%%xmm0; movsd (%%rax),%%xmm0; pand (%%r10),%%xmm0");
	expect_bits(0, "vmovd (%%rax),%%xmm1; vpmaxsd %%xmm1,%%xmm0,%%xmm0");
	expect_bits(0, "movq %%rax,%%xmm2; punpckldq %%xmm0,%%xmm2; subpd %%xmm1,%%xmm2; haddpd %%xmm2,%%xmm2");
	expect_bits(0, "movd %%eax,%%xmm0; cvtdq2pd %%xmm0,%%xmm0");
}

TEST(a_packed_operation_is_as_wide_as_its_data)
{
	expect_bits(64, "movq (%%rax),%%xmm0; paddd %%xmm1,%%xmm0");
	expect_bits(128, "pminsd %%xmm1,%%xmm0");
	expect_bits(128, "pxor (%%rax),%%xmm0");
	expect_bits(128, "movaps %%xmm0,(%%rsp,%%rax)");
	expect_bits(128, "movsd (%%rax),%%xmm0; movhpd (%%rbx),%%xmm0; mulpd %%xmm1,%%xmm0");
	expect_bits(256, "vpxor %%ymm1,%%ymm0,%%ymm0");
	expect_bits(256, "vcvtps2pd (%%rax),%%ymm0");
	expect_bits(512, "vpcmpeqb (%%rax),%%zmm0,%%k1");
	assert_false(TRAITS("movups (%%rsi),%%xmm0; movups %%xmm0,(%%rdi)").computes_in_vectors);
}

TEST(memory_accesses_divisions_and_locks_are_counted)
{
	struct instruction_traits traits = TRAITS("lea 8(%%rsp),%%rax; nopw (%%rax); prefetcht0 (%%rax); call *%%rax");
	assert_int_equal(traits.loads + traits.stores + traits.stack_pointer_accesses, 0);
	traits = TRAITS("push %%rax; pop %%rbx; incl (%%rdi); call *8(%%rax); rep movsb");
	assert_int_equal(traits.loads, 4);
	assert_int_equal(traits.stores, 3);
	assert_int_equal(traits.stack_pointer_accesses, 2);
	assert_int_equal(TRAITS("lock xadd %%eax,(%%rdi); xchg %%eax,(%%rdi); xchg %%eax,%%ebx").locked, 2);
	assert_int_equal(TRAITS("idiv %%ecx; divsd %%xmm0,%%xmm1; vdivps %%ymm0,%%ymm1,%%ymm2; fdivp").divisions, 4);
}
