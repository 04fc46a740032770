/* Reads hotasmd.conf, an INI file with settings for everyone and [user NAME] sections that override them. inih
 * parses the syntax, settings.c lists the settings, and hotasmd.conf(5) describes the format. */
#pragma once

#include "common/cursor.h"
#include "daemon/service/policy/limits.h"

struct config;

/* Reads a file, or gives the defaults if path is NULL. A mistake is described with its file and line. */
int config_load(const char *path, struct config **ret, struct failure *failure);
int config_parse(const char *path, struct cursor text, struct config **ret, struct failure *failure);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

/* Describes the first value that could be read in two ways, such as "storage-age = 1m", with its file and line; or
 * returns NULL. Such a value is read as older releases read it, but since that may be wrong, no trial is evicted
 * while the config has one. */
const char *config_ambiguity(const struct config *config);

const struct machine_limits *config_machine(const struct config *config);
const struct user_limits *config_user(const struct config *config, uid_t account);
