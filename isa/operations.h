/* The few kinds of instruction whose effect on a value is followed. */
#pragma once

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
	OPERATION_PAGE,         /* gives the page of an address, to which a later instruction adds the rest */
};

/* What an instruction shows about the type of the value in one of its operands. */
enum treatment {
	TREATED_AS_TYPED, /* the operand's element type is that of the value */
	TREATED_AS_BITS,
	TREATED_AS_CARGO, /* the value only travels to the destination */
};
