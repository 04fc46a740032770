#pragma once

#include "daemon/service/connection.h"

/* Decides whether there is room for one more trial, and gives the order its share of the samples and the disk. */
int admission_check(const struct connection *connection, const Hotasm__Start *request, struct trial_spec *order,
		    struct failure *failure);
