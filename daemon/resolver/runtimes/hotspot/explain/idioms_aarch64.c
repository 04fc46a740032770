/* idioms.h for aarch64. Follows macroAssembler_aarch64.cpp and aarch64.ad, in src/hotspot/cpu/aarch64/ of the JDK.
 * A safepoint poll reads a page that the JVM makes unreadable to stop the thread.
 *
 *   in a loop:            ldr wzr, [REGISTER]
 *   at a return, JDK 17+: ldr x8, [x28, #OFFSET]; cmp sp, x8; b.hi slow_path */

#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"

const int idioms_thread_register = 28, idioms_first_argument = 1;
const unsigned idioms_post_call_nop_bytes = 12;

/* 0, which no idiom has, past the end. */
static uint32_t word_at(struct cursor bytes, size_t index)
{
	uint32_t word;
	return cursor_peek(bytes, index * sizeof(word), &word) < 0 ? 0 : word;
}

struct relocation_format idioms_relocation_format(unsigned major_version)
{
	if (major_version <= 11)
		return (struct relocation_format){ 0, 1 };
	return (struct relocation_format){ major_version >= 21 ? 2 : 1, 4 };
}

enum branch_condition idioms_condition(const struct operands *branch)
{
	/* eq, ne, hs, lo; hi, ls. */
	static const enum branch_condition conditions[16] = { CONDITION_ZERO,  CONDITION_NOT_ZERO,    CONDITION_ABOVE,
							      CONDITION_BELOW, [8] = CONDITION_ABOVE, CONDITION_BELOW };
	if (streq(branch->mnemonic, "cbz"))
		return branch->other_bits >> 24 & 1 ? CONDITION_NOT_ZERO : CONDITION_ZERO;
	return streq(branch->mnemonic, "b.cond") ? conditions[branch->other_bits % 16] : CONDITION_OTHER;
}

/* A pointer is a mov of its lowest 16 bits and two movk. A compressed one is a mov of its upper half and one movk. */
void idioms_join_constant(struct cursor bytes, struct operands *operands)
{
	uint32_t mov = word_at(bytes, 0), movk = 0x72800000 | mov % 32;
	if ((mov & 0x7f800000) != 0x52800000 || operands->count != 2)
		return;
	for (size_t i = 1; i < 4 && (word_at(bytes, i) & 0x7f80001f) == movk; i++) {
		unsigned shift = 16 * (word_at(bytes, i) >> 21 & 3);
		operands->items[1].immediate &= ~(UINT64_C(0xffff) << shift);
		operands->items[1].immediate |= (uint64_t)(word_at(bytes, i) >> 5 & 0xffff) << shift;
		if (i == 1 && shift == 0)
			operands->items[0].bytes = sizeof(uint32_t);
	}
}

/* "ldr x8, .+8; br x8", and the address. */
uint64_t idioms_trampoline_target(struct cursor bytes)
{
	bool is_trampoline = word_at(bytes, 0) == 0x58000048 && word_at(bytes, 1) == 0xd61f0100;
	return is_trampoline ? (uint64_t)word_at(bytes, 3) << 32 | word_at(bytes, 2) : 0;
}

bool idioms_only_probes(const struct operands *operands)
{
	return streq(operands->mnemonic, "ldr") && operands->items[0].kind == OPERAND_IMMEDIATE;
}

const char *idioms_poll_at(const struct vm *vm, struct blob *blob, uint64_t offset, struct cursor bytes,
			   struct cursor previous, const struct decoded *instruction)
{
	uint32_t word = word_at(bytes, 0);
	if (word == 0xeb2863ff && (word_at(previous, 0) & 0xffc003ff) == 0xf9400388)
		return "safepoint poll at return";
	/* C1's null checks are the same with xzr. */
	return (word & 0xfffffc1f) == 0xb940001f && blob->compiler != COMPILER_JVMCI ? SAFEPOINT_POLL : NULL;
}
