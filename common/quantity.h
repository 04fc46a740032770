/* Numbers as people type them, in any letter case and with blanks around the unit.
 * Each function returns 0, -EINVAL or -ERANGE. */
#pragma once

#include "common/base.h"

int quantity_parse_count(const char *text, uint64_t *ret);

/* "2", "1.5s", "500ms", "3m", "1h", "7 days", "2w", "1month", "1y". A bare number is seconds, and "m" minutes. */
int quantity_parse_ns(const char *text, uint64_t *ret);

/* "4096", "64K", "1.5GiB", "1T". Units are powers of 1024. */
int quantity_parse_bytes(const char *text, uint64_t *ret);

/* "5" or "5%", which both give 0.05. It may pass 100. */
int quantity_parse_percent(const char *text, double *ret);

/* "0.1" or "10%", from 0 to 1. */
int quantity_parse_share(const char *text, double *ret);
