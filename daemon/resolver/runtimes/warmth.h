/* Decides when a native or JIT function is worth decoding, which costs more than all else that its first sample takes.
 * A small program gets that for all its code at once. In a wide one most functions never get a second sample, so past
 * an allowance they must prove warm. */
#pragma once

#include "daemon/resolver/process/context.h"

/* What decoding adds to a code. */
enum decoding {
	DECODING_TARGETS = 1 << 0,  /* see branch_targets.h */
	DECODING_OPERANDS = 1 << 1, /* see operand_notes.h */
	DECODING_ALL = DECODING_TARGETS | DECODING_OPERANDS,
};

/* Counts a sample of a code that has its bytes. Returns the decodings that are now due, each only once. */
unsigned warmth_count_sample(struct resolver_context *context, struct code *code);

/* Whether so much code has been sampled that the profile keeps only windows of the cold. */
bool warmth_is_wide(const struct resolver_context *context);
