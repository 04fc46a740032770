/* Finds time that moved between two rows of a diff only because the compiler changed its mind about inlining: a method
 * that ran on its own on one side runs inside its caller on the other. */
#pragma once

#include "client/analysis/diff/function_key.h"
#include "client/analysis/summary.h"

enum inlining_change {
	INLINING_SAME,
	INLINING_NOW_INLINED,       /* this method is now inlined into the other */
	INLINING_NO_LONGER_INLINED, /* this method was inlined into the other */
	INLINING_NOW_INLINES,       /* the other is now inlined into this method */
	INLINING_NO_LONGER_INLINES, /* the other was inlined into this method */
};

struct inlining_note {
	enum inlining_change change;
	const char *other;   /* from function_keys_name(); of several, the one with which most time moved */
	uint32_t more;       /* how many others there are */
	double share;        /* the inlined code's, of all samples of the side on which it is inlined */
	bool is_approximate; /* `share` rests on approximate lines */
	/* Approximate lines have no trace of a small inlined method. All that is known then is that the call and the
	 * method's own time are on one side only, as they would also be if the source had lost or gained the call. */
	bool is_inferred;
};

struct inlining_changes;

/* `keys` must be matched, and must outlive the result. */
struct inlining_changes *inlining_changes_new(const struct function_keys *keys);
void inlining_changes_free(struct inlining_changes *changes);
DEFINE_CLEANUP(struct inlining_changes *, inlining_changes_free)

/* Adds a run of side 0 (before) or 1 (after). */
void inlining_changes_add(struct inlining_changes *changes, const struct summary *summary, int side);

/* Call it once, after the last inlining_changes_add(). */
void inlining_changes_find(struct inlining_changes *changes);

/* The note for the row of a key; all zeroes if there is nothing to say. It may outlive `changes`. */
struct inlining_note inlining_changes_note(const struct inlining_changes *changes, uint32_t key);
