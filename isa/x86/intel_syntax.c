#include "isa/x86/intel_syntax.h"

#include "isa/x86/mnemonic.h"

static void init_formatter(ZydisFormatter *ret)
{
	static const ZydisFormatterProperty unpadded[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};
	ZydisFormatterInit(ret, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < ARRAY_SIZE(unpadded); i++)
		ZydisFormatterSetProperty(ret, unpadded[i], ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(ret, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(ret, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
	ZydisFormatterSetProperty(ret, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
}

int intel_syntax_write(const struct x86_instruction *instruction, struct line *line)
{
	ZydisFormatter formatter;
	init_formatter(&formatter);
	char tokens[512];
	const ZydisFormatterToken *token;
	if (!ZYAN_SUCCESS(ZydisFormatterTokenizeInstruction(&formatter, &instruction->info, instruction->operands,
							    instruction->info.operand_count_visible, tokens,
							    sizeof(tokens), instruction->address, &token, NULL)))
		return -EBADMSG;

	ZydisTokenType previous = ZYDIS_TOKEN_INVALID;
	do {
		ZydisTokenType type;
		ZyanConstCharPointer value;
		ZydisFormatterTokenGetValue(token, &type, &value);
		if (type == ZYDIS_TOKEN_MNEMONIC)
			mnemonic_write_intel(instruction, line);
		else if (type == ZYDIS_TOKEN_WHITESPACE && previous == ZYDIS_TOKEN_MNEMONIC)
			line_start_operands(line);
		else if (type != ZYDIS_TOKEN_WHITESPACE || !ends_with(line->text, ","))
			line_add(line, value);
		previous = type;
	} while (ZYAN_SUCCESS(ZydisFormatterTokenNext(&token)));
	return 0;
}
