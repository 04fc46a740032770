/* The quick decoder of common x86-64 instructions, against Zydis. */
#include "tests/unit/test.h"

#include "isa/x86/instruction.h"
#include "isa/x86/x86.h"

#define ADDRESS 0x7f0012345678

static enum flow flow_of(const ZydisDecodedInstruction *info)
{
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return FLOW_PADDING;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		return info->mnemonic == ZYDIS_MNEMONIC_INT3 || info->mnemonic == ZYDIS_MNEMONIC_HLT ? FLOW_TRAP
												     : FLOW_NEXT;
	}
}

static void compare_with_zydis(struct cursor bytes, const struct decoded *decoded, bool may_set_sp)
{
	struct x86_instruction full;
	assert_int_equal(x86_instruction_decode(false, bytes, ADDRESS, &full), 0);
	assert_int_equal(decoded->length, full.info.length);
	assert_int_equal(decoded->flow, flow_of(&full.info));
	ZyanU64 target = 0, reference = 0;
	bool is_pc_relative = false;
	for (unsigned i = 0; i < full.info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &full.operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
			ZydisCalcAbsoluteAddress(&full.info, operand, ADDRESS, &target);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && full.info.raw.imm[0].size == 64) {
			reference = operand->imm.value.u;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP) {
			ZydisCalcAbsoluteAddress(&full.info, operand, ADDRESS, &reference);
			is_pc_relative = true;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !may_set_sp &&
			   operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
			assert_int_not_equal(
				ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value),
				ZYDIS_REGISTER_RSP);
		}
	}
	assert_int_equal(decoded->target, target);
	assert_int_equal(decoded->reference, reference);
	assert_int_equal(decoded->is_pc_relative, is_pc_relative);
}

/* Tries every opcode and ModRM byte after `start`, and returns how many were decoded. */
static size_t compare_opcodes_after(struct cursor start)
{
	size_t count = 0;
	for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
		uint8_t bytes[32];
		uint64_t rest[2] = { test_random(UINT64_MAX), test_random(UINT64_MAX) };
		memcpy(bytes, start.at, start.left);
		memcpy(bytes + start.left, &(uint16_t){ (uint16_t)pair }, 2);
		memcpy(bytes + start.left + 2, rest, sizeof(rest));
		struct decoded decoded;
		bool may_set_sp;
		if (x86_64_decode_common(cursor_of(bytes, start.left + 2 + sizeof(rest)), ADDRESS, &decoded,
					 &may_set_sp) < 0)
			continue;
		count++;
		compare_with_zydis(cursor_of(bytes, decoded.length), &decoded, may_set_sp);
		assert_true(x86_64_decode_common(cursor_of(bytes, decoded.length - 1), ADDRESS, &decoded, &may_set_sp) <
			    0);
	}
	return count;
}

TEST(common_instructions_are_decoded_as_zydis_decodes_them)
{
	static const char *const starts[] = {
		"",         "\x0f",         "\x66",         "\x66\x0f",     "\x40",
		"\x41",     "\x44",         "\x48",         "\x4f",         "\x41\x0f",
		"\x4c\x0f", "\x66\x48",     "\x66\x49\x0f", "\x66\x66",     "\x66\x66\x66\x66\x66\x66\x66\x66\x66",
		"\xc5\xf8", "\xc5\x79",     "\xc4\xe1\xf9", "\xc4\x41\x79", "\xc4\xe1\xf8",
		"\xc5\xfd", "\xc5\xf5",     "\xc5\xfe",     "\xc5\xfb",     "\xc5\x03",
		"\xc5\xc4", "\xc4\x01\xff", "\xc4\xc1\xfa",
	};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		assert_true(compare_opcodes_after(cursor_of_text(starts[i])) >= 256);
	assert_true(compare_opcodes_after(cursor_of_text("\xf0")) > 0);
}
