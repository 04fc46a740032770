#include "isa/x86/att_syntax.h"

#include "isa/x86/att_prefixes.h"
#include "isa/x86/mnemonic.h"

/* The operands that an instruction is written with, in Intel's order. */
struct operand_list {
	const ZydisDecodedOperand *items[ZYDIS_MAX_OPERAND_COUNT];
	unsigned count;
};

static void write_register(ZydisRegister name, struct line *line)
{
	line_add(line, "%");
	line_add(line, ZydisRegisterGetString(name));
}

/* The width at which a general register is named, for the instructions that use only its low part; otherwise 0. */
static unsigned named_width(const ZydisDecodedInstruction *info)
{
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return info->opcode == 0x8e ? info->operand_width : 0; /* to a segment register */
	case ZYDIS_MNEMONIC_LSL:
	case ZYDIS_MNEMONIC_PMOVMSKB:
		return info->operand_width;
	case ZYDIS_MNEMONIC_VPMOVMSKB:
	case ZYDIS_MNEMONIC_VMOVMSKPS:
	case ZYDIS_MNEMONIC_VMOVMSKPD:
		return info->raw.vex.W ? info->stack_width : 0;
	default:
		return 0;
	}
}

static ZydisRegister written_register(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand)
{
	unsigned bits = named_width(&instruction->info);
	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
	if (bits < 32 || (class != ZYDIS_REGCLASS_GPR16 && class != ZYDIS_REGCLASS_GPR32))
		return operand->reg.value;
	return ZydisRegisterEncode(bits == 64 ? ZYDIS_REGCLASS_GPR64 : ZYDIS_REGCLASS_GPR32,
				   (uint8_t)ZydisRegisterGetId(operand->reg.value));
}

static void write_register_operand(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand,
				   struct line *line)
{
	ZydisRegister name = written_register(instruction, operand);
	ZydisRegisterClass class = ZydisRegisterGetClass(name);
	char number[] = { (char)('0' + ZydisRegisterGetId(name)), '\0' };
	ZydisInstructionCategory category = instruction->info.meta.category;
	if (class == ZYDIS_REGCLASS_X87 && operand->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM) {
		line_add(line, "%st");
	} else if (class == ZYDIS_REGCLASS_X87) {
		line_add(line, "%st(");
		line_add(line, number);
		line_add(line, ")");
	} else if (class == ZYDIS_REGCLASS_DEBUG) {
		line_add(line, "%db");
		line_add(line, number);
	} else if (name == ZYDIS_REGISTER_DX &&
		   (category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP)) {
		line_add(line, "(%dx)");
	} else {
		write_register(name, line);
	}
}

static void write_segment(const char *name, struct line *line)
{
	line_add(line, "%");
	line_add(line, name);
	line_add(line, ":");
}

/* A string instruction's operands always show their segment. That of the destination cannot be overridden. */
static void write_string_memory(const struct x86_instruction *instruction, const ZydisDecodedOperandMem *memory,
				struct line *line)
{
	const char *segment = att_prefixes_segment(instruction);
	if (ZydisRegisterGetId(memory->base) == ZydisRegisterGetId(ZYDIS_REGISTER_RDI))
		segment = "es";
	write_segment(segment ? segment : "ds", line);
	line_add(line, "(");
	write_register(memory->base, line);
	line_add(line, ")");
}

/* Whether the address has a SIB byte that it could do without. That is shown as the index %riz, which is always 0. */
static bool has_zero_index(const struct x86_instruction *instruction, const ZydisDecodedOperandMem *memory)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	if (!(info->attributes & ZYDIS_ATTRIB_HAS_SIB) || memory->index)
		return false;
	if (info->raw.sib.scale != 0)
		return true;
	if (memory->base)
		return info->raw.sib.base != (uint8_t)ZydisRegisterGetId(ZYDIS_REGISTER_RSP);
	return info->address_width == 32;
}

