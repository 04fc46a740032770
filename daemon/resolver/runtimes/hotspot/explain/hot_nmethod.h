/* An nmethod that is being explained, and the steps that explain it. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "isa/operands.h"

struct hot_instruction {
	uint32_t offset;
	struct decoded decoded;
	/* Its struct operands, which is mostly unused items, and which several steps need for each instruction. */
	uint32_t first_operand; /* an index into the nmethod's `operands` */
	uint8_t operand_count;
	bool is_move;
	const char *mnemonic;
	uint64_t overwrites;
	uint32_t other_bits;
};

struct hot_nmethod {
	struct vm *vm;
	struct method_cache *methods;
	struct blob *blob;
	struct code *code;                        /* the steps add to its operand_notes, allocations and traps */
	VEC(struct hot_instruction) instructions; /* by offset */
	VEC(struct operand) operands;
};

/* Decodes the code's instructions, and frees them again. */
void hot_nmethod_decode(struct hot_nmethod *nmethod);
void hot_nmethod_clear(struct hot_nmethod *nmethod);

/* The index of the instruction at an offset, or -1. */
ssize_t hot_nmethod_find(const struct hot_nmethod *nmethod, uint64_t offset);

/* The operands of an instruction. One that has none that can be told gets a count of 0. */
struct operands hot_nmethod_operands(const struct hot_nmethod *nmethod, size_t index);

/* Adds to the comment of an instruction. */
void hot_nmethod_note(struct hot_nmethod *nmethod, size_t index, const char *format, ...) _printf_(3);

/* The nearest instruction before an index, in straight code, that sets a register; or -1. Of several that build
 * one constant there, it is the first. */
ssize_t hot_nmethod_find_load(const struct hot_nmethod *nmethod, size_t index, int dwarf_number);
