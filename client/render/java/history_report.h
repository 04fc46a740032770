/* What became of a Java method's compilations, in the text report and the JSON: recompilations during the trial, and
 * discarded compilations and uncommon traps since the JVM started. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

/* Prints nothing if all the counts are 0 or unknown. */
void text_history_print(const struct page *page, const struct profile_code *code);

/* Adds "history" to a region's object, unless all the counts are 0 or unknown. */
void json_add_history(json_t *region, const struct profile *profile, const struct profile_code *code);
