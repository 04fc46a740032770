/* The renderers, one for each output. Each formats the model of analysis/analysis.h. None checks for write errors: the
 * caller finds them with ferror() when it closes the stream. */
#pragma once

#include "client/analysis/analysis.h"
#include "client/analysis/diff/diff.h"

/* Analyses a profile and prints the report in the view's format. */
void render(const struct profile *profile, const struct view *view, FILE *out);

void text_report_print(const struct analysis *analysis, FILE *out);
void json_report_print(const struct analysis *analysis, FILE *out);
void collapsed_report_print(const struct analysis *analysis, FILE *out);
void html_report_print(const struct analysis *analysis, FILE *out);
void pprof_report_print(const struct analysis *analysis, FILE *out);
void trace_report_print(const struct analysis *analysis, FILE *out);

/* Prints a diff as text, JSON, Markdown or a page, by the format in its first side's view. */
void diff_report_print(const struct diff *diff, FILE *out);

/* Prints a snapshot, as text or JSON. Of `options` it uses the format, the width and has_full_names. */
void threads_report_print(const struct profile *profile, const struct view *options, FILE *out);
