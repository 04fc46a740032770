/* The basic blocks of a code: runs of instructions that are entered only at the first and left only at the last. A call
 * ends a block only if it does not return. */
#pragma once

#include "client/analysis/code/graph.h"
#include "client/analysis/summary.h"
#include "isa/traits.h"

struct basic_block {
	uint32_t start, last, end; /* offsets; `last` is that of its last instruction */
	uint32_t instructions, calls;
	enum flow flow;        /* of its last instruction; FLOW_TRAP for a call that does not return */
	uint32_t target;       /* the offset that it jumps to, or UINT32_MAX if it names none in this code */
	bool jumps_indirectly; /* to an address that it computes */
};

struct basic_blocks {
	const struct profile_code *code;
	uint8_t *lengths;             /* for each offset, as boundaries_find() gives them */
	VEC(struct basic_block) list; /* by address. Padding that never runs is in none */
};

/* The code must have bytes. `addresses` are its sampled addresses, as for boundaries_find(). */
void basic_blocks_find(const struct profile *profile, const struct profile_code *code,
		       const struct sampled_address *addresses, size_t address_count, struct basic_blocks *ret);
void basic_blocks_clear(struct basic_blocks *blocks);

/* The index of the block that holds an offset, or NO_NODE. */
uint32_t basic_blocks_at(const struct basic_blocks *blocks, uint32_t offset);

struct instruction_traits basic_blocks_traits(const struct basic_blocks *blocks, const struct basic_block *block);

static inline bool basic_block_falls_through(const struct basic_block *block)
{
	return block->flow != FLOW_JUMP && block->flow != FLOW_RETURN && block->flow != FLOW_TRAP;
}
