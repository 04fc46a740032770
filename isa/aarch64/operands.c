/* Lists the operands of integer instructions, loads and stores, and floating-point arithmetic. Any other instruction
 * has none listed, and only tells which register it overwrites. Most mnemonics stand for a whole class of instructions,
 * whose members differ in other_bits. The zero register is listed as the number 0. */

#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/memory_access.h"

#define THIRTY_ONE(prefix) \
	prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", prefix "7", prefix "8", \
		prefix "9", prefix "10", prefix "11", prefix "12", prefix "13", prefix "14", prefix "15", prefix "16", \
		prefix "17", prefix "18", prefix "19", prefix "20", prefix "21", prefix "22", prefix "23", \
		prefix "24", prefix "25", prefix "26", prefix "27", prefix "28", prefix "29", prefix "30"

/* The lowest bits of the fields that hold registers. */
enum {
	RD = 0,
	RN = 5,
	RA = 10,
	RM = 16
};

enum use {
	READ = 1,
	WRITTEN = 2,
	OR_SP = 4, /* 31 is the stack pointer */
};

struct builder {
	uint32_t word;
	uint64_t address;
	struct operands *operands;
};

/* Reads a field that an operand accounts for. */
static uint32_t take(const struct builder *builder, unsigned low, unsigned bits)
{
	builder->operands->other_bits &= ~(((1U << bits) - 1) << low);
	return field(builder->word, low, bits);
}

static struct operand *add_operand(const struct builder *builder, struct operand operand)
{
	struct operand *added = &builder->operands->items[builder->operands->count++];
	*added = operand;
	if (operand.kind == OPERAND_REGISTER && operand.is_written)
		builder->operands->overwrites |= register_bit(operand.reg.dwarf_number);
	return added;
}

static struct operand_register general_register(unsigned number, bool is_64_bit)
{
	static const char names[2][32][4] = { { THIRTY_ONE("w"), "wsp" }, { THIRTY_ONE("x"), "sp" } };
	return (struct operand_register){ names[is_64_bit][number], (int16_t)number, is_64_bit ? 8 : 4 };
}

static const struct operand_register no_register = { .dwarf_number = NO_DWARF_NUMBER };

static void add_immediate(const struct builder *builder, uint64_t value, bool is_64_bit)
{
	add_operand(builder, (struct operand){ OPERAND_IMMEDIATE, .is_read = true, .bytes = is_64_bit ? 8 : 4,
					       .immediate = is_64_bit ? value : (uint32_t)value });
}

static void add_general(const struct builder *builder, unsigned low, bool is_64_bit, unsigned use)
{
	unsigned number = take(builder, low, 5);
	struct operand_register reg = general_register(number, is_64_bit);
	if (number < SP || use & OR_SP)
		add_operand(builder, (struct operand){ OPERAND_REGISTER, use & READ, use & WRITTEN, reg.bytes,
						       ELEMENT_SIGNED, reg.bytes, 1, .reg = reg });
	else
		add_immediate(builder, 0, is_64_bit);
}

/* `bytes` is a power of two. With several elements, or as a `whole`, the register is named as a vector. */
static struct operand *add_vector(const struct builder *builder, unsigned low, unsigned bytes, unsigned element_bytes,
				  unsigned use)
{
	static const char names[6][32][4] = { { THIRTY_ONE("b"), "b31" }, { THIRTY_ONE("h"), "h31" },
					      { THIRTY_ONE("s"), "s31" }, { THIRTY_ONE("d"), "d31" },
					      { THIRTY_ONE("q"), "q31" }, { THIRTY_ONE("v"), "v31" } };
	unsigned number = take(builder, low, 5), row = element_bytes < bytes ? 5 : (unsigned)__builtin_ctz(bytes);
	struct operand_register reg = { names[row][number], (int16_t)(V0 + number), (uint16_t)bytes };
	return add_operand(builder,
			   (struct operand){ OPERAND_REGISTER, use & READ, use & WRITTEN, reg.bytes, ELEMENT_FLOAT,
					     (uint16_t)element_bytes, (uint16_t)(bytes / element_bytes), .reg = reg });
}