static void write_memory(const struct x86_instruction *instruction, const ZydisDecodedOperandMem *memory,
			 struct line *line)
{
	static const char *const scales[] = { ",1", ",2", ",4", ",8" };
	const ZydisDecodedInstruction *info = &instruction->info;
	const char *segment = att_prefixes_segment(instruction);
	bool is_index_zero = has_zero_index(instruction, memory);
	uint64_t displacement = (uint64_t)memory->disp.value;
	if (segment)
		write_segment(segment, line);
	if (!memory->base && !memory->index && !is_index_zero) {
		line_add_hex(line, displacement, info->address_width);
		return;
	}
	if (info->raw.disp.size > 0) {
		line_add(line, memory->disp.value < 0 ? "-" : "");
		line_add_hex(line, memory->disp.value < 0 ? -displacement : displacement, 64);
	}
	line_add(line, "(");
	if (memory->base)
		write_register(memory->base, line);
	if (memory->index) {
		line_add(line, ",");
		write_register(memory->index, line);
	}
	if (is_index_zero)
		line_add(line, info->address_width == 64 ? ",%riz" : ",%eiz");
	if ((memory->index || is_index_zero) && info->attributes & ZYDIS_ATTRIB_HAS_SIB)
		line_add(line, scales[info->raw.sib.scale]);
	line_add(line, ")");
}

static void write_broadcast(const ZydisDecodedInstructionAvx *avx, struct line *line)
{
	static const char *const texts[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
		[ZYDIS_BROADCAST_MODE_1_TO_2] = "{1to2}",   [ZYDIS_BROADCAST_MODE_1_TO_4] = "{1to4}",
		[ZYDIS_BROADCAST_MODE_1_TO_8] = "{1to8}",   [ZYDIS_BROADCAST_MODE_1_TO_16] = "{1to16}",
		[ZYDIS_BROADCAST_MODE_1_TO_32] = "{1to32}",
	};
	if (!avx->broadcast.is_static && texts[avx->broadcast.mode])
		line_add(line, texts[avx->broadcast.mode]);
}

/* An immediate is written without a sign, at the width to which the processor extends it. */
static void write_immediate(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand,
			    struct line *line)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	if (operand->imm.is_relative) {
		line_add_hex(line, instruction->address + info->length + operand->imm.value.u,
			     info->operand_width == 16 ? 16 : info->stack_width);
		return;
	}
	line_add(line, "$");
	line_add_hex(line, operand->imm.value.u, operand->imm.is_signed ? info->operand_width : 64);
}

static void write_operand(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand,
			  struct line *line)
{
	bool is_branch = instruction->info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		line_add(line, is_branch ? "*" : "");
		write_register_operand(instruction, operand, line);
		break;
	case ZYDIS_OPERAND_TYPE_MEMORY:
		line_add(line, is_branch ? "*" : "");
		if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
			write_string_memory(instruction, &operand->mem, line);
		else
			write_memory(instruction, &operand->mem, line);
		write_broadcast(&instruction->info.avx, line);
		break;
	case ZYDIS_OPERAND_TYPE_POINTER:
		line_add(line, "$");
		line_add_hex(line, operand->ptr.segment, 16);
		line_add(line, ",$");
		line_add_hex(line, operand->ptr.offset, 32);
		break;
	default:
		write_immediate(instruction, operand, line);
	}
}

static void write_mask(const ZydisDecodedInstruction *info, struct line *line)
{
	if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || info->raw.evex.aaa == 0)
		return;
	line_add(line, "{");
	write_register(info->avx.mask.reg, line);
	line_add(line, info->raw.evex.z ? "}{z}" : "}");
}

/* AVX-512's rounding mode, as the operand that it is written as, or NULL. */
static const char *rounding_text(const ZydisDecodedInstructionAvx *avx)
{
	static const char *const texts[] = {
		[ZYDIS_ROUNDING_MODE_INVALID] = "{sae},", [ZYDIS_ROUNDING_MODE_RN] = "{rn-sae},",
		[ZYDIS_ROUNDING_MODE_RD] = "{rd-sae},",   [ZYDIS_ROUNDING_MODE_RU] = "{ru-sae},",
		[ZYDIS_ROUNDING_MODE_RZ] = "{rz-sae},",
	};
	return avx->has_sae || avx->rounding.mode ? texts[avx->rounding.mode] : NULL;
}

