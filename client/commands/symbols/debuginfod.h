/* Fetches debug files from the servers in DEBUGINFOD_URLS, through libdebuginfod, which also caches them. That library
 * brings in libcurl and TLS, so it is loaded only at the first fetch. */
#pragma once

#include "common/base.h"

bool debuginfod_is_configured(void);

/* The fetches of one command, which share a time limit. */
struct debuginfod *debuginfod_new(void);
void debuginfod_free(struct debuginfod *servers);

/* Returns a descriptor of what the servers have for a build id, or a negative errno. The caller must check that it is
 * that build's. Warns about each failure but -ENOENT, which means that no server has it. `name` is for messages. */
int debuginfod_fetch(struct debuginfod *servers, const char *build_id, const char *name);
