/* Decodes x86 instructions with Zydis, and hands them to the writer of a syntax. */

#include <Zydis/Zydis.h>

#include "isa/x86/att_syntax.h"
#include "isa/x86/intel_syntax.h"
#include "isa/x86/x86.h"

static void init_decoder(bool is_i386, ZydisDecoder *ret)
{
	if (is_i386)
		ZydisDecoderInit(ret, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(ret, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

/* Whether an lea is "lea 0(%esi),%esi", the no-op with which assemblers align 32-bit code. */
static bool is_padding_lea(const ZydisDecodedInstruction *instruction)
{
	enum {
		ESI = 6,
		HAS_SIB = 4,
		NO_INDEX = 4
	};
	const ZydisDecodedInstructionRaw *raw = &instruction->raw;
	bool is_from_esi = raw->modrm.rm == ESI ||
			   (raw->modrm.rm == HAS_SIB && raw->sib.base == ESI && raw->sib.index == NO_INDEX);
	return instruction->stack_width == 32 && raw->modrm.reg == ESI && is_from_esi && raw->disp.value == 0;
}

static enum flow flow_of(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_PADDING;
	case ZYDIS_MNEMONIC_LEA:
		return is_padding_lea(instruction) ? FLOW_PADDING : FLOW_NEXT;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return instruction->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static int decode(bool is_i386, struct cursor bytes, uint64_t address, struct decoded *ret)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	init_decoder(is_i386, &decoder);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes.at, bytes.left, &instruction)))
		return -EBADMSG;

	uint64_t next = address + instruction.length;
	bool is_rip_relative = !is_i386 && instruction.raw.disp.size == 32 && instruction.raw.modrm.mod == 0 &&
			       instruction.raw.modrm.rm == 5;
	*ret = (struct decoded){ .length = instruction.length,
				 .flow = flow_of(&instruction),
				 .is_pc_relative = is_rip_relative };
	if (instruction.raw.imm[0].is_relative)
		ret->target = next + (uint64_t)instruction.raw.imm[0].value.s;
	else if (instruction.raw.imm[0].size == 64)
		ret->reference = instruction.raw.imm[0].value.u;
	else if (is_rip_relative)
		ret->reference = next + (uint64_t)instruction.raw.disp.value;
	if (is_i386)
		ret->target &= UINT32_MAX;
	return 0;
}

int x86_instruction_decode(bool is_i386, struct cursor bytes, uint64_t address, struct x86_instruction *ret)
{
	ZydisDecoder decoder;
	init_decoder(is_i386, &decoder);
	ret->address = address;
	ZyanStatus status = ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.left, &ret->info, ret->operands);
	return ZYAN_SUCCESS(status) ? 0 : -EBADMSG;
}

static int format(bool is_i386, enum syntax syntax, struct cursor bytes, uint64_t address, char *text, size_t size)
{
	struct x86_instruction instruction;
	if (x86_instruction_decode(is_i386, bytes, address, &instruction) < 0)
		return -EBADMSG;
	/* Zydis gives a long nop a register operand that no assembler accepts. */
	if (instruction.info.mnemonic == ZYDIS_MNEMONIC_NOP && instruction.info.operand_count_visible > 1)
		instruction.info.operand_count = instruction.info.operand_count_visible = 1;

	struct line line = line_of(text, size);
	if (syntax == SYNTAX_INTEL)
		return intel_syntax_write(&instruction, &line);
	att_syntax_write(&instruction, &line);
	return 0;
}

int x86_64_decode(struct cursor bytes, uint64_t address, struct decoded *ret)
{
	bool may_set_sp;
	if (x86_64_decode_common(bytes, address, ret, &may_set_sp) == 0)
		return 0;
	return decode(false, bytes, address, ret);
}

int x86_64_format(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size)
{
	return format(false, syntax, bytes, address, text, size);
}

int i386_decode(struct cursor bytes, uint64_t address, struct decoded *ret)
{
	return decode(true, bytes, address, ret);
}

int i386_format(struct cursor bytes, uint64_t address, enum syntax syntax, char *text, size_t size)
{
	return format(true, syntax, bytes, address, text, size);
}
