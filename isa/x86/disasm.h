/* Instructions of the machine. Nothing else knows the decoder. */
#pragma once

#include "common/cursor.h"

#define MAX_INSTRUCTION_BYTES 15

enum disasm_mode {
	DISASM_64_BIT,
	DISASM_32_BIT,
};

enum disasm_syntax {
	DISASM_ATT,
	DISASM_INTEL,
};

enum flow {
	FLOW_NEXT,    /* goes on to the next instruction */
	FLOW_PADDING, /* does nothing, as between blocks of code */
	FLOW_CALL,
	FLOW_BRANCH, /* may jump */
	FLOW_JUMP,   /* always jumps */
	FLOW_RETURN,
	FLOW_TRAP, /* does not go on */
};

struct decoded {
	uint8_t length;
	enum flow flow;
	uint64_t target;    /* of a direct call or jump, or 0 */
	uint64_t reference; /* an operand's address relative to the instruction pointer, or a 64-bit constant, or 0 */
};

/* Decodes the instruction at the start of bytes, which lies at address. Returns 0 or -EBADMSG. */
int disasm_decode(enum disasm_mode mode, struct cursor bytes, uint64_t address, struct decoded *ret);

/* Writes that instruction as text. Returns 0 or -EBADMSG. */
int disasm_format(enum disasm_mode mode, enum disasm_syntax syntax, struct cursor bytes, uint64_t address, char *text,
		  size_t size);
