/* What a reader must know before trusting a profile's numbers. A warning names a cause only if the profile shows it. */
#pragma once

#include "client/analysis/regions.h"
#include "client/analysis/warnings/warning_list.h"

/* With fewer samples than this, the shares are called rough. */
#define FEW_SAMPLES 1000

/* The outputs that leave some warnings out. The text and JSON reports show them all. */
enum output_kind {
	OUTPUT_EXPORT = 1 << 0, /* HTML, pprof and collapsed stacks */
	OUTPUT_DIFF = 1 << 1,
	OUTPUT_TOP = 1 << 2,
	OUTPUT_THREADS = 1 << 3,
};

/* Appends the warnings that the daemon stored in the profile, and those that the selected samples call for. */
void warnings_find(const struct summary *summary, const region_vec *regions, warning_vec *warnings);

/* False for a warning about something that this output does not show, or whose remedy it does not have. */
bool warning_applies(const struct report_warning *warning, enum output_kind output);
