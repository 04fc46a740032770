#include "isa/frame_tracker.h"

#include <Zydis/Zydis.h>

#include "isa/x86/x86.h"

#define UNKNOWN ((struct formula){ 0 })

/* The number of the general register that holds `part`, or -1. */
static int number_of(ZydisRegister part)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, REGISTER_SP, REGISTER_BP, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? numbers[whole - ZYDIS_REGISTER_RAX] : -1;
}

static struct formula address_of(const struct frame_tracker *tracker, const ZydisDecodedOperand *operand)
{
	int base = number_of(operand->mem.base);
	bool is_thread_local = operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
	if (base < 0 || operand->mem.index != ZYDIS_REGISTER_NONE || is_thread_local)
		return UNKNOWN;
	return formula_add(tracker->registers[base], operand->mem.disp.value);
}

static struct formula read_operand(const struct frame_tracker *tracker, const ZydisDecodedOperand *operand)
{
	if (operand->size != 8 * tracker->word_bytes)
		return UNKNOWN;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return frame_tracker_load(tracker, address_of(tracker, operand));
	int number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) : -1;
	return number < 0 ? UNKNOWN : tracker->registers[number];
}

static void write_operand(struct frame_tracker *tracker, const ZydisDecodedOperand *operand, struct formula value)
{
	if (operand->size != 8 * tracker->word_bytes)
		value = UNKNOWN;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		frame_tracker_store(tracker, address_of(tracker, operand), value);
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) >= 0)
		tracker->registers[number_of(operand->reg.value)] = value;
}

static void push(struct frame_tracker *tracker, struct formula value)
{
	tracker->registers[REGISTER_SP] = formula_add(tracker->registers[REGISTER_SP], -tracker->word_bytes);
	frame_tracker_store(tracker, tracker->registers[REGISTER_SP], value);
}

static struct formula pop(struct frame_tracker *tracker)
{
	struct formula sp = tracker->registers[REGISTER_SP];
	tracker->registers[REGISTER_SP] = formula_add(sp, tracker->word_bytes);
	return frame_tracker_load(tracker, sp);
}

/* Returns false for an instruction that is not one of those that are followed. */
static bool follow(struct frame_tracker *tracker, ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		push(tracker, read_operand(tracker, to));
		return true;
	case ZYDIS_MNEMONIC_POP:
		write_operand(tracker, to, pop(tracker));
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		tracker->registers[REGISTER_SP] = tracker->registers[REGISTER_BP];
		tracker->registers[REGISTER_BP] = pop(tracker);
		return true;
	case ZYDIS_MNEMONIC_MOV:
		write_operand(tracker, to, read_operand(tracker, from));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		write_operand(tracker, to, address_of(tracker, from));
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		int64_t addend = mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s;
		write_operand(tracker, to, formula_add(read_operand(tracker, to), addend));
		return true;
	case ZYDIS_MNEMONIC_CALL:
		/* i386 code learns its own address by calling the next instruction. */
		if (to->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && to->imm.value.s == 0)
			push(tracker, UNKNOWN);
		return true;
	default:
		return mnemonic == ZYDIS_MNEMONIC_RET;
	}
}

static bool is_slot(const ZydisDecodedOperand *operand, bool is_i386)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return false;
	if (is_i386)
		return operand->mem.base == ZYDIS_REGISTER_NONE || operand->mem.base == ZYDIS_REGISTER_EBX;
	return operand->mem.base == ZYDIS_REGISTER_RIP;
}

int frame_tracker_run(struct frame_tracker *tracker, struct cursor bytes, uint64_t vaddr, struct tracked_step *ret)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	bool is_i386 = tracker->word_bytes == 4;
	*ret = (struct tracked_step){ 0 };
	ZydisDecoderInit(&decoder, is_i386 ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_i386 ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	if ((is_i386 ? i386_decode : x86_64_decode)(bytes, vaddr, &ret->decoded) < 0)
		return -EBADMSG;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.left, &instruction, operands)))
		return -EBADMSG;

	ret->is_push = instruction.mnemonic == ZYDIS_MNEMONIC_PUSH;
	ret->is_through_slot = instruction.operand_count > 0 && is_slot(&operands[0], is_i386);
	bool is_followed = follow(tracker, instruction.mnemonic, operands);
	for (size_t i = 0; i < instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) >= 0)
			ret->written |= REGISTER_BIT(number_of(operand->reg.value));
		/* A wider store is of data, and would only use up the room for stores. */
		if (!is_followed && operand->size <= 8 * tracker->word_bytes)
			write_operand(tracker, operand, UNKNOWN);
	}
	return 0;
}
