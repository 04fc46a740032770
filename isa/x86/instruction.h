/* A fully decoded x86 instruction, from which the two syntaxes are written. */
#pragma once

#include <Zydis/Zydis.h>

#include "common/cursor.h"

struct x86_instruction {
	uint64_t address;
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* in Intel's order: the destination first */
};

/* Decodes the instruction at the start of `bytes`. Returns 0 or -EBADMSG. */
int x86_instruction_decode(bool is_i386, struct cursor bytes, uint64_t address, struct x86_instruction *ret);

static inline bool x86_is_64_bit(const struct x86_instruction *instruction)
{
	return instruction->info.machine_mode == ZYDIS_MACHINE_MODE_LONG_64;
}

/* Whether the instruction has one of the opcodes from `first` to `last` in the one-byte opcode map. */
static inline bool x86_has_opcode(const struct x86_instruction *instruction, uint8_t first, uint8_t last)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       info->opcode >= first && info->opcode <= last;
}

static inline bool x86_is_x87(const struct x86_instruction *instruction)
{
	return x86_has_opcode(instruction, 0xd8, 0xdf);
}

static inline bool x86_is_string_operation(const struct x86_instruction *instruction)
{
	ZydisInstructionCategory category = instruction->info.meta.category;
	return category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_IOSTRINGOP;
}

/* The memory operand that assembly source writes out, or NULL. */
static inline const ZydisDecodedOperand *x86_memory_operand(const struct x86_instruction *instruction)
{
	for (unsigned i = 0; i < instruction->info.operand_count_visible; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			return &instruction->operands[i];
	return NULL;
}

/* The operand size in bits. AMD's processors honour an operand-size prefix on a return, or a branch through memory, and
 * Intel's do not. Zydis follows Intel; this follows AMD, as objdump does. */
static inline unsigned x86_operand_width(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	bool is_affected = info->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR &&
			   (info->mnemonic == ZYDIS_MNEMONIC_RET || x86_memory_operand(instruction));
	bool has_prefix = info->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !info->raw.rex.W;
	return is_affected && has_prefix ? 16 : info->operand_width;
}
