#include "daemon/resolver/runtimes/warmth.h"

#include "common/bounds.h"

/* So many samples make a code warm, however long the trial. */
#define WARM_SAMPLES 64
/* Past this much explained code, operands are explained with so many samples; in a wide program, with that share too.
 */
#define ALLOWED_BYTES (128 * KIB)
#define EXPLAINED_SAMPLES 8
#define EXPLAINED_SHARE 200

bool warmth_is_wide(const struct resolver_context *context)
{
	return context->sampled_bytes > SMALL_PROFILE_CODE_BYTES && !context->keeps_whole_code;
}

static bool has_share(const struct resolver_context *context, const struct code *code, unsigned one_in)
{
	return code->samples >= WARM_SAMPLES || (uint64_t)code->samples * one_in >= context->event_samples;
}

static bool deserves_operands(const struct resolver_context *context, const struct code *code)
{
	if (warmth_is_wide(context))
		return code->samples >= EXPLAINED_SAMPLES && has_share(context, code, EXPLAINED_SHARE);
	return code->samples >= EXPLAINED_SAMPLES || context->explained_bytes <= ALLOWED_BYTES;
}

unsigned warmth_count_sample(struct resolver_context *context, struct code *code)
{
	if (code->decodings == DECODING_ALL || context->catalog.omits_instructions)
		return 0;
	if (code->samples == 0)
		context->sampled_bytes += code->size;
	code->samples = (uint8_t)MIN(code->samples + 1, WARM_SAMPLES);

	unsigned due = 0;
	if (!warmth_is_wide(context) || has_share(context, code, WARM_CODE_SHARE))
		due |= DECODING_TARGETS;
	if (deserves_operands(context, code))
		due |= DECODING_OPERANDS;
	due &= ~(unsigned)code->decodings;
	if (due & DECODING_OPERANDS)
		context->explained_bytes += code->size;
	code->decodings |= (uint8_t)due;
	return due;
}
