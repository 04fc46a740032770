/* Reduces a function's instructions to the steps that register_values.h follows. */
#pragma once

#include "daemon/resolver/runtimes/program_data.h"
#include "daemon/resolver/runtimes/register_values.h"

/* How far a value is followed to its use. Constants are loaded just before the loop that uses them. */
#define MAX_FOLLOWED_STEPS 256

/* Fills `steps`. Returns whether following the registers is both sound and of use. */
bool code_steps_make(const struct code *code, const struct program_data *data, step_vec *steps);

/* Returns 0 or -EBADMSG. */
int code_steps_operands(const struct code *code, const struct program_data *data, uint32_t offset,
			struct operands *ret);

static inline bool is_tracked(const struct operand_register *reg)
{
	return reg->dwarf_number >= 0 && reg->dwarf_number < TRACKED_REGISTERS && reg->bytes >= 4 && reg->bytes <= 8;
}

static inline bool is_absolute_address(const struct program_data *data, uint64_t number)
{
	return number >= data->absolute.start && number < data->absolute.end;
}
