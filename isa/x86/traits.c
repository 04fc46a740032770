#include "isa/x86/traits.h"

#include "isa/x86/instruction.h"

#define VECTOR_REGISTERS 32
#define XMM_BITS 128

/* What an instruction with a vector register does with its lanes. */
enum lane_use {
	LANES_SCALAR,     /* uses only the lowest */
	LANES_MOVED,      /* copies them all */
	LANES_BITWISE,    /* masks, blends or shifts them: how scalars too are negated, selected and made absolute */
	LANES_SHUFFLED,   /* reorders, inserts or broadcasts them, which scalar code does as well */
	LANES_CONVERTED,  /* changes the size of each */
	LANES_ARITHMETIC, /* computes in each */
};

/* What the instructions so far have left in the registers. */
struct run {
	struct instruction_traits traits;
	/* How many low bits of each vector register hold data, after a narrow load or a scalar operation. 0 stands for
	 * all of them. Compilers run packed instructions on such a register where there is no scalar one. */
	uint16_t used_bits[VECTOR_REGISTERS];
	ZydisRegister constant; /* the register that the last instruction loaded with an immediate */
	bool has_epilogue;
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !starts_with(name, *prefixes))
		prefixes++;
	return *prefixes != NULL;
}

#define STARTS_WITH_ANY(name, ...) starts_with_any(name, (const char *const[]){ __VA_ARGS__, NULL })

/* The mnemonic without the "v" of its AVX form. */
static const char *base_mnemonic(const struct x86_instruction *instruction)
{
	const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);
	return name + (name[0] == 'v');
}

static enum lane_use lane_use_of(const char *name)
{
	if (STARTS_WITH_ANY(name, "broadcast", "pbroadcast", "shuf", "pshuf", "unpck", "punpck", "perm", "palign",
			    "align", "insert", "pinsr", "extract", "pextr", "movhl", "movlh", "movhp", "movddup",
			    "movshdup", "movsldup", "pslldq", "psrldq", "movmsk"))
		return LANES_SHUFFLED;
	/* Integer mnemonics such as pminsd end like the scalar ones. */
	bool has_scalar_suffix = ends_with(name, "ss") || ends_with(name, "sd") || ends_with(name, "sh");
	if ((has_scalar_suffix && name[0] != 'p') || streq(name, "movd") || streq(name, "movq") ||
	    STARTS_WITH_ANY(name, "movw", "movlp", "cvtss2", "cvtsd2", "cvtsh2", "cvttss2", "cvttsd2", "cvttsh2"))
		return LANES_SCALAR;
	if (STARTS_WITH_ANY(name, "mov", "lddqu", "maskmov", "pmaskmov"))
		return LANES_MOVED;
	if (STARTS_WITH_ANY(name, "and", "or", "xor", "pand", "por", "pxor", "pternlog", "blend", "pblend", "psllq",
			    "psrlq", "pslld", "psrld"))
		return LANES_BITWISE;
	if (STARTS_WITH_ANY(name, "cvt", "pmovsx", "pmovzx"))
		return LANES_CONVERTED;
	return LANES_ARITHMETIC;
}

/* The width of an operand that is a vector register, or else 0. */
static unsigned register_bits(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;
	switch (ZydisRegisterGetClass(operand->reg.value)) {
	case ZYDIS_REGCLASS_MMX:
		return 64;
	case ZYDIS_REGCLASS_XMM:
		return 128;
	case ZYDIS_REGCLASS_YMM:
		return 256;
	case ZYDIS_REGCLASS_ZMM:
		return 512;
	default:
		return 0;
	}
}

static bool is_stack_pointer(ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_RSP || reg == ZYDIS_REGISTER_ESP;
}

static bool is_frame_pointer(ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_RBP || reg == ZYDIS_REGISTER_EBP;
}

/* Whether a memory operand can walk through an array, as a constant or a slot of the stack frame cannot. */
static bool can_be_array(const ZydisDecodedOperand *memory)
{
	ZydisRegister base = memory->mem.base;
	bool is_slot = is_stack_pointer(base) || (is_frame_pointer(base) && memory->mem.disp.value < 0);
	bool is_constant = base == ZYDIS_REGISTER_RIP || base == ZYDIS_REGISTER_NONE;
	return memory->mem.index != ZYDIS_REGISTER_NONE || (!is_slot && !is_constant);
}

