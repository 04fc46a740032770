/* Decodes and formats x86 instructions with Zydis. The text imitates objdump's, which is what users know. */

#include <Zydis/Zydis.h>

#include "isa/x86/mnemonic.h"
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
	*ret = (struct decoded){ .length = instruction.length, .flow = flow_of(&instruction) };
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

static void init_formatter(enum syntax syntax, ZydisFormatter *ret)
{
	static const ZydisFormatterProperty unpadded[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};
	ZydisFormatterInit(ret, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(unpadded); i++)
		ZydisFormatterSetProperty(ret, unpadded[i], ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(ret, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(ret, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
	ZydisFormatterSetProperty(ret, ZYDIS_FORMATTER_PROP_FORCE_SIZE, syntax == SYNTAX_INTEL);
}

static void append(char *text, size_t size, const char *more)
{
	size_t length = strlen(text);
	copy_text(text + length, size - length, more);
}

static int format(bool is_i386, enum syntax syntax, struct cursor bytes, uint64_t address, char *text, size_t size)
{
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	init_decoder(is_i386, &decoder);
	init_formatter(syntax, &formatter);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.left, &instruction, operands)))
		return -EBADMSG;

	/* Zydis gives a long nop a register operand that no assembler accepts. */
	ZyanU8 count = instruction.operand_count_visible;
	if (instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
		count = instruction.operand_count_visible = MIN(count, 1);
	char tokens[512];
	const ZydisFormatterToken *token;
	if (!ZYAN_SUCCESS(ZydisFormatterTokenizeInstruction(&formatter, &instruction, operands, count, tokens,
							    sizeof(tokens), address, &token, NULL)))
		return -EBADMSG;

	char prefixes[64] = "", arguments[192] = "", mnemonic[32];
	bool is_past_mnemonic = false;
	do {
		ZydisTokenType type;
		ZyanConstCharPointer value;
		ZydisFormatterTokenGetValue(token, &type, &value);
		if (type == ZYDIS_TOKEN_MNEMONIC)
			is_past_mnemonic = true;
		else if (!is_past_mnemonic)
			append(prefixes, sizeof(prefixes), value);
		else if (type != ZYDIS_TOKEN_WHITESPACE || syntax == SYNTAX_INTEL)
			append(arguments, sizeof(arguments), value);
	} while (ZYAN_SUCCESS(ZydisFormatterTokenNext(&token)));

	/* objdump puts no blank before the operands or after a comma, so those that Zydis adds are removed. */
	char *out = arguments;
	for (const char *in = arguments; *in; in++)
		if (*in != ' ' || (out > arguments && out[-1] != ','))
			*out++ = *in;
	*out = '\0';

	x86_mnemonic(&instruction, operands, syntax, mnemonic, sizeof(mnemonic));
	enum flow flow = flow_of(&instruction);
	bool needs_star = syntax == SYNTAX_ATT && (flow == FLOW_CALL || flow == FLOW_JUMP) &&
			  operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE && arguments[0] != '*';
	append(prefixes, sizeof(prefixes), mnemonic);
	if (arguments[0])
		snprintf(text, size, "%-6s %s%s", prefixes, needs_star ? "*" : "", arguments);
	else
		copy_text(text, size, prefixes);
	return 0;
}

int x86_64_decode(struct cursor bytes, uint64_t address, struct decoded *ret)
{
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
