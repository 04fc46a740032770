/* The sections that --show adds to a text report, and their lists in the JSON. Each has a file of its own. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

void text_source_print(const struct page *page);
void text_loops_print(const struct page *page);
void text_tree_print(const struct page *page);
void text_processes_print(const struct page *page);

json_t *json_own_lines(const struct analysis *analysis);
json_t *json_loops(const struct analysis *analysis);
json_t *json_processes(const struct analysis *analysis);
