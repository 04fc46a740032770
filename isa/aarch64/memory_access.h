/* Decodes A64's loads and stores, other than those of SVE and SME. */
#pragma once

#include "common/base.h"

#define NO_REGISTER (-1)

enum writeback {
	WRITEBACK_NONE,
	WRITEBACK_BEFORE, /* the base becomes the address */
	WRITEBACK_AFTER,  /* the address is the base, to which the displacement or the index is then added */
};

/* Registers are given as the instruction numbers them. */
struct memory_access {
	bool is_load, is_store;    /* a prefetch is neither */
	bool is_atomic;            /* it updates memory atomically, or ends an exclusive pair that does */
	bool is_vector;            /* `data` are vector registers */
	bool is_signed, is_64_bit; /* a general register's value is extended with its sign; the register is an x */
	bool is_plain;             /* it only moves its data, and all its operands are in the fields below */
	uint16_t bytes;            /* for each register */
	uint8_t data_count;
	int8_t data[4];
	int8_t base;  /* NO_REGISTER for a literal, which is relative to the pc */
	int8_t index; /* or NO_REGISTER */
	bool is_index_64_bit;
	uint8_t scale;
	int64_t displacement;
	enum writeback writeback;
	uint32_t displacement_mask; /* the bits of the instruction that hold it */
	uint32_t written_general;   /* a bit for each general register that it writes, with 31 for sp */
};

/* Returns false for any other instruction. */
bool memory_access_decode(uint32_t word, struct memory_access *ret);
