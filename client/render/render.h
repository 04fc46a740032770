/* The formats of a report. Errors in writing are left on the stream. */
#pragma once

#include "client/analysis/summary.h"

void render(const struct profile *profile, const struct view *view, FILE *out);

void text_report_print(const struct summary *summary, FILE *out);
void json_report_print(const struct summary *summary, FILE *out);
void collapsed_report_print(const struct summary *summary, FILE *out);
void html_report_print(const struct summary *summary, FILE *out);
void pprof_report_print(const struct summary *summary, FILE *out);

/* Prints a snapshot, as text or JSON. */
void threads_report_print(const struct profile *profile, enum report_format format, FILE *out);
