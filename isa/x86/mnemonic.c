#include "isa/x86/mnemonic.h"

struct spelling {
	const char *from, *to;
};

static const struct spelling conditions[] = {
	{ "z", "e" }, { "nz", "ne" }, { "nbe", "a" }, { "nb", "ae" }, { "nle", "g" }, { "nl", "ge" },
};

static const struct spelling att_names[] = {
	{ "cbw", "cbtw" }, { "cwde", "cwtl" }, { "cdqe", "cltq" },
	{ "cwd", "cwtd" }, { "cdq", "cltd" },  { "cqo", "cqto" },
};

static const struct spelling att_string_names[] = {
	{ "movsd", "movsl" }, { "stosd", "stosl" }, { "lodsd", "lodsl" }, { "scasd", "scasl" }, { "cmpsd", "cmpsl" },
};

/* AT&T assemblers swap these when the destination is not the top of the x87 stack. */
static const struct spelling att_swapped_names[] = {
	{ "fsub", "fsubr" }, { "fsubr", "fsub" }, { "fsubp", "fsubrp" }, { "fsubrp", "fsubp" },
	{ "fdiv", "fdivr" }, { "fdivr", "fdiv" }, { "fdivp", "fdivrp" }, { "fdivrp", "fdivp" },
};

static const char *respell(const char *name, const struct spelling *spellings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (streq(name, spellings[i].from))
			return spellings[i].to;
	return name;
}

static const char *integer_suffix(unsigned bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory)
{
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32)
		return "s";
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64)
		return "l";
	return memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT80 ? "t" : "";
}

/* The suffix of an instruction whose registers do not tell the size of its memory operand. */
static const char *size_suffix(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
			       const char *name)
{
	const ZydisDecodedOperand *memory = NULL;
	bool has_register = false;
	for (unsigned i = 0; i < instruction->operand_count_visible; i++) {
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			memory = &operands[i];
		has_register |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER;
	}
	if (!memory)
		return "";
	if (strstr(name, "si2s") || streq(name, "crc32"))
		return integer_suffix(memory->size);
	if (strstr(name, "pd2") && name[0] == 'v' && operands[0].size == 128 && memory->size > 64)
		return memory->size == 128 ? "x" : "y";

	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_X87_ALU:
		return x87_suffix(memory);
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
		return instruction->operand_count_visible == 2 ? integer_suffix(memory->size) : "";
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_WIDENOP:
		return has_register ? "" : integer_suffix(memory->size);
	default:
		return "";
	}
}

void x86_mnemonic(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands, enum syntax syntax,
		  char *text, size_t size)
{
	static const char *const conditional[] = { "j", "set", "cmov" };
	const char *name = ZydisMnemonicGetString(instruction->mnemonic);
	for (size_t i = 0; i < ARRAY_SIZE(conditional); i++) {
		if (starts_with(name, conditional[i])) {
			const char *condition = name + strlen(conditional[i]);
			snprintf(text, size, "%s%s", conditional[i],
				 respell(condition, conditions, ARRAY_SIZE(conditions)));
			return;
		}
	}
	if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && instruction->raw.imm[0].size == 64)
		name = "movabs";
	if (syntax == SYNTAX_INTEL) {
		copy_text(text, size, name);
		return;
	}

	if (streq(name, "movzx") || starts_with(name, "movsx")) {
		snprintf(text, size, "%.4s%s%s", name, integer_suffix(operands[1].size),
			 integer_suffix(operands[0].size));
		return;
	}
	if (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP)
		name = respell(name, att_string_names, ARRAY_SIZE(att_string_names));
	if (instruction->raw.modrm.mod == 3 && (instruction->opcode == 0xdc || instruction->opcode == 0xde))
		name = respell(name, att_swapped_names, ARRAY_SIZE(att_swapped_names));
	snprintf(text, size, "%s%s", respell(name, att_names, ARRAY_SIZE(att_names)),
		 size_suffix(instruction, operands, name));
}
