#include "isa/x86/mnemonic.h"

struct spelling {
	const char *from, *to;
};

static const struct spelling conditions[] = {
	{ "z", "e" }, { "nz", "ne" }, { "nbe", "a" }, { "nb", "ae" }, { "nle", "g" }, { "nl", "ge" },
};

static const char *const att_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	[ZYDIS_MNEMONIC_CBW] = "cbtw",
	[ZYDIS_MNEMONIC_CWDE] = "cwtl",
	[ZYDIS_MNEMONIC_CDQE] = "cltq",
	[ZYDIS_MNEMONIC_CWD] = "cwtd",
	[ZYDIS_MNEMONIC_CDQ] = "cltd",
	[ZYDIS_MNEMONIC_CQO] = "cqto",
	[ZYDIS_MNEMONIC_IRET] = "iretw",
	[ZYDIS_MNEMONIC_IRETD] = "iret",
	[ZYDIS_MNEMONIC_PUSHFD] = "pushf",
	[ZYDIS_MNEMONIC_PUSHFQ] = "pushf",
	[ZYDIS_MNEMONIC_POPFD] = "popf",
	[ZYDIS_MNEMONIC_POPFQ] = "popf",
	[ZYDIS_MNEMONIC_PUSHAD] = "pusha",
	[ZYDIS_MNEMONIC_POPAD] = "popa",
	[ZYDIS_MNEMONIC_FSTPNCE] = "fstp",
	[ZYDIS_MNEMONIC_FENI8087_NOP] = "fneni(8087 only)",
	[ZYDIS_MNEMONIC_FDISI8087_NOP] = "fndisi(8087 only)",
	[ZYDIS_MNEMONIC_FSETPM287_NOP] = "fnsetpm(287 only)",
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

void mnemonic_write_intel(const struct x86_instruction *instruction, struct line *line)
{
	static const char *const conditional[] = { "j", "set", "cmov" };
	const ZydisDecodedInstruction *info = &instruction->info;
	const char *name = ZydisMnemonicGetString(info->mnemonic);
	for (size_t i = 0; i < ARRAY_SIZE(conditional); i++) {
		if (starts_with(name, conditional[i])) {
			line_add(line, conditional[i]);
			line_add(line, respell(name + strlen(conditional[i]), conditions, ARRAY_SIZE(conditions)));
			return;
		}
	}
	bool has_64_bit_field = info->raw.imm[0].size == 64 || info->raw.disp.size == 64;
	line_add(line, has_64_bit_field ? "movabs" : name);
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

/* The suffix of a vector instruction whose destination is the same for sources of several lengths: a conversion to
 * smaller elements, or a classification into a mask. A broadcast tells the length by itself. */
static const char *vector_suffix(const struct x86_instruction *instruction, const char *name,
				 const ZydisDecodedOperand *memory)
{
	const ZydisDecodedInstructionAvx *avx = &instruction->info.avx;
	const ZydisDecodedOperand *destination = &instruction->operands[0];
	if (avx->broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID || destination == memory)
		return "";
	bool is_narrowing = starts_with(name, "vcvt") && memory->size >= 128 && !starts_with(name, "vcvtne2") &&
			    memory->element_size > destination->element_size &&
			    ZydisRegisterGetClass(destination->reg.value) == ZYDIS_REGCLASS_XMM;
	if (!is_narrowing && !starts_with(name, "vfpclassp"))
		return "";
	return memory->size == 128 ? "x" : memory->size == 256 ? "y" : "z";
}

static bool has_register_operand(const struct x86_instruction *instruction)
{
	for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			return true;
	return false;
}

/* The suffix of an instruction whose registers do not tell the size of its memory operand. */
static const char *memory_suffix(const struct x86_instruction *instruction, const ZydisDecodedOperand *memory)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const char *name = ZydisMnemonicGetString(info->mnemonic);
	if (info->mnemonic == ZYDIS_MNEMONIC_CRC32 || info->mnemonic == ZYDIS_MNEMONIC_PTWRITE)
		return integer_suffix(memory->size);
	if (strstr(name, "si2s"))
		return x86_is_64_bit(instruction) ? integer_suffix(memory->size) : "";
	if (name[0] == 'v')
		return vector_suffix(instruction, name, memory);
	if (x86_is_x87(instruction))
		return x87_suffix(memory);

	switch (info->meta.category) {
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
		return info->operand_count_visible == 2 ? integer_suffix(memory->size) : "";
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_WIDENOP:
		return has_register_operand(instruction) ? "" : integer_suffix(memory->size);
	default:
		return "";
	}
}

/* Whether an instruction moves the stack pointer or jumps, which it does at the machine's width unless it has a prefix.
 */
static bool has_default_width(const ZydisDecodedInstruction *info)
{
	return info->meta.category == ZYDIS_CATEGORY_PUSH || info->meta.category == ZYDIS_CATEGORY_POP ||
	       info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || info->mnemonic == ZYDIS_MNEMONIC_ENTER ||
	       info->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	       (info->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR && info->meta.category != ZYDIS_CATEGORY_COND_BR);
}

