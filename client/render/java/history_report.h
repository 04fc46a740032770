/* What became of a Java method's compilations, in the text report and the JSON: recompilations during the trial, and
 * discarded compilations and uncommon traps since the JVM started. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

/* What a report has printed so far. All zeroes is nothing. */
struct told_histories {
	struct map recompiles, lifetimes;
};

void told_histories_clear(struct told_histories *told);

/* Leaves out counts that are 0 or unknown, and those that were told under another compilation of the method. */
void text_history_print(const struct page *page, const struct profile_code *code, struct told_histories *told);

/* Adds "history" to a region's object, unless all the counts are 0 or unknown. */
void json_add_history(json_t *region, const struct profile *profile, const struct profile_code *code);
