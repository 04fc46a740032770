/* The counters of --count and their ratios, in the text report and in the JSON. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

/* Prints nothing for a profile without counters. */
void text_counters_print(const struct page *page);

/* Adds the lists "counters" and "ratios". */
void json_add_counters(json_t *report, const struct summary *summary);
