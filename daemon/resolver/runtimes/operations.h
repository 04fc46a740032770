/* The few kinds of instruction whose effect on a value is followed, told by their mnemonics, and the order in which
 * registers carry arguments. */
#pragma once

#include "isa/operands.h"

enum operation {
	OPERATION_OTHER,
	OPERATION_COPY, /* of a whole general register, a number or a word of memory */
	OPERATION_PUSH,
	OPERATION_COMPARE,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_INCREMENT,
	OPERATION_DECREMENT,
	OPERATION_EXCLUSIVE_OR, /* of general registers */
};

enum operation operation_of(const struct operands *operands);

/* What an instruction shows about the type of the value in one of its operands. */
enum treatment {
	TREATED_AS_TYPED, /* the operand's element type is that of the value */
	TREATED_AS_BITS,
	TREATED_AS_CARGO, /* the value only travels to the destination */
};

enum treatment operation_treatment(const struct operands *operands);

/* In 64-bit code, the DWARF number of the register for the argument after the one in a register, or NO_DWARF_NUMBER. */
int next_argument_register(int dwarf_number, bool is_go);
