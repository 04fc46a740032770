/* Writes times, counts and ratios with about three digits, which is as many as a measurement of speed deserves. The
 * caller frees each result. */
#pragma once

#include "common/base.h"

/* "1.25 ms" for nanoseconds, or "1.25 M" for a count. */
char *units_amount(double value, bool is_time);

/* An amount with its sign: "+1.25 ms". */
char *units_difference(double value, bool is_time);

/* "1.52", or "1.004" where two decimals would hide on which side of 1 it lies. */
char *units_ratio(double ratio);

/* "1.40 to 1.60". */
char *units_interval(double low, double high);
