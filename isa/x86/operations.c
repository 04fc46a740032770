/* Tells the operations of isa/operations.h by their mnemonics. */

#include "isa/x86/x86.h"

enum operation x86_operation_of(const struct operands *operands)
{
	static const struct {
		char mnemonic[8];
		enum operation operation;
	} table[] = {
		{ "mov", OPERATION_COPY },      { "push", OPERATION_PUSH },        { "cmp", OPERATION_COMPARE },
		{ "add", OPERATION_ADD },       { "sub", OPERATION_SUBTRACT },     { "inc", OPERATION_INCREMENT },
		{ "dec", OPERATION_DECREMENT }, { "xor", OPERATION_EXCLUSIVE_OR },
	};
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (operands->mnemonic[0] == table[i].mnemonic[0] && streq(operands->mnemonic, table[i].mnemonic))
			return table[i].operation;
	return OPERATION_OTHER;
}

static bool starts_with_any(const char *mnemonic, const char *const *stems)
{
	for (; *stems; stems++)
		if (starts_with(mnemonic, *stems))
			return true;
	return false;
}

enum treatment x86_treatment_of(const struct operands *operands)
{
	static const char *const widening[] = { "pmovsx", "pmovzx", "movsx", "movzx", NULL };
	static const char *const bitwise[] = { "and", "or",   "xor",   "test",     "pand",
					       "por", "pxor", "ptest", "pternlog", NULL };
	static const char *const rearranging[] = { "unpck", "punpck", "shufp", "pshufd", "insert",
						   "blend", "pblend", "cmov",  NULL };
	const char *mnemonic = operands->mnemonic + (operands->mnemonic[0] == 'v');
	if (starts_with_any(mnemonic, widening))
		return TREATED_AS_TYPED;
	if (starts_with_any(mnemonic, bitwise))
		return TREATED_AS_BITS;
	return operands->is_move || starts_with_any(mnemonic, rearranging) ? TREATED_AS_CARGO : TREATED_AS_TYPED;
}

int x86_next_argument_register(int dwarf_number, bool is_go)
{
	static const int system_v[] = { 5, 4, 1, 2, 8, 9, NO_DWARF_NUMBER }; /* rdi, rsi, rdx, rcx, r8, r9 */
	static const int go[] = {
		0, 3, 2, 5, 4, 8, 9, 10, 11, NO_DWARF_NUMBER
	}; /* rax, rbx, rcx, rdi, rsi, r8 to r11 */
	for (const int *number = is_go ? go : system_v; *number != NO_DWARF_NUMBER; number++)
		if (*number == dwarf_number)
			return number[1];
	return NO_DWARF_NUMBER;
}

void x86_format_slot(const char *base, int64_t displacement, char *text, size_t size)
{
	if (displacement == 0)
		snprintf(text, size, "(%s)", base);
	else
		snprintf(text, size, "%s0x%llx(%s)", displacement < 0 ? "-" : "", llabs(displacement), base);
}
