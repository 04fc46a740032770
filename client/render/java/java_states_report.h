/* Java's thread states in the reports of a wall trial: the tables of the text, and the lists of the JSON. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

/* Prints nothing unless some selected sample has a Java state. */
void text_java_states_print(const struct page *page);

/* Such as ", 80.0% BLOCKED, 20.0% RUNNABLE" for a row of the table of threads, or "". The caller frees it. */
char *text_java_states_of_thread(const struct summary *summary, const struct totals_row *thread);

/* Sets "java_states", "thread_java_states" and "java_waits" in the report. */
void json_add_java_states(json_t *report, const struct summary *summary);
