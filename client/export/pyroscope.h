/* Pyroscope's ingest: a pprof profile in the body, and the service's name and labels in the query. */
#pragma once

#include "client/export/interval.h"

/* The part of export_settings_check() that only this protocol needs. */
int pyroscope_check(const struct export_settings *settings, struct failure *failure);

/* Makes a request of the rows from `first` on, as many as fit, and returns the index of the next. */
size_t pyroscope_encode(const struct interval *interval, size_t first, struct export_request *ret);
