/* Decides which hot loop of one version of a method is which of the other. */
#pragma once

#include "client/analysis/alignment/code_version.h"

/* Chooses the `loop` of each version: of the pairs that it can tell, the one whose cost changed most. It chooses none
 * if it can tell no pair, and only one if the other version has no loop at all. Returns whether both were chosen and
 * their instructions differ in shape. */
bool loop_pairing_choose(struct code_version versions[2]);
