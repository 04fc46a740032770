/* The step of summary_new() that goes from stacks to the places in code where they end. */
#pragma once

#include "client/analysis/summary.h"

/* Fills the summary's sites and addresses, and its totals by code, method and origin, from the totals of its stacks. */
void sites_add_up(struct summary *summary);