static void add_address(const struct builder *builder, struct operand_register base, int64_t displacement)
{
	struct operand_memory memory = { NULL, base, no_register, 1, displacement, !base.name };
	add_operand(builder, (struct operand){ OPERAND_ADDRESS, .memory = memory });
}

/* The manual's DecodeBitMasks(): a run of ones, rotated within an element, which is repeated. */
static uint64_t bit_mask_of(unsigned n, unsigned rotation, unsigned ones)
{
	unsigned size = 64;
	while (size > 2 && !((n << 6 | (~ones & 63)) & size))
		size /= 2;
	uint64_t element_mask = UINT64_MAX >> (64 - size), run = UINT64_MAX >> (63 - (ones & (size - 1)));
	rotation &= size - 1;
	uint64_t value = (run >> rotation | run << (size - rotation) % 64) & element_mask;
	for (; size < 64; size *= 2)
		value |= value << size;
	return value;
}

static const char *list_addition_of_number(const struct builder *builder, bool is_64_bit)
{
	uint32_t word = builder->word;
	bool subtracts = field(word, 30, 1), sets_flags = field(word, 29, 1);
	int64_t number = (int64_t)take(builder, 10, 12) << 12 * take(builder, 22, 1);
	bool is_comparison = sets_flags && field(word, RD, 5) == SP;
	if (!is_comparison)
		add_general(builder, RD, is_64_bit, WRITTEN | (sets_flags ? 0 : OR_SP));
	/* This is how an address is computed, and how the stack pointer is copied. */
	if (is_64_bit && !sets_flags) {
		add_address(builder, general_register(take(builder, RN, 5), true), subtracts ? -number : number);
	} else {
		add_general(builder, RN, is_64_bit, READ | OR_SP);
		add_immediate(builder, (uint64_t)number, is_64_bit);
	}
	if (is_comparison)
		return "cmp";
	return subtracts ? "sub" : "add";
}

static const char *list_logic_with_number(const struct builder *builder, bool is_64_bit)
{
	unsigned kind = field(builder->word, 29, 2);
	bool is_move = kind == 1 && field(builder->word, RN, 5) == SP;
	add_general(builder, RD, is_64_bit, WRITTEN | (kind == 3 ? 0 : OR_SP));
	if (!is_move)
		add_general(builder, RN, is_64_bit, READ);
	add_immediate(builder, bit_mask_of(take(builder, 22, 1), take(builder, 16, 6), take(builder, 10, 6)),
		      is_64_bit);
	return is_move ? "mov" : "logic";
}

static const char *list_wide_move(const struct builder *builder, bool is_64_bit)
{
	unsigned kind = field(builder->word, 29, 2);
	uint64_t value = (uint64_t)take(builder, 5, 16) << 16 * field(builder->word, 21, 2);
	add_general(builder, RD, is_64_bit, WRITTEN | (kind == 3 ? READ : 0));
	add_immediate(builder, kind == 0 ? ~value : value, is_64_bit);
	return kind == 3 ? "movk" : "mov";
}

