/* Finds the known words nearest to a mistyped one. */
#pragma once

#include "common/base.h"

struct suggestion {
	const char *typed;
	char best[3][128];
	size_t count, distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *word);

/* "Did you mean ...? ", or "" if nothing was near. The caller frees it. */
char *suggestion_text(const struct suggestion *suggestion);