/* The vector operands of one instruction. */
struct vector_operands {
	unsigned bits;         /* of the widest register */
	unsigned used_bits;    /* the least that a source register is known to hold, or 0 */
	unsigned element_bits; /* of the last source */
	unsigned source_count; /* of registers */
	bool has_one_source;   /* all the source registers are the same */
	uint16_t *result;      /* the destination's item of run.used_bits, or NULL */
};

static struct vector_operands vector_operands_of(struct run *run, const struct x86_instruction *instruction)
{
	struct vector_operands found = { .has_one_source = true };
	ZydisRegister previous = ZYDIS_REGISTER_NONE;
	for (unsigned i = 0; i < instruction->info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (register_bits(operand) == 0)
			continue;
		uint16_t *used_bits =
			&run->used_bits[(uint8_t)ZydisRegisterGetId(operand->reg.value) % VECTOR_REGISTERS];
		found.bits = MAX(found.bits, register_bits(operand));
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			found.result = used_bits;
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
			continue;
		if (*used_bits && (!found.used_bits || *used_bits < found.used_bits))
			found.used_bits = *used_bits;
		found.element_bits = operand->element_size;
		found.has_one_source &= found.source_count++ == 0 || operand->reg.value == previous;
		previous = operand->reg.value;
	}
	if (found.bits > XMM_BITS)
		found.used_bits = 0;
	return found;
}

/* Whether the result is all zeroes or all ones, whatever the register held. */
static bool makes_constant(const char *name, const struct vector_operands *operands)
{
	return operands->source_count >= 2 && operands->has_one_source &&
	       STARTS_WITH_ANY(name, "xor", "pxor", "psub", "pcmpeq", "pcmpgt", "pternlog", "cmpp");
}

/* How many bits of data a scalar instruction leaves in its destination, or 0 if it merges them into a vector. */
static unsigned scalar_result_bits(const char *name, bool has_memory)
{
	bool is_merge = starts_with(name, "movlp") || (starts_with(name, "movs") && !has_memory);
	if (is_merge)
		return 0;
	return ends_with(name, "sd") || streq(name, "movq") ? 64 : 32;
}

static void add_vector_use(struct run *run, const struct x86_instruction *instruction)
{
	struct vector_operands operands = vector_operands_of(run, instruction);
	if (operands.bits == 0)
		return;
	const char *name = base_mnemonic(instruction);
	const ZydisDecodedOperand *memory = x86_memory_operand(instruction);
	bool moves_array = memory && memory->size >= operands.bits && can_be_array(memory);
	bool holds_scalar = operands.used_bits && operands.used_bits <= operands.element_bits;
	enum lane_use use = lane_use_of(name);
	unsigned packed_bits = 0, result_bits = operands.used_bits;

	if (!memory && makes_constant(name, &operands)) {
		use = LANES_MOVED;
		result_bits = 0;
	} else if (use == LANES_SCALAR) {
		result_bits = scalar_result_bits(name, memory);
	} else if (use == LANES_MOVED) {
		packed_bits = moves_array ? operands.bits : 0;
	} else if (use == LANES_BITWISE) {
		/* A JIT addresses its sign masks from a base register. */
		bool can_be_mask =
			operands.used_bits || (memory && name[0] != 'p' && memory->mem.index == ZYDIS_REGISTER_NONE);
		packed_bits = (moves_array && !can_be_mask) || operands.bits > XMM_BITS ? operands.bits : 0;
	} else if (use == LANES_SHUFFLED) {
		packed_bits = moves_array && !operands.used_bits ? operands.bits : 0;
		/* LLVM converts a uint64_t to a double by interleaving it with exponents, and subtracting them. */
		result_bits = streq(name, "punpckldq") && operands.used_bits == 64 ? 64 : 0;
	} else if (use == LANES_CONVERTED) {
		packed_bits = holds_scalar ? 0 : operands.bits;
		result_bits = holds_scalar ? operands.used_bits : 0;
	} else if (!holds_scalar) {
		packed_bits = operands.used_bits ? operands.used_bits : operands.bits;
	}

	if (operands.result)
		*operands.result = (uint16_t)result_bits;
	run->traits.vector_bits = MAX(run->traits.vector_bits, packed_bits);
	run->traits.computes_in_vectors |= use != LANES_SCALAR && use != LANES_MOVED;
}