static const char *list_with_number(const struct builder *builder)
{
	uint32_t word = builder->word;
	bool is_64_bit = word >> 31;
	uint64_t relative = 0;
	switch (field(word, 23, 3)) {
	case 0:
	case 1:
		aarch64_relative_address(word, builder->address, &relative);
		take(builder, 5, 19);
		take(builder, 29, 2);
		add_general(builder, RD, true, WRITTEN);
		add_address(builder, no_register, (int64_t)relative);
		return word >> 31 ? "adrp" : "adr";
	case 2:
		return list_addition_of_number(builder, is_64_bit);
	case 3:
		add_general(builder, RD, is_64_bit, WRITTEN | (field(word, 22, 1) ? 0 : OR_SP));
		return "addg";
	case 4:
		return list_logic_with_number(builder, is_64_bit);
	case 5:
		return list_wide_move(builder, is_64_bit);
	case 6:
		add_general(builder, RD, is_64_bit, WRITTEN | (field(word, 29, 2) == 1 ? READ : 0));
		/* sxtw and its kin name their source as a w. */
		add_general(builder, RN,
			    is_64_bit &&
				    !(field(word, 29, 2) == 0 && field(word, 15, 7) == 0 && field(word, 10, 3) == 7),
			    READ);
		return "bitfield";
	default:
		add_general(builder, RD, is_64_bit, WRITTEN);
		add_general(builder, RN, is_64_bit, READ);
		add_general(builder, RM, is_64_bit, READ);
		return "extr";
	}
}

static const char *list_addition(const struct builder *builder, bool is_64_bit)
{
	uint32_t word = builder->word;
	bool is_extended = field(word, 21, 1), sets_flags = field(word, 29, 1);
	bool is_comparison = sets_flags && field(word, RD, 5) == SP;
	if (!is_comparison)
		add_general(builder, RD, is_64_bit, WRITTEN | (is_extended ? OR_SP : 0));
	add_general(builder, RN, is_64_bit, READ | (is_extended ? OR_SP : 0));
	add_general(builder, RM, is_64_bit && (!is_extended || field(word, 13, 2) == 3), READ);
	if (is_comparison)
		return "cmp";
	return field(word, 30, 1) ? "sub" : "add";
}

static const char *list_with_registers(const struct builder *builder)
{
	uint32_t word = builder->word;
	bool is_64_bit = word >> 31;
	if (matches(word, 0x1f000000, 0x0b000000))
		return list_addition(builder, is_64_bit);
	if (matches(word, 0x1fe00000, 0x1a400000)) {
		add_general(builder, RN, is_64_bit, READ);
		if (!field(word, 11, 1))
			add_general(builder, RM, is_64_bit, READ);
		return "ccmp";
	}
	/* These only set the flags: rmif and setf. */
	if (matches(word, 0x1fe00000, 0x1a000000) && field(word, 10, 6) != 0)
		return "flags";
	/* irg can set the stack pointer. The instructions of PAC read their destination too. */
	bool is_irg = matches(word, 0xffe0fc00, 0x9ac01000), is_of_pac = matches(word, 0xffff0000, 0xdac10000);
	add_general(builder, RD, is_64_bit, WRITTEN | (is_irg ? OR_SP : 0) | (is_of_pac ? READ : 0));
	if (is_irg || is_of_pac)
		return "sign";
	if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) {
		add_general(builder, RM, is_64_bit, READ);
		return "mov";
	}
	bool is_multiplication = field(word, 24, 5) == 0x1b, is_crc = matches(word, 0x7fe0e000, 0x1ac04000);
	bool is_widening = is_multiplication && field(word, 21, 2) == 1;
	if (is_crc)
		builder->operands->items[0].reg = general_register(field(word, RD, 5), false);
	add_general(builder, RN, is_64_bit && !is_widening && !is_crc, READ);
	if (!matches(word, 0x5fe00000, 0x5ac00000))
		add_general(builder, RM, is_64_bit && !is_widening, READ);
	if (is_multiplication && field(word, 21, 2) != 2)
		add_general(builder, RA, is_64_bit, READ);
	if (matches(word, 0x1fe00000, 0x1a800000))
		return "csel";
	return field(word, 28, 1) ? "arithmetic" : "logic";
}

