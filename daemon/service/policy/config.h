/* hotasmd.conf. */
#pragma once

#include "common/cursor.h"
#include "daemon/service/policy/limits.h"

struct config;

/* Reads a file, or gives the defaults if path is NULL. A mistake is described with its file and line. */
int config_load(const char *path, struct config **ret, struct failure *failure);
int config_parse(const char *path, struct cursor text, struct config **ret, struct failure *failure);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

/* Describes the first value that could be read in two ways, with its file and line, or returns NULL. Such a value has
 * the reading that older releases gave it, on the strength of which no trial may be removed. */
const char *config_ambiguity(const struct config *config);

const struct machine_limits *config_machine(const struct config *config);
const struct user_limits *config_user(const struct config *config, uid_t account);
