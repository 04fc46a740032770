#pragma once

#include "daemon/service/connection.h"

/* Answers one request, now or when its trial has got far enough. */
void requests_handle(struct connection *connection, struct cursor message);
