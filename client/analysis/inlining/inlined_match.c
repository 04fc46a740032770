#include "client/analysis/inlining/inlined_match.h"

enum verdict {
	NOT_TRIED,
	MATCHES,
	DIFFERS
};

void inlined_match_clear(struct inlined_match *match)
{
	vec_free(&match->verdicts);
}

bool inlined_match_frame(struct inlined_match *match, uint32_t innermost)
{
	const struct profile *profile = match->summary->profile;
	struct profile_frame frame = profile_frame(profile, innermost);
	for (; frame.parent; frame = profile_frame(profile, frame.parent)) {
		uint8_t *verdict = vec_at(&match->verdicts, frame.method);
		if (*verdict == NOT_TRIED)
			*verdict = summary_matches_method(match->summary, frame.method) ? MATCHES : DIFFERS;
		if (*verdict == MATCHES)
			return true;
	}
	return false;
}

bool inlined_match_code(struct inlined_match *match, const struct profile_code *code)
{
	uint32_t tried = 0;
	for (uint32_t offset = 0; offset < MIN(code->size, code->bytes.left); offset++) {
		uint32_t frame = profile_code_frame(code, offset);
		if (frame != tried && inlined_match_frame(match, frame))
			return true;
		tried = frame;
	}
	return false;
}
