/* Finds the type of a constant from how the code uses it. The instruction that loads one says little, since compilers
 * load integers with the moves for floats and the other way round. So the value is followed through registers to the
 * first instruction that computes with it. */
#pragma once

#include "daemon/resolver/runtimes/code_steps.h"
#include "daemon/resolver/runtimes/constant_text.h"

/* Finds how `operand`, one of those of the step at `index`, is used. Returns false if it is only seen to be moved. */
bool constant_type_find(const struct code *code, const struct program_data *data, const step_vec *steps, size_t index,
			const struct operands *operands, const struct operand *operand, struct lanes *ret);