static const char *list_branch_or_system(const struct builder *builder)
{
	uint32_t word = builder->word;
	struct operands *operands = builder->operands;
	struct decoded decoded = { 0 };
	aarch64_decode_word(word, builder->address, &decoded);
	if (decoded.flow == FLOW_CALL)
		operands->overwrites |= register_bit(X30);
	if (matches(word, 0x7c000000, 0x14000000)) {
		take(builder, 0, 26);
		return decoded.flow == FLOW_CALL ? "bl" : "b";
	}
	if (matches(word, 0x7c000000, 0x34000000)) {
		take(builder, 5, field(word, 25, 1) ? 14 : 19);
		add_general(builder, RD, word >> 31, READ);
		return field(word, 25, 1) ? "tbz" : "cbz";
	}
	if (matches(word, 0xff000000, 0x54000000)) {
		take(builder, 5, 19);
		return "b.cond";
	}
	if (matches(word, 0xfe000000, 0xd6000000) && decoded.flow != FLOW_RETURN) {
		add_general(builder, RN, true, READ);
		return decoded.flow == FLOW_CALL ? "blr" : "br";
	}
	if (matches(word, 0xffe00000, 0xd5200000)) { /* mrs, sysl */
		add_general(builder, RD, true, WRITTEN);
		return "mrs";
	}
	if (matches(word, 0xffe00000, 0xd5600000)) /* mrrs */
		operands->overwrites |= UINT64_C(3) << field(word, RD, 5) & INT32_MAX;
	else if (matches(word, 0xff000000, 0xd4000000)) /* svc */
		operands->overwrites |= register_bit(0);
	else if (matches(word, 0xffffff1f, 0xd503211f)) /* pacia1716 and its kin */
		operands->overwrites |= register_bit(X17);
	else if (word == 0xd503251f) /* chkfeat */
		operands->overwrites |= register_bit(X16);
	return decoded.flow == FLOW_RETURN ? "ret" : "system";
}

static void add_memory(const struct builder *builder, const struct memory_access *access)
{
	struct operand_memory memory = { NULL, no_register, no_register, MAX(access->scale, 1) };
	memory.displacement = access->writeback == WRITEBACK_AFTER ? 0 : access->displacement;
	if (access->writeback != WRITEBACK_AFTER)
		builder->operands->other_bits &= ~access->displacement_mask;
	if (access->base == NO_REGISTER) {
		memory.displacement = (int64_t)(builder->address + (uint64_t)access->displacement);
		memory.is_pc_relative = true;
	} else {
		memory.base = general_register(take(builder, RN, 5), true);
	}
	if (access->index != NO_REGISTER && access->index != SP)
		memory.index = general_register(take(builder, RM, 5), access->is_index_64_bit);
	struct operand operand = { OPERAND_MEMORY, access->is_load, access->is_store, .memory = memory };
	if (!access->is_load && !access->is_store)
		operand.kind = OPERAND_ADDRESS;
	else if (access->is_plain || access->is_atomic)
		operand.bytes = (uint16_t)(access->bytes * MAX(access->data_count, 1));
	operand.element_type = access->is_vector ? ELEMENT_FLOAT : ELEMENT_SIGNED;
	if (!access->is_vector && !access->is_signed && access->bytes < 4)
		operand.element_type = ELEMENT_UNSIGNED;
	operand.element_bytes = access->is_vector ? MIN(access->bytes, 8) : access->bytes;
	operand.element_count = operand.element_bytes ? operand.bytes / operand.element_bytes : 0;
	add_operand(builder, operand);
}

static const char *list_access(const struct builder *builder, const struct memory_access *access)
{
	struct operands *operands = builder->operands;
	operands->overwrites = access->written_general;
	for (int i = 0; i < access->data_count && access->is_vector && access->is_load; i++)
		operands->overwrites |= register_bit(V0 + access->data[i]);
	if (!access->is_load || !access->is_plain)
		add_memory(builder, access);
	if (!access->is_plain)
		return "access";
	for (int i = 0; i < access->data_count; i++) {
		unsigned low = i == 0 ? RD : RA, use = access->is_load ? WRITTEN : READ;
		if (access->is_vector)
			add_vector(builder, low, access->bytes, access->bytes, use);
		else
			add_general(builder, low, access->is_64_bit, use);
	}
	if (access->is_load)
		add_memory(builder, access);
	if (access->data_count != 1)
		return access->data_count ? "pair" : "prfm";
	if (!access->is_vector && (access->is_signed || access->bytes < 4))
		return access->is_load ? "extend" : "narrow";
	return access->is_load ? "ldr" : "str";
}

