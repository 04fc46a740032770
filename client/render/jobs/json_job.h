/* A job as JSON, for the report's "processes" and for the slices of a trace. */
#pragma once

#include "client/analysis/jobs.h"
#include "client/render/json.h"

json_t *json_job(const struct profile *profile, const struct job *job);
