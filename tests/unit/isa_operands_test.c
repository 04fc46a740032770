#include <elf.h>

#include "isa/isa.h"
#include "tests/unit/test.h"

#define OPERANDS(machine, bytes) operands_of(machine, cursor_of(bytes, sizeof(bytes) - 1))

static struct operands operands_of(unsigned machine, struct cursor bytes)
{
	struct operands operands;
	assert_int_equal(isa_for(machine)->operands(bytes, 0x1000, &operands), 0);
	assert_int_equal(operands.length, bytes.left);
	return operands;
}

TEST(registers_have_the_dwarf_numbers_of_their_abi)
{
	struct operands add = OPERANDS(EM_X86_64, "\x42\x03\x4c\x96\x10"); /* add 0x10(%rsi,%r10,4),%ecx */
	const struct operand_memory *memory = &add.items[1].memory;
	assert_true(add.count == 2 && add.items[0].is_read && add.items[0].is_written && !add.items[1].is_written);
	assert_string_equal(add.items[0].reg.name, "ecx");
	assert_int_equal(add.items[0].reg.dwarf_number, 2);
	assert_true(memory->base.dwarf_number == 4 && memory->index.dwarf_number == 10);
	assert_true(memory->scale == 4 && memory->displacement == 0x10);
	assert_int_equal(OPERANDS(EM_386, "\x41").items[0].reg.dwarf_number, 1); /* inc %ecx */
	/* mov %ah,%cl */
	assert_int_equal(OPERANDS(EM_X86_64, "\x88\xe1").items[1].reg.dwarf_number, NO_DWARF_NUMBER);
	assert_int_equal(OPERANDS(EM_X86_64, "\xf7\xf1").overwrites, 0x3); /* div %ecx writes rax and rdx */
	assert_false(OPERANDS(EM_X86_64, "\x31\xc0").items[0].is_read);    /* xor %eax,%eax */
}

TEST(memory_operands_have_an_address_and_elements)
{
	struct operands multiply =
		OPERANDS(EM_X86_64, "\xc5\xf4\x59\x05\x10\0\0\0"); /* vmulps 0x10(%rip),%ymm1,%ymm0 */
	const struct operand *source = &multiply.items[2];
	assert_true(multiply.count == 3 && source->memory.is_pc_relative && !source->memory.base.name);
	assert_int_equal(source->memory.displacement, 0x1018);
	assert_true(source->element_type == ELEMENT_FLOAT && source->element_count == 8 && source->bytes == 32);
	assert_int_equal(multiply.items[1].reg.dwarf_number, 18);

	struct operands broadcast =
		OPERANDS(EM_X86_64, "\x62\xf1\x74\x58\x59\x07"); /* vmulps (%rdi){1to16},%zmm1,%zmm0 */
	assert_true(broadcast.count == 3 && broadcast.items[2].bytes == 4);
	assert_string_equal(OPERANDS(EM_X86_64, "\x64\x8b\x00").items[1].memory.segment, "fs");
	assert_int_equal(OPERANDS(EM_X86_64, "\x48\x8d\x07").items[1].kind, OPERAND_ADDRESS); /* lea (%rdi),%rax */
	assert_int_equal(OPERANDS(EM_X86_64, "\x0f\x1f\x00").count, 0);                       /* nopl (%rax) */
	assert_int_equal(OPERANDS(EM_X86_64, "\x74\x02").count, 0);                           /* je */
}
