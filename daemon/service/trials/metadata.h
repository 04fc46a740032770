/* A trial's metadata: its owner, name, settings and state, which the store keeps in ID.trial and replies carry.
 * Every string is owned by the metadata, and is sanitized text. */
#pragma once

#include "daemon/service/caller.h"
#include "proto/control.pb-c.h"

/* stored.trial points to info, so this struct must not be moved or copied once it is filled in. */
struct trial_metadata {
	Hotasm__StoredTrial stored;
	Hotasm__Trial info;
};

void metadata_copy(struct trial_metadata *metadata, const Hotasm__StoredTrial *from);
void metadata_from_request(struct trial_metadata *metadata, const Hotasm__Start *request, const struct caller *caller,
			   uid_t account, uint64_t id);
void metadata_clear(struct trial_metadata *metadata);

/* Adds what the sampler chose at the start: the backend, the rate, and the command and event if the request named
 * none. */
void metadata_start(struct trial_metadata *metadata, const struct status_message *status);
void metadata_set_phase(struct trial_metadata *metadata, const char *phase);
void metadata_end(struct trial_metadata *metadata, enum trial_end end, const char *detail);
