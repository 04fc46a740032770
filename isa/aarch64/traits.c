#include "isa/traits.h"

#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/memory_access.h"

#define NEON_BITS 128 /* and the least that SVE's vectors have */

/* What the instructions so far have left in the general registers. */
struct run {
	struct instruction_traits traits;
	uint64_t constants; /* a bit for each that holds the address of a constant, or its page */
	bool has_epilogue;
};

static void add_vectors(struct instruction_traits *traits, unsigned bits, bool computes)
{
	traits->vector_bits = MAX(traits->vector_bits, bits);
	traits->computes_in_vectors |= computes;
}

static void add_access(struct instruction_traits *traits, bool is_load, bool is_store, int base)
{
	traits->loads += is_load;
	traits->stores += is_store;
	traits->stack_pointer_accesses += base == SP;
	traits->frame_pointer_accesses += base == X29;
}

static void add_memory_use(struct run *run, const struct memory_access *access)
{
	if (!access->is_load && !access->is_store)
		return;
	add_access(&run->traits, access->is_load, access->is_store, access->base);
	run->traits.locked += access->is_atomic;
	/* A spill or a constant is no part of an array. A d register alone is as likely to be a double. */
	bool is_slot = access->base == SP || (access->base == X29 && !run->traits.reuses_frame_pointer);
	bool is_constant = access->base == NO_REGISTER || run->constants & register_bit(access->base);
	bool can_be_array = access->index != NO_REGISTER || (!is_slot && !is_constant);
	if (access->is_vector && can_be_array && (access->bytes == 16 || (!access->is_plain && access->bytes == 8)))
		add_vectors(&run->traits, 8U * access->bytes, false);
}

/* Scalar code uses some of NEON too: to set, copy and select whole registers, and to count bits. */
static void add_neon_use(struct instruction_traits *traits, uint32_t word)
{
	unsigned bits = field(word, 30, 1) ? NEON_BITS : NEON_BITS / 2;
	bool is_constant = matches(word, 0x9ff80400, 0x0f000400), is_logic = matches(word, 0x9f20fc00, 0x0e201c00);
	bool is_copy = matches(word, 0xbfe0fc00, 0x0ea01c00) && field(word, 5, 5) == field(word, 16, 5);
	bool is_shuffle = matches(word, 0x9f200000, 0x0e000000) && (!field(word, 15, 1) || !field(word, 10, 1));
	bool counts_bits = matches(word, 0xfffffc00, 0x0e205800) || matches(word, 0xdf3e0c00, 0x0e300800);
	bool makes_sign_mask = matches(word, 0xffbffc00, 0x6ea0f800); /* fneg, of zeroes or of ones */
	if (is_constant || is_copy)
		return;
	add_vectors(traits, is_logic || is_shuffle || counts_bits || makes_sign_mask ? 0 : bits, true);
	traits->divisions += matches(word, 0xbfa0fc00, 0x2e20fc00);
}

static void add_sve_use(struct instruction_traits *traits, uint32_t word)
{
	/* Counting elements and making predicates is how a loop steps, and no work on data. */
	bool is_control = matches(word, 0xff20f000, 0x04205000) || matches(word, 0xff20e000, 0x0420e000) ||
			  matches(word, 0xff200000, 0x25200000) || matches(word, 0xff20c000, 0x2500c000);
	bool is_access = word >> 31, is_store = word >> 29 == 7;
	if (is_control)
		return;
	if (is_access)
		add_access(traits, !is_store, is_store, (int)field(word, 5, 5));
	if (is_access && field(word, 5, 5) == SP)
		return;
	add_vectors(traits, NEON_BITS, !is_access);
	traits->has_scalable_vectors = true;
	traits->divisions += matches(word, 0xff3ce000, 0x04140000) || matches(word, 0xff3ee000, 0x650c8000);
}

static void add_frame_use(struct run *run, uint32_t word, const struct operands *operands, bool is_from_stack)
{
	const struct operand *from = &operands->items[1];
	bool is_sum = operands->count == 2 && from->kind == OPERAND_ADDRESS;
	if (operands->overwrites & register_bit(X29)) {
		bool points_at_stack = is_sum && from->memory.base.dwarf_number == SP;
		run->traits.sets_frame_pointer |= points_at_stack;
		run->traits.reuses_frame_pointer |= !points_at_stack && !is_from_stack;
	}
	if (matches(word, 0xfeff0000, 0xd61f0000)) {
		/* Linkers and JIT compilers leave a function through these two, and compilers' switches avoid them. */
		int through = (int)field(word, 5, 5);
		run->traits.ends_in_far_jump =
			run->has_epilogue || through == X16 || through == X17 || run->constants & register_bit(through);
	}
	run->has_epilogue |= is_from_stack && operands->overwrites & register_bit(X30);

	bool is_from_constant = is_sum && (from->memory.is_pc_relative ||
					   run->constants & register_bit(from->memory.base.dwarf_number));
	bool is_number =
		operands->count == 2 && from->kind == OPERAND_IMMEDIATE && starts_with(operands->mnemonic, "mov");
	bool is_literal = operands->count == 2 && from->kind == OPERAND_MEMORY && from->memory.is_pc_relative;
	run->constants &= ~operands->overwrites;
	if (is_from_constant || is_number || is_literal)
		run->constants |= operands->overwrites;
}

int aarch64_traits(struct cursor bytes, struct instruction_traits *ret)
{
	struct run run = { 0 };
	while (bytes.left > 0) {
		struct operands operands;
		struct memory_access access;
		uint32_t word;
		if (aarch64_operands(bytes, 0, &operands) < 0 || cursor_read(&bytes, &word) < 0)
			return -EBADMSG;
		bool is_access = memory_access_decode(word, &access);
		if (is_access)
			add_memory_use(&run, &access);
		else if (matches(word, 0x9e000000, 0x0e000000))
			add_neon_use(&run.traits, word);
		else if (field(word, 25, 4) == 2)
			add_sve_use(&run.traits, word);
		/* sdiv and udiv; fdiv. */
		run.traits.divisions += matches(word, 0x7fe0f800, 0x1ac00800) || matches(word, 0xff20fc00, 0x1e201800);
		add_frame_use(&run, word, &operands, is_access && access.base == SP);
	}
	*ret = run.traits;
	return 0;
}