static const char *list_conversion(const struct builder *builder, unsigned bytes)
{
	uint32_t word = builder->word;
	unsigned kind = field(word, 16, 3);
	bool is_move = field(word, 21, 1) && kind >= 6 && field(word, 19, 2) != 3;
	if (kind == 2 || kind == 3 || kind == 7) {
		add_vector(builder, RD, bytes, bytes, WRITTEN);
		add_general(builder, RN, word >> 31, READ);
	} else {
		add_general(builder, RD, word >> 31, WRITTEN);
		add_vector(builder, RN, bytes, bytes, READ);
	}
	return is_move ? "fmov" : "convert";
}

static const char *list_scalar_float(const struct builder *builder)
{
	static const uint8_t sizes[] = { 4, 8, 16, 2 };
	uint32_t word = builder->word;
	unsigned bytes = sizes[field(word, 22, 2)];
	bool has_addend = field(word, 24, 1);
	if (!has_addend && (!field(word, 21, 1) || field(word, 10, 6) == 0))
		return list_conversion(builder, bytes);
	bool is_comparison = !has_addend && (field(word, 10, 4) == 8 || field(word, 10, 2) == 1);
	bool has_one_source = !has_addend && field(word, 10, 5) == 16;
	unsigned result_bytes = has_one_source && field(word, 17, 4) == 1 ? sizes[field(word, 15, 2)] : bytes;
	if (!is_comparison)
		add_vector(builder, RD, result_bytes, result_bytes, WRITTEN);
	if (!has_addend && field(word, 10, 3) == 4)
		return "float"; /* fmov of a number */
	add_vector(builder, RN, bytes, bytes, READ);
	bool is_against_zero = is_comparison && field(word, 10, 2) == 0 && field(word, 3, 1);
	if (!has_one_source && !is_against_zero)
		add_vector(builder, RM, bytes, bytes, READ);
	if (has_addend)
		add_vector(builder, RA, bytes, bytes, READ);
	if (has_one_source && field(word, 15, 6) == 0)
		return "fmov";
	return !has_addend && field(word, 10, 2) == 3 ? "csel" : "float";
}

/* NEON's instructions with three registers of one shape, which are most of its arithmetic. */
static const char *list_three_vectors(const struct builder *builder)
{
	uint32_t word = builder->word;
	unsigned bytes = 8U << field(word, 30, 1), kind = field(word, 11, 5);
	bool is_float = kind >= 0x18, is_logic = kind == 3;
	unsigned element_bytes = is_float ? 4U << field(word, 22, 1) : 1U << (is_logic ? 0 : field(word, 22, 2));
	bool accumulates = kind == 0x0f || kind == 0x12 || kind == 0x19 || kind == 0x1d ||
			   (is_logic && field(word, 29, 1) && field(word, 22, 2) != 0);
	bool is_move =
		is_logic && !field(word, 29, 1) && field(word, 22, 2) == 2 && field(word, RN, 5) == field(word, RM, 5);
	add_vector(builder, RD, bytes, element_bytes, WRITTEN | (accumulates ? READ : 0));
	add_vector(builder, RN, bytes, element_bytes, READ);
	add_vector(builder, RM, bytes, element_bytes, READ);
	for (size_t i = 0; i < builder->operands->count && !is_float; i++)
		builder->operands->items[i].element_type = ELEMENT_SIGNED;
	if (is_move)
		return "fmov";
	return is_logic ? "logic" : "vector";
}

