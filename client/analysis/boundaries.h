/* Finds where the instructions of a piece of code begin. What cannot be shown to be code is left as data. */
#pragma once

#include "client/analysis/summary.h"

/* For each offset, the length of the instruction that begins there, or 0. The caller frees it. `spots` are the code's
 * sampled addresses, each of which is the start of an instruction for certain. */
uint8_t *boundaries_find(const Hotasm__Code *code, const struct spot *spots, size_t spot_count);