static void add_memory_use(struct instruction_traits *traits, const struct x86_instruction *instruction)
{
	ZydisInstructionCategory category = instruction->info.meta.category;
	if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_PREFETCH)
		return;
	bool moves_return_address = category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET;
	unsigned count =
		moves_return_address ? instruction->info.operand_count_visible : instruction->info.operand_count;
	bool loads = false, stores = false, is_from_sp = false, is_from_fp = false;
	for (unsigned i = 0; i < count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			continue;
		loads |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
		stores |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
		is_from_sp |= is_stack_pointer(operand->mem.base);
		is_from_fp |= is_frame_pointer(operand->mem.base);
	}
	traits->loads += loads;
	traits->stores += stores;
	traits->stack_pointer_accesses += is_from_sp;
	traits->frame_pointer_accesses += is_from_fp && !is_from_sp;
	/* An exchange with memory is locked without the prefix. */
	traits->locked += instruction->info.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
			  (instruction->info.mnemonic == ZYDIS_MNEMONIC_XCHG && stores);
}

/* The register that an operand is, or that its address is based on. */
static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return operand->mem.base;
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

static void add_frame_use(struct run *run, const struct x86_instruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->info.mnemonic;
	const ZydisDecodedOperand *to = &instruction->operands[0], *from = &instruction->operands[1];
	ZydisRegister written = ZYDIS_REGISTER_NONE;
	if (to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		written = to->reg.value;

	if (is_frame_pointer(written) && mnemonic != ZYDIS_MNEMONIC_POP && mnemonic != ZYDIS_MNEMONIC_LEAVE) {
		bool is_load = from->type == ZYDIS_OPERAND_TYPE_MEMORY && mnemonic == ZYDIS_MNEMONIC_MOV;
		bool is_copy = !is_load && (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA);
		bool is_from_sp = is_stack_pointer(register_of(from));
		/* Go restores it from the frame that it points at. */
		bool is_restore = is_load && (is_from_sp || (from->mem.base == written && from->mem.disp.value == 0));
		run->traits.sets_frame_pointer |= is_copy && is_from_sp;
		run->traits.reuses_frame_pointer |= !(is_copy && is_from_sp) && !is_restore;
	}

	if (mnemonic == ZYDIS_MNEMONIC_JMP)
		run->traits.ends_in_far_jump = run->has_epilogue || (to->type == ZYDIS_OPERAND_TYPE_REGISTER &&
								     to->reg.value == run->constant);
	run->has_epilogue |= mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_LEAVE ||
			     (mnemonic == ZYDIS_MNEMONIC_ADD && is_stack_pointer(written));
	bool loads_immediate = mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	run->constant = loads_immediate ? written : ZYDIS_REGISTER_NONE;
}

static int find_traits(ZydisMachineMode mode, ZydisStackWidth width, struct cursor bytes,
		       struct instruction_traits *ret)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, mode, width);
	struct run run = { 0 };
	while (bytes.left > 0) {
		struct x86_instruction instruction;
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.left, &instruction.info,
							 instruction.operands)))
			return -EBADMSG;
		add_vector_use(&run, &instruction);
		add_memory_use(&run.traits, &instruction);
		add_frame_use(&run, &instruction);
		run.traits.divisions +=
			STARTS_WITH_ANY(base_mnemonic(&instruction), "div", "idiv", "fdiv", "fidiv", "fprem");
		cursor_skip(&bytes, instruction.info.length);
	}
	*ret = run.traits;
	return 0;
}

int x86_64_traits(struct cursor bytes, struct instruction_traits *ret)
{
	return find_traits(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64, bytes, ret);
}

int i386_traits(struct cursor bytes, struct instruction_traits *ret)
{
	return find_traits(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32, bytes, ret);
}
