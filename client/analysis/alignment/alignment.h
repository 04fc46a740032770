/* Two versions of a method, aligned: a row for each instruction of either, which says whether the other version has it
 * too, and what it costs in each. In every pair, 0 is before and 1 is after. */
#pragma once

#include "client/analysis/alignment/loop_changes.h"

enum alignment_change {
	ALIGNED_SAME,
	ALIGNED_CHANGED,
	ALIGNED_ADDED,
	ALIGNED_REMOVED,
	ALIGNED_UNKNOWN, /* it has no equal in the other version, but one of the two is only a window of cold code */
};

struct aligned_row {
	enum alignment_change change;
	const struct version_instruction *sides[2]; /* NULL in the version that lacks it */
	bool is_renamed;                            /* it is the same but for the names of registers */
	bool is_moved;                              /* it has changed places with other code */
	bool is_padding;                            /* it counts as the same, even if only one version has it */
};

struct alignment {
	struct code_version versions[2];
	bool has_cost;
	VEC(struct aligned_row) rows;       /* in the order of the later version */
	size_t counts[ALIGNED_UNKNOWN + 1]; /* of the rows, without padding, by their change */
	bool is_cut; /* the search reached its limit, so instructions that match may be shown as removed and added */
	bool is_partial; /* a profile has only a part of the method's instructions */
	loop_change_vec loop_changes;
};

/* Whether a code can be aligned. Only a crafted profile has one that is too large. */
static inline bool alignment_accepts(const struct profile_code *code)
{
	return code->bytes.left > 0 && code->size > 0 && code->size <= MAX_WHOLE_CODE_BYTES;
}

/* Both codes must be accepted. The analyses must outlive the result. */
struct alignment *alignment_new(const struct version_source sources[2]);
void alignment_free(struct alignment *alignment);
DEFINE_CLEANUP(struct alignment *, alignment_free)

static inline bool alignment_has_window(const struct alignment *alignment)
{
	return alignment->versions[0].listing.code->whole || alignment->versions[1].listing.code->whole;
}

/* Whether the versions are known to differ in a row. */
static inline bool aligned_row_differs(const struct aligned_row *row)
{
	return row->change != ALIGNED_SAME && row->change != ALIGNED_UNKNOWN;
}

/* The later version's instruction, if the row has one. */
static inline const struct version_instruction *aligned_row_latest(const struct aligned_row *row)
{
	return row->sides[1] ?: row->sides[0];
}
