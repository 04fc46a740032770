/* The operands of one instruction, in terms that hold for any ISA. `operands` in struct isa fills them in. */
#pragma once

#include "common/base.h"

#define MAX_OPERANDS 6
#define NO_DWARF_NUMBER (-1)

struct operand_register {
	const char *name; /* as the instruction has it, such as "eax" or "ymm1"; static. NULL if there is no register */
	/* The DWARF number of the whole register. A part that does not start at the register's lowest bit has none. */
	int16_t dwarf_number;
	uint16_t bytes;
};

/* The bit that stands for a DWARF number in a set of registers, or 0. Numbers from 64 to 95, which vector registers
 * have, share theirs with registers that code seldom uses beside those. */
static inline uint64_t register_bit(int dwarf_number)
{
	if (dwarf_number < 0 || dwarf_number >= 96)
		return 0;
	return UINT64_C(1) << (dwarf_number < 64 ? dwarf_number : dwarf_number - 32);
}

enum operand_kind {
	OPERAND_REGISTER,
	OPERAND_MEMORY,
	OPERAND_ADDRESS, /* written like memory, but only computed or prefetched */
	OPERAND_IMMEDIATE,
};

/* How the instruction treats an operand's bits. A move says little: compilers move integers as floats, and back. */
enum element_type {
	ELEMENT_OTHER,
	ELEMENT_SIGNED, /* also an integer whose sign does not matter to the instruction */
	ELEMENT_UNSIGNED,
	ELEMENT_FLOAT, /* IEEE 754's binary formats, or with 10 bytes the extended one */
};

/* The address is base + index * scale + displacement. */
struct operand_memory {
	const char *segment; /* one that has a base of its own, as thread-local storage does, or NULL */
	struct operand_register base, index;
	uint8_t scale;
	int64_t displacement; /* with neither a base nor a segment, an address */
	bool is_pc_relative;  /* the pc has been added to the displacement, and there is no base */
};

struct operand {
	enum operand_kind kind;
	bool is_read, is_written;
	uint16_t bytes; /* how many are read or written; 0 for OPERAND_ADDRESS */
	enum element_type element_type;
	uint16_t element_bytes, element_count;
	union {
		struct operand_register reg;
		struct operand_memory memory; /* of OPERAND_MEMORY and OPERAND_ADDRESS */
		uint64_t immediate;           /* extended to the size of the operation, and no further */
	};
};

/* Those that assembly source writes out, the destination first. The target of a direct branch is not among them, and a
 * no-op has none. A register that is combined with itself to give a constant is written, but not read. */
struct operands {
	struct operand items[MAX_OPERANDS];
	uint8_t count;
	const char *mnemonic; /* the manufacturer's, in lower case; static */
	uint8_t length;       /* of the instruction */
	bool is_move;         /* it only copies bits, and perhaps repeats or widens them */
	uint64_t overwrites;  /* the register_bit() of each register that it writes, named or not */
	uint32_t other_bits;  /* those of its encoding that tell it from others with the same mnemonic and items */
};
