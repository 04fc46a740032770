#include "isa/isa.h"

#include <elf.h>

#include "tests/unit/test.h"

#define CODE(bytes) cursor_of(bytes, sizeof(bytes) - 1)

TEST(instructions_are_spelled_as_objdump_spells_them)
{
	static const struct {
		const char *bytes;
		size_t length;
		const char *text;
	} cases[] = {
		{ "\x42\x03\x44\x96\x10", 5, "add    0x10(%rsi,%r10,4),%eax" },
		{ "\x74\x02", 2, "je     0x1004" },
		{ "\xff\xd0", 2, "call   *%rax" },
		{ "\xff\x25\x10\x00\x00\x00", 6, "jmp    *0x10(%rip)" },
		{ "\xf7\x71\x08", 3, "divl   0x8(%rcx)" },
		{ "\x48\x63\xf6", 3, "movslq %esi,%rsi" },
		{ "\x0f\xb6\x07", 3, "movzbl (%rdi),%eax" },
		{ "\xf2\x0f\x10\x07", 4, "movsd  (%rdi),%xmm0" },
		{ "\xdb\x6c\x24\x18", 4, "fldt   0x18(%rsp)" },
		{ "\xde\xe1", 2, "fsubp  %st,%st(1)" },
		{ "\x48\x98", 2, "cltq" },
		{ "\xf0\x83\x04\x24\x00", 5, "lock addl $0x0,(%rsp)" },
		{ "\x62\xf1\x7f\xc9\x6f\x0f", 6, "vmovdqu8 (%rdi),%zmm1{%k1}{z}" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[128];
		assert_int_equal(isa_for(EM_X86_64)->format(cursor_of(cases[i].bytes, cases[i].length), 0x1000,
							    SYNTAX_ATT, text, sizeof(text)),
				 0);
		assert_string_equal(text, cases[i].text);
	}
}

static void assert_intel(struct cursor bytes, const char *expected)
{
	char text[128];
	assert_int_equal(isa_for(EM_X86_64)->format(bytes, 0x1000, SYNTAX_INTEL, text, sizeof(text)), 0);
	assert_string_equal(text, expected);
}

TEST(intel_syntax_has_the_destination_first_and_sizes_in_words)
{
	assert_intel(CODE("\x42\x03\x44\x96\x10"), "add    eax,dword ptr [rsi+r10*4+0x10]");
	assert_intel(CODE("\xf0\x83\x04\x24\x00"), "lock add dword ptr [rsp],0x0");
	assert_intel(CODE("\x74\x02"), "je     0x1004");
	assert_intel(CODE("\x48\x98"), "cdqe");
}

TEST(random_instructions_are_written_within_their_buffer)
{
	static const uint8_t escapes[] = { 0x0f, 0x62, 0x66, 0x67, 0xc4, 0xc5, 0x8f, 0xf3, 0x48 };
	unsigned written = 0;
	for (unsigned round = 0; round < 100000; round++) {
		uint8_t bytes[MAX_INSTRUCTION_BYTES];
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = i < round % 3 ? escapes[test_random(sizeof(escapes))] : (uint8_t)test_random(256);
		const struct isa *isa = isa_for(test_random(2) ? EM_X86_64 : EM_386);
		size_t size = 1 + test_random(80);
		_cleanup_free_ char *text = xcalloc(size, 1);
		if (isa->format(cursor_of(bytes, sizeof(bytes)), 0, test_random(2) ? SYNTAX_ATT : SYNTAX_INTEL, text,
				size) < 0)
			continue;
		assert_in_range(strlen(text), size > 1, size - 1);
		written++;
	}
	assert_true(written > 40000);
}

TEST(each_machine_decodes_the_same_bytes_its_own_way)
{
	struct decoded instruction;
	/* 0x48 is a REX prefix on x86-64, and "dec %eax" on i386. */
	assert_int_equal(isa_for(EM_X86_64)->decode(CODE("\x48\x98"), 0, &instruction), 0);
	assert_int_equal(instruction.length, 2);
	assert_int_equal(isa_for(EM_386)->decode(CODE("\x48\x98"), 0, &instruction), 0);
	assert_int_equal(instruction.length, 1);
	assert_null(isa_for(EM_SPARC));
}

TEST(a_plt_stub_tells_its_got_slot)
{
	/* endbr64; jmp *0x20(%rip) */
	assert_int_equal(isa_for(EM_X86_64)->plt_slot(CODE("\xf3\x0f\x1e\xfa\xff\x25\x20\0\0\0"), 0x1000, 0), 0x102a);
	const struct isa *isa = isa_for(EM_386);
	/* jmp *0x20, and jmp *0x20(%ebx) */
	assert_int_equal(isa->plt_slot(CODE("\xff\x25\x20\0\0\0"), 0x1000, 0x4000), 0x20);
	assert_int_equal(isa->plt_slot(CODE("\xff\xa3\x20\0\0\0"), 0x1000, 0x4000), 0x4020);
	assert_int_equal(isa->plt_slot(CODE("\xff\xa3\x20\0\0\0"), 0x1000, 0), 0);
}
