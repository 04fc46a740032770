#pragma once

#include "client/report/summary.h"

/* Fills a summary's warnings: the daemon's, and what the selected samples call for. */
void warnings_find(struct summary *summary);
