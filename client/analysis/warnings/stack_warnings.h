/* The warnings about stacks that are truncated or missing. */
#pragma once

#include "client/analysis/summary.h"
#include "client/analysis/warnings/warning_list.h"

void stack_warnings_find(const struct summary *summary, warning_vec *warnings);
