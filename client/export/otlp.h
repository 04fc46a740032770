/* OTLP profiles over HTTP: the OpenTelemetry protocol. proto/otlp.proto has the fields that are used. */
#pragma once

#include "client/export/interval.h"

/* Makes a request of the rows from `first` on, as many as fit, and returns the index of the next. */
size_t otlp_encode(const struct interval *interval, size_t first, struct export_request *ret);
