/* What the text report and the JSON say of a trial's time: its phases and pauses, and which part of it they show. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

/* Lines of the heading. There are none for a whole trial that was never paused. */
void text_time_print(const struct page *page);

/* Prints nothing for a trial without phases. */
void text_phases_print(const struct page *page);

/* The list "phases". */
json_t *json_phases(const struct summary *summary);

/* Like json_trial(), for the time that a view selects. */
json_t *json_selected_trial(const struct summary *summary);
