/* Gives the instructions of two versions of a method their partners.
 *
 * Basic blocks that each version has exactly once are paired first, wherever they lie, as in a patience diff. Between
 * those that kept their order, the remaining instructions are paired by the Needleman-Wunsch algorithm, which prefers
 * the same instruction to a similar one. It searches only a band around the diagonal, which bounds the work. */
#pragma once

#include "client/analysis/alignment/code_version.h"

/* With `is_loop_apart`, the instructions of the versions' loops are paired only with each other. Returns false if a
 * stretch was wider than the band, so that a better pairing may exist. */
bool instruction_pairing_find(struct code_version versions[2], bool is_loop_apart);

/* Fills an empty *ret with the most paired instructions of the later version whose partners are in the same order. */
void instruction_pairing_in_order(const struct code_version versions[2], u32_vec *ret);
