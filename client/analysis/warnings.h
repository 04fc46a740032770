/* What a reader must know before trusting a profile's numbers. A warning names a cause only if the profile shows it. */
#pragma once

#include "client/analysis/summary.h"

/* The outputs other than the text and JSON reports, which show every warning. */
enum output_kind {
	OUTPUT_EXPORT = 1 << 0, /* the page, pprof and collapsed stacks */
	OUTPUT_DIFF = 1 << 1,
	OUTPUT_TOP = 1 << 2,
	OUTPUT_THREADS = 1 << 3,
};

/* Fills a summary's warnings: the daemon's, and what the selected samples call for. */
void warnings_find(struct summary *summary);

/* False for a warning about something that this output does not show, or whose remedy it does not have. */
bool warning_applies(const struct report_warning *warning, enum output_kind output);
