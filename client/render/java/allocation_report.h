/* A JVM's allocation, by class and by thread, in the text report and the JSON. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

void text_allocations_print(const struct page *page);

/* Adds "allocations" and "searched_for_allocations" to a report. */
void json_add_allocations(json_t *report, const struct analysis *analysis);

/* Adds "allocated" to a thread's object, if its bytes are known, and returns the object. */
json_t *json_with_allocated(json_t *object, const struct profile_thread *thread);
