/* Works out which general registers hold a known address or number at each instruction of one function, by propagating
 * constants along its branches. A register is known only if every way to the instruction agrees on it. A pointer or a
 * counter that a loop advances stays known, with the value that it has on the first pass. */
#pragma once

#include "daemon/resolver/profile/catalog.h"

#define TRACKED_REGISTERS 16
#define NO_STEP UINT32_MAX

struct register_value {
	uint64_t value;
	uint64_t anchor; /* the address from which it was derived; 0 for a plain number */
	bool is_known;
	bool varies;      /* `value` is only the first of several */
	bool is_imported; /* `anchor` is a slot of the GOT, and `value` an offset from what that points to */
};

struct register_values {
	struct register_value of[TRACKED_REGISTERS]; /* by DWARF number */
};

/* One instruction, reduced to what it does to registers and where control goes. */
struct step {
	uint32_t offset;
	uint32_t target; /* the offset of a direct jump's destination in the code, or NO_STEP */
	enum flow flow;
	bool is_indirect;           /* a jump that may land anywhere in the code */
	bool is_entry;              /* code elsewhere jumps here */
	bool has_operand_of_note;   /* a fixed address, or a number that may be an address or a float */
	uint16_t address_registers; /* a bit for each that it takes an address from */
	uint64_t reads, overwrites; /* a bit for each DWARF number */
	/* Unless `destination` is NO_DWARF_NUMBER, it becomes `source` plus `constant.value`, or without a source,
	 * `constant`. */
	int16_t destination, source;
	bool is_32_bit;
	struct register_value constant;
};

typedef VEC(struct step) step_vec;

/* The index of the step at an offset, or NO_STEP. */
uint32_t steps_find(const step_vec *steps, uint64_t offset);

typedef void step_visitor(void *context, size_t index, const struct register_values *before);

/* Calls `visit` for each step in order. Unless `should_track`, no register is known. */
void register_values_visit(const step_vec *steps, bool should_track, step_visitor *visit, void *context);
