/* Works out which general registers hold a known address or number at each instruction of one function, by propagating
 * constants along its branches. A register is known only if every way to the instruction agrees on it. A pointer or a
 * counter that a loop advances stays known, with the value that it has on the first pass. */
#pragma once

#include "daemon/resolver/profile/catalog.h"
#include "elf/symbols.h"

#define TRACKED_REGISTERS REGISTER_PC /* as many as the host has general ones */
#define NO_STEP UINT32_MAX

struct register_value {
	uint64_t value;
	uint64_t anchor; /* the address from which it was derived; 0 for a plain number */
	bool is_known;
	bool varies;      /* `value` is only the first of several */
	bool is_page;     /* the rest of its address is yet to be added, which will make the anchor */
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
	uint32_t address_registers; /* a bit for each that it takes an address from */
	uint64_t reads, overwrites; /* by register_bit() */
	/* Unless `destination` is NO_DWARF_NUMBER, it becomes `source` plus `constant.value`, or without a source,
	 * `constant`. */
	int16_t destination, source;
	bool is_32_bit;
	bool completes_page; /* unlike a copy, it makes an address of a page, even by adding 0 */
	bool loads_slot;     /* in place of that sum, it takes what the slot of the GOT there holds, if there is one */
	struct register_value constant;
};

typedef VEC(struct step) step_vec;

/* What a register holds once it has been loaded from an address. That is known only of a slot of the GOT. */
struct register_value register_value_in_slot(const struct symbols *symbols, uint64_t address);

/* The index of the step at an offset, or NO_STEP. */
uint32_t steps_find(const step_vec *steps, uint64_t offset);

typedef void step_visitor(void *context, size_t index, const struct register_values *before);

/* Calls `visit` for each step in order. Unless `should_track`, no register is known. `symbols` may be NULL. */
void register_values_visit(const step_vec *steps, const struct symbols *symbols, bool should_track, step_visitor *visit,
			   void *context);