static const char *att_suffix(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const ZydisDecodedOperand *memory = x86_memory_operand(instruction);
	if (info->mnemonic == ZYDIS_MNEMONIC_RET && info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR &&
	    info->operand_width == 64)
		return "q";
	if (has_default_width(info)) {
		bool has_sized_register =
			has_register_operand(instruction) &&
			ZydisRegisterGetClass(instruction->operands[0].reg.value) != ZYDIS_REGCLASS_SEGMENT;
		return x86_operand_width(instruction) == 16 && !has_sized_register ? "w" : "";
	}
	if (strstr(ZydisMnemonicGetString(info->mnemonic), "pcmpestr"))
		return info->operand_width == 64 ? "q" : "";
	return memory ? memory_suffix(instruction, memory) : "";
}

/* Intel's name ends in the size. AT&T's has a suffix only if the accumulator is no operand. */
static void write_string_operation(const struct x86_instruction *instruction, const char *name, struct line *line)
{
	line_add_part(line, name, strlen(name) - 1);
	if (!x86_has_opcode(instruction, 0xaa, 0xaf))
		line_add(line, integer_suffix(instruction->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY
						      ? instruction->operands[0].size
						      : instruction->operands[1].size));
}

void mnemonic_write_att(const struct x86_instruction *instruction, struct line *line)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const char *name = ZydisMnemonicGetString(info->mnemonic);
	if (x86_is_string_operation(instruction)) {
		write_string_operation(instruction, name, line);
		return;
	}
	if (info->mnemonic == ZYDIS_MNEMONIC_MOVZX || info->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
	    (info->mnemonic == ZYDIS_MNEMONIC_MOVSXD && info->operand_width == 64)) {
		line_add_part(line, name, strlen("movz"));
		line_add(line, integer_suffix(instruction->operands[1].size));
		line_add(line, integer_suffix(instruction->operands[0].size));
		return;
	}

	if (info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		line_add(line, "l");
	if (att_names[info->mnemonic])
		line_add(line, att_names[info->mnemonic]);
	else if (x86_is_x87(instruction) && info->raw.modrm.mod == 3 && (info->opcode == 0xdc || info->opcode == 0xde))
		line_add(line, respell(name, att_swapped_names, ARRAY_SIZE(att_swapped_names)));
	else
		mnemonic_write_intel(instruction, line);
	line_add(line, att_suffix(instruction));
}

/* The names of the values of an immediate, from Intel's and AMD's manuals. */
static const char *const float_predicates[] = {
	"eq",     "lt",     "le",    "unord",  "neq",    "nlt",      "nle",    "ord",   "eq_uq",   "nge",     "ngt",
	"false",  "neq_oq", "ge",    "gt",     "true",   "eq_os",    "lt_oq",  "le_oq", "unord_s", "neq_us",  "nlt_uq",
	"nle_uq", "ord_s",  "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq", "gt_oq",   "true_us",
};
static const char *const integer_predicates[] = { "eq", "lt", "le", NULL, "neq", "nlt", "nle" };
static const char *const xop_predicates[] = { "lt", "le", "gt", "ge", "eq", "neq", "false", "true" };
static const char *const multiplied_halves[] = { [0x00] = "lqlq", [0x01] = "hqlq", [0x10] = "lqhq", [0x11] = "hqhq" };

/* The instructions with an immediate whose names start with `stem`. The value's name takes the place of `dropped`
 * letters after the stem. */
static const struct pseudo_ops {
	const char *stem;
	const char *const *names;
	size_t count, dropped;
} pseudo_ops[] = {
	{ "cmp", float_predicates, 8 },
	{ "vcmp", float_predicates, ARRAY_SIZE(float_predicates) },
	{ "vpcmp", integer_predicates, ARRAY_SIZE(integer_predicates) },
	{ "vpcom", xop_predicates, ARRAY_SIZE(xop_predicates) },
	{ "pclmul", multiplied_halves, ARRAY_SIZE(multiplied_halves), 1 },
	{ "vpclmul", multiplied_halves, ARRAY_SIZE(multiplied_halves), 1 },
};

bool mnemonic_write_pseudo_op(const struct x86_instruction *instruction, struct line *line)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	const char *name = ZydisMnemonicGetString(info->mnemonic);
	uint8_t value = (uint8_t)info->raw.imm[0].value.u;
	if (info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT || info->raw.imm[0].size != 8 || strstr(name, "str"))
		return false;
	for (const struct pseudo_ops *kind = pseudo_ops; kind < pseudo_ops + ARRAY_SIZE(pseudo_ops); kind++) {
		if (starts_with(name, kind->stem) && value < kind->count && kind->names[value]) {
			line_add(line, kind->stem);
			line_add(line, kind->names[value]);
			line_add(line, name + strlen(kind->stem) + kind->dropped);
			return true;
		}
	}
	return false;
}
