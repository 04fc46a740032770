/* The formats of a diff, each in a file of its own. The page has the view and the names of both sides. */
#pragma once

#include "client/analysis/diff/diff.h"
#include "client/render/text_page.h"

void diff_text_print(const struct page *page, const struct diff *diff);
void diff_markdown_print(const struct page *page, const struct diff *diff);
void diff_html_print(const struct page *page, const struct diff *diff);
void diff_json_print(const struct diff *diff, FILE *out);
