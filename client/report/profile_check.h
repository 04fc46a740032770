#pragma once

#include "client/report/profile.h"

/* Checks every length, index and order that a report relies on. Returns what is wrong, or NULL. */
const char *profile_check(const struct profile *profile);
