/* Adds up the profiles of a trial's resolvers, its parts, so that a trial that met several users or root directories is
 * still stored as one profile. A target may have taken over its resolver, so no part is trusted. */
#pragma once

#include "daemon/messages.h"

struct merger;

/* Comes before the sandbox. */
struct merger *merger_new(const struct setup_record *setup);
void merger_free(struct merger *merger);
DEFINE_CLEANUP(struct merger *, merger_free)

/* As resolver_handle(), for RECORD_PART and RECORD_CHECKPOINT. A bad part is no error: it is left out, with a warning.
 */
int merger_handle(struct merger *merger, const struct record_header *header, struct cursor body, int *fds,
		  byte_vec *profile);
