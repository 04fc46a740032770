/* Translates Zydis's operands to those of isa/operands.h. DWARF numbers are those of the System V psABIs. */

#include "isa/x86/instruction.h"
#include "isa/x86/x86.h"

enum {
	X86_64_XMM0 = 17,
	X86_64_XMM16 = 67,
	X86_64_K0 = 118,
	I386_XMM0 = 21,
	I386_K0 = 93,
};

static int dwarf_number_of(const struct x86_instruction *instruction, ZydisRegister reg)
{
	/* By the number that encodes each: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi. */
	static const uint8_t x86_64_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	bool is_64_bit = x86_is_64_bit(instruction);
	int id = (uint8_t)ZydisRegisterGetId(reg);
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		id = (uint8_t)ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
		if (id >= 16)
			return NO_DWARF_NUMBER;
		return is_64_bit && id < 8 ? x86_64_numbers[id] : id;
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		if (!is_64_bit)
			return I386_XMM0 + id;
		return id < 16 ? X86_64_XMM0 + id : X86_64_XMM16 + id - 16;
	case ZYDIS_REGCLASS_MASK:
		return (is_64_bit ? X86_64_K0 : I386_K0) + id;
	default:
		return NO_DWARF_NUMBER;
	}
}

static struct operand_register register_of(const struct x86_instruction *instruction, ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_NONE)
		return (struct operand_register){ .dwarf_number = NO_DWARF_NUMBER };
	bool is_high_byte = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
	return (struct operand_register){
		.name = ZydisRegisterGetString(reg),
		.dwarf_number = (int16_t)(is_high_byte ? NO_DWARF_NUMBER : dwarf_number_of(instruction, reg)),
		.bytes = ZydisRegisterGetWidth(instruction->info.machine_mode, reg) / 8,
	};
}

static struct operand_memory memory_of(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	bool has_segment = memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS;
	bool is_pc_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
	ZydisRegister base = is_pc_relative ? ZYDIS_REGISTER_NONE : memory->base;
	uint64_t displacement = (uint64_t)memory->disp.value;
	if (is_pc_relative)
		displacement += instruction->address + instruction->info.length;
	if (base == ZYDIS_REGISTER_NONE && !has_segment && instruction->info.address_width == 32)
		displacement &= UINT32_MAX;
	return (struct operand_memory){
		.segment = has_segment ? ZydisRegisterGetString(memory->segment) : NULL,
		.base = register_of(instruction, base),
		.index = register_of(instruction, memory->index),
		.scale = memory->scale,
		.displacement = (int64_t)displacement,
		.is_pc_relative = is_pc_relative,
	};
}

static enum element_type element_type_of(const ZydisDecodedOperand *operand)
{
	switch (operand->element_type) {
	case ZYDIS_ELEMENT_TYPE_INT:
		return ELEMENT_SIGNED;
	case ZYDIS_ELEMENT_TYPE_UINT:
		return ELEMENT_UNSIGNED;
	case ZYDIS_ELEMENT_TYPE_FLOAT16:
	case ZYDIS_ELEMENT_TYPE_FLOAT32:
	case ZYDIS_ELEMENT_TYPE_FLOAT64:
	case ZYDIS_ELEMENT_TYPE_FLOAT80:
		return ELEMENT_FLOAT;
	default:
		return ELEMENT_OTHER;
	}
}

static bool is_accessed(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand)
{
	return operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && instruction->info.meta.category != ZYDIS_CATEGORY_PREFETCH;
}

/* Returns false for what is not an operand in the sense of isa/operands.h. */
static bool translate(const struct x86_instruction *instruction, const ZydisDecodedOperand *operand,
		      struct operand *ret)
{
	*ret = (struct operand){ .is_read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
				 .is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
				 .bytes = operand->size / 8,
				 .element_type = element_type_of(operand),
				 .element_bytes = operand->element_size / 8,
				 .element_count = operand->element_count };
	unsigned width = instruction->info.operand_width;
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		ret->kind = OPERAND_REGISTER;
		ret->reg = register_of(instruction, operand->reg.value);
		/* As a mask, k0 means that there is none. */
		return operand->encoding != ZYDIS_OPERAND_ENCODING_MASK || operand->reg.value != ZYDIS_REGISTER_K0;
	case ZYDIS_OPERAND_TYPE_MEMORY:
		ret->kind = is_accessed(instruction, operand) ? OPERAND_MEMORY : OPERAND_ADDRESS;
		ret->memory = memory_of(instruction, operand);
		if (ret->kind == OPERAND_ADDRESS)
			ret->bytes = ret->element_bytes = ret->element_count = 0;
		return true;
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		ret->kind = OPERAND_IMMEDIATE;
		ret->immediate = operand->imm.value.u & (width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX);
		return !operand->imm.is_relative;
	default:
		return false;
	}
}

/* Whether the result is a constant when both sources are one register. */
static bool cancels_itself(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_SBB: /* a constant but for the carry flag */
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
	case ZYDIS_MNEMONIC_PCMPEQD:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VPXORD:
	case ZYDIS_MNEMONIC_VPXORQ:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VXORPD:
	case ZYDIS_MNEMONIC_VPCMPEQD:
		return true;
	default:
		return false;
	}
}

static void forget_cancelled_sources(struct operands *operands)
{
	struct operand *first = &operands->items[operands->count - 2], *second = first + 1;
	if (first->kind == OPERAND_REGISTER && second->kind == OPERAND_REGISTER && first->reg.name == second->reg.name)
		first->is_read = second->is_read = false;
}

static int operands_of(bool is_i386, struct cursor bytes, uint64_t address, struct operands *ret)
{
	struct x86_instruction instruction;
	if (x86_instruction_decode(is_i386, bytes, address, &instruction) < 0)
		return -EBADMSG;
	const ZydisDecodedInstruction *info = &instruction.info;
	*ret = (struct operands){ .mnemonic = ZydisMnemonicGetString(info->mnemonic),
				  .length = info->length,
				  .is_move = info->meta.category == ZYDIS_CATEGORY_DATAXFER ||
					     info->meta.category == ZYDIS_CATEGORY_BROADCAST };
	if (info->mnemonic == ZYDIS_MNEMONIC_NOP)
		return 0;
	for (unsigned i = 0; i < info->operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction.operands[i];
		bool is_wanted = i < info->operand_count_visible && ret->count < MAX_OPERANDS;
		if (is_wanted && translate(&instruction, operand, &ret->items[ret->count]))
			ret->count++;
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		ret->overwrites |= register_bit(dwarf_number_of(&instruction, operand->reg.value));
	}
	if (ret->count >= 2 && cancels_itself(info->mnemonic))
		forget_cancelled_sources(ret);
	return 0;
}

int x86_64_operands(struct cursor bytes, uint64_t address, struct operands *ret)
{
	return operands_of(false, bytes, address, ret);
}

int i386_operands(struct cursor bytes, uint64_t address, struct operands *ret)
{
	return operands_of(true, bytes, address, ret);
}
