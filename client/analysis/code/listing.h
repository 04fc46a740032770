/* A listing: the disassembled instructions of a region and a few on each side, with their samples, inline frames and
 * annotations. Every format that shows instructions starts from it. */
#pragma once

#include "client/analysis/regions.h"

struct instruction {
	uint64_t address;
	uint64_t target;      /* of a direct jump, or 0 */
	uint64_t call_target; /* of a direct call, or 0 */
	struct cursor bytes;
	const struct totals *totals; /* NULL without samples */
	uint32_t frame;              /* the innermost inline frame, or 0 */
	char *text;
	const char *annotation; /* the runtime's, such as a safepoint poll, or NULL */
	/* What it refers to, by name or else by address, then its constants and variables, and what a call costs; or
	 * NULL. */
	char *operand;
	bool is_call, is_data;
	const char *name;  /* the symbol that `operand` starts with, or NULL; the profile's */
	bool is_side_exit; /* it is a jump, and `operand` says what it is for, which an arrow to its target would not */
};

struct listing {
	const struct profile_code *code;
	VEC(struct instruction) instructions;
	struct totals *totals; /* what those point to */
};

/* The instructions around the region (--context) stop before any that has samples, so that the samples in a listing add
 * up to its region's. */
void listing_make(const struct summary *summary, const struct region *region, struct listing *ret);
void listing_clear(struct listing *listing);

/* For a diff, which gives what calls cost in its own unit and over several runs, and for the page, which filters. */
void listing_make_without_call_costs(const struct summary *summary, const struct region *region, struct listing *ret);

struct call_cost {
	const struct totals *totals; /* NULL if no sample tells */
	bool is_callees_self;        /* without stacks: they are the callee's own samples, from all its callers */
};

/* What an instruction of a listing costs as a call, in a code that is the listing's own or has the same bytes. */
struct call_cost listing_call_cost(const struct listing *listing, const struct instruction *call,
				   const struct summary *summary, uint32_t code_index);

/* "total 31.20% from this call". The caller frees it. */
char *call_cost_text(bool is_callees_self, const char *amount);

/* The index of the instruction at an address, or -1. */
ssize_t listing_find(const struct listing *listing, uint64_t address);

/* An instruction's annotation and operand as one text. The caller frees it. */
char *instruction_comment(const struct instruction *instruction);