static bool is_vector_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value >= ZYDIS_REGISTER_XMM0 &&
	       operand->reg.value <= ZYDIS_REGISTER_ZMM31;
}

/* Whether an x87 instruction names the top of the stack. Only those that could have another operand there do, and the
 * comparisons that set the flags. */
static bool names_stack_top(const struct x86_instruction *instruction)
{
	const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);
	static const char *const stems[] = { "fadd", "fsub", "fmul", "fdiv", "fcmov", "fcomi", "fucomi" };
	for (size_t i = 0; i < ARRAY_SIZE(stems); i++)
		if (starts_with(name, stems[i]))
			return !x86_memory_operand(instruction);
	return false;
}

static bool is_written(const struct x86_instruction *instruction, unsigned index)
{
	const ZydisDecodedOperand *operand = &instruction->operands[index];
	if (x86_is_string_operation(instruction))
		return index < 2;
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_XLAT)
		return index == 0;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->encoding == ZYDIS_OPERAND_ENCODING_NONE) {
		if (operand->reg.value == ZYDIS_REGISTER_XMM0) /* the selector of a blend, or SHA-256's round keys */
			return operand->actions == ZYDIS_OPERAND_ACTION_READ && index == 2;
		if (ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_X87)
			return names_stack_top(instruction);
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->encoding == ZYDIS_OPERAND_ENCODING_NONE)
		return false; /* the count of a shift by one */
	return operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	       operand->encoding != ZYDIS_OPERAND_ENCODING_MASK;
}

static struct operand_list list_operands(const struct x86_instruction *instruction)
{
	struct operand_list list = { .count = 0 };
	for (unsigned i = 0; i < instruction->info.operand_count; i++)
		if (is_written(instruction, i))
			list.items[list.count++] = &instruction->operands[i];
	/* enter, with its two immediates, keeps Intel's order. */
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_ENTER && list.count == 2)
		list = (struct operand_list){ { list.items[1], list.items[0] }, 2 };
	return list;
}

/* The whole text of the few instructions whose operands are all implied and yet written; otherwise NULL. */
static const char *fixed_text(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	bool is_wide = info->address_width == 64;
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return info->length == 2 && info->operand_width == 16 ? "xchg   %ax,%ax" : NULL;
	case ZYDIS_MNEMONIC_MONITOR:
		return is_wide ? "monitor %rax,%ecx,%edx" : "monitor %eax,%ecx,%edx";
	case ZYDIS_MNEMONIC_MONITORX:
		return is_wide ? "monitorx %rax,%ecx,%edx" : "monitorx %eax,%ecx,%edx";
	case ZYDIS_MNEMONIC_MWAIT:
		return "mwait  %eax,%ecx";
	case ZYDIS_MNEMONIC_MWAITX:
		return "mwaitx %eax,%ecx,%ebx";
	case ZYDIS_MNEMONIC_CLZERO:
		return "clzero";
	default:
		return NULL;
	}
}

void att_syntax_write(const struct x86_instruction *instruction, struct line *line)
{
	const char *fixed = fixed_text(instruction);
	if (fixed) {
		line_add(line, fixed);
		return;
	}
	struct operand_list operands = list_operands(instruction);
	att_prefixes_write(instruction, line);
	if (operands.count > 0 && mnemonic_write_pseudo_op(instruction, line))
		operands.count--;
	else
		mnemonic_write_att(instruction, line);
	line_add(line, att_prefixes_branch_hint(instruction));
	if (operands.count == 0)
		return;

	line_start_operands(line);
	const char *rounding = rounding_text(&instruction->info.avx);
	for (unsigned i = operands.count; i-- > 0;) {
		if (rounding && is_vector_register(operands.items[i]))
			line_add(line, take_ptr(rounding));
		write_operand(instruction, operands.items[i], line);
		line_add(line, i > 0 ? "," : "");
	}
	write_mask(&instruction->info, line);
}