static const char *list_float_or_vector(const struct builder *builder)
{
	uint32_t word = builder->word;
	if (matches(word, 0x5e000000, 0x1e000000))
		return list_scalar_float(builder);
	if (matches(word, 0x9f200400, 0x0e200400))
		return list_three_vectors(builder);
	if (matches(word, 0xbfe0ec00, 0x0e002c00)) /* smov, umov */
		add_general(builder, RD, field(word, 30, 1), WRITTEN);
	else
		builder->operands->overwrites = register_bit(V0 + (int)field(word, RD, 5));
	return "vector";
}

/* Those of SVE's groups that have a member which writes a general register, such as cntb, addvl or lastb, are taken to.
 */
static const char *list_scalable(const struct builder *builder)
{
	uint32_t word = builder->word;
	int number = (int)field(word, RD, 5);
	bool may_set_sp = matches(word, 0xffa0f000, 0x04205000);
	bool may_set_general = matches(word, 0xff20f000, 0x04205000) || matches(word, 0xff20e000, 0x0420e000) ||
			       matches(word, 0xff20e000, 0x0520a000) || matches(word, 0xff20c000, 0x25208000) ||
			       matches(word, 0xffff8000, 0xc04c0000);
	builder->operands->overwrites = register_bit(V0 + number);
	if (may_set_sp || (may_set_general && number != SP))
		builder->operands->overwrites |= register_bit(number);
	return "scalable";
}

int aarch64_operands(struct cursor bytes, uint64_t address, struct operands *ret)
{
	struct builder builder = { .address = address, .operands = ret };
	struct decoded decoded;
	struct memory_access access;
	if (cursor_read(&bytes, &builder.word) < 0 || aarch64_decode_word(builder.word, address, &decoded) < 0)
		return -EBADMSG;
	*ret = (struct operands){ .length = WORD_BYTES, .other_bits = builder.word };
	if (memory_access_decode(builder.word, &access))
		ret->mnemonic = list_access(&builder, &access);
	else if (field(builder.word, 26, 3) == 4)
		ret->mnemonic = list_with_number(&builder);
	else if (field(builder.word, 26, 3) == 5)
		ret->mnemonic = list_branch_or_system(&builder);
	else if (field(builder.word, 25, 3) == 5)
		ret->mnemonic = list_with_registers(&builder);
	else if (field(builder.word, 25, 3) == 7)
		ret->mnemonic = list_float_or_vector(&builder);
	else
		ret->mnemonic = decoded.flow == FLOW_TRAP ? "udf" : list_scalable(&builder);
	ret->is_move = aarch64_operation_of(ret) == OPERATION_COPY || streq(ret->mnemonic, "fmov") ||
		       streq(ret->mnemonic, "extend") || streq(ret->mnemonic, "narrow") || streq(ret->mnemonic, "pair");
	return 0;
}

enum operation aarch64_operation_of(const struct operands *operands)
{
	const char *mnemonic = operands->mnemonic;
	if (streq(mnemonic, "mov") || streq(mnemonic, "ldr") || streq(mnemonic, "str"))
		return OPERATION_COPY;
	if (streq(mnemonic, "adrp"))
		return OPERATION_PAGE;
	return streq(mnemonic, "cmp") ? OPERATION_COMPARE : OPERATION_OTHER;
}

enum treatment aarch64_treatment_of(const struct operands *operands)
{
	if (streq(operands->mnemonic, "logic") || streq(operands->mnemonic, "movk"))
		return TREATED_AS_BITS;
	if (streq(operands->mnemonic, "extend"))
		return TREATED_AS_TYPED;
	return operands->is_move || streq(operands->mnemonic, "csel") ? TREATED_AS_CARGO : TREATED_AS_TYPED;
}

int aarch64_next_argument_register(int dwarf_number, bool is_go)
{
	return dwarf_number >= 0 && dwarf_number < (is_go ? 15 : 7) ? dwarf_number + 1 : NO_DWARF_NUMBER;
}
