#pragma once

#include "daemon/service/connection.h"

/* Decides whether there is room for one more trial. */
int admission_check(const struct connection *connection, const Hotasm__Start *request, struct trial_order *order,
		    struct failure *failure);
