/* Finds the same function on both sides of a diff.
 *
 * Most pair by name. Lambdas that were renumbered and script functions that moved pair within their family, by their
 * bodies, places and order. A profile has only the functions that were sampled, so no one of those is proof. A function
 * with no clear partner stays alone: two rows are better than one that mixes two functions. */
#pragma once

#include "client/analysis/diff/function_table.h"

/* Sets each function's partner, and joins all the functions that are to have one key. */
void function_pairs_find(struct function_table *table);
