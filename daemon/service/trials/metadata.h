/* What the service knows and stores of a trial. Every string in a record is its own, and plain text. */
#pragma once

#include "daemon/service/caller.h"
#include "proto/control.pb-c.h"

/* These fill a record that must not move. */
struct trial_metadata {
	Hotasm__StoredTrial stored;
	Hotasm__Trial info;
};
void metadata_copy(struct trial_metadata *metadata, const Hotasm__StoredTrial *from);
void metadata_from_request(struct trial_metadata *metadata, const Hotasm__Start *request, const struct caller *caller,
			   uid_t account, uint64_t id);
void metadata_clear(struct trial_metadata *metadata);

/* Adds what the sampler has chosen. */
void metadata_start(struct trial_metadata *metadata, const struct status_message *status);
void metadata_end(struct trial_metadata *metadata, enum trial_end end, const char *detail);
