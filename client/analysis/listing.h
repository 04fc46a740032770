/* The instructions of a region, with their context. */
#pragma once

#include "client/analysis/summary.h"

struct instruction {
	uint64_t address, target; /* of a direct jump, or 0 */
	struct cursor bytes;
	const struct tally *tally; /* NULL without samples */
	uint32_t frame;
	char *text;
	char *mark;    /* what the runtime says of this place, or NULL */
	char *operand; /* what the address in it stands for, or NULL */
};

struct listing {
	const Hotasm__Code *code;
	VEC(struct instruction) instructions;
};

/* The context stops short of another region's samples, so that a listing holds exactly its region's. */
void listing_make(const struct summary *summary, const struct region *region, struct listing *ret);
void listing_clear(struct listing *listing);

/* The index of the instruction at an address, or -1. */
ssize_t listing_find(const struct listing *listing, uint64_t address);

/* An instruction's mark and operand as one text. The caller frees it. */
char *instruction_comment(const struct instruction *instruction);
