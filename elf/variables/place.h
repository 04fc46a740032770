/* A place is a register or a piece of memory that holds a variable, or a part of one. This reads the places from a
 * location expression (DWARF 5, section 2.6.1). An expression that computes a value, or follows a pointer, has none. */
#pragma once

#include "common/cursor.h"

/* Larger variables are kept in memory, whole. */
#define MAX_PLACES 16

enum place_kind {
	PLACE_NONE,
	PLACE_REGISTER,
	PLACE_MEMORY, /* at a register's value plus `offset` */
	PLACE_FRAME,  /* at the canonical frame address plus `offset`; see elf/cfi.h */
};

struct place {
	enum place_kind kind;
	uint16_t dwarf_number; /* of the register */
	int32_t offset;
	uint32_t part_offset, part_bytes; /* which bytes of the variable it holds; both are 0 for all of them */
};

/* The address that a function's DW_AT_frame_base stands for, as a place in memory, or PLACE_NONE. */
struct place place_of_frame_base(struct cursor expression);

/* Returns how many places it wrote. */
size_t places_read(struct cursor expression, const struct place *frame_base, struct place ret[MAX_PLACES]);
