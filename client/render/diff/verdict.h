/* What a diff found, in words, for every format to lead with. None of it holds a target's text. */
#pragma once

#include "client/analysis/diff/diff.h"

struct verdict_text {
	const char *code;     /* a stable word for scripts, such as "slower" */
	const char *headline; /* "Slower" */
	enum verdict tone;    /* for a colour: VERDICT_UNKNOWN unless the noise is known */
	char *finding;        /* a sentence that follows the headline and a colon */
	char *advice;         /* sentences that follow the finding, or NULL. See also the cost's why_unknown */
	char *gate;           /* a sentence on how --fail-slower went, or NULL */
};

struct verdict_text verdict_text_make(const struct diff *diff);
void verdict_text_clear(struct verdict_text *text);

/* "for each run" or "for each operation". The cost must be known. */
const char *verdict_basis(const struct cost *cost);
