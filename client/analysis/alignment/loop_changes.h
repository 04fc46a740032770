/* What differs between the chosen loops of two versions of a method, as facts about their instructions. Without a pair
 * of loops, the calls and the inlining of the whole methods are compared. */
#pragma once

#include "client/analysis/alignment/code_version.h"

enum loop_change_kind {
	LOOP_CHANGE_TIER,
	LOOP_CHANGE_LOOP, /* only one version has a loop */
	LOOP_CHANGE_VECTOR_WIDTH,
	LOOP_CHANGE_UNROLLING,
	LOOP_CHANGE_INLINING,
	LOOP_CHANGE_CALLS,
	LOOP_CHANGE_STACK_TRAFFIC,
	LOOP_CHANGE_DIVISIONS,
	LOOP_CHANGE_LOCKED,
	LOOP_CHANGE_INSTRUCTIONS,
};

struct loop_change {
	enum loop_change_kind kind;
	char *message; /* a sentence, which can hold a target's names */
	bool has_figures;
	uint32_t figures[2];
};

typedef VEC(struct loop_change) loop_change_vec;

void loop_changes_find(const struct code_version versions[2], loop_change_vec *ret);
void loop_changes_clear(loop_change_vec *changes);
