/* Joins the connections to the trials: decodes each request of proto/control.proto, checks access by one table, and
 * calls the function that answers it. */
#pragma once

#include "daemon/service/connection.h"
#include "daemon/service/trials/registry.h"

/* Returns the handlers with which a connection pool serves requests about the registry's trials. */
struct connection_handlers requests_handlers(struct registry *registry);
