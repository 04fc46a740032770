/* What the service knows and stores of a trial. Every string in a record is its own, and plain text. */
#pragma once

#include "daemon/service/caller.h"
#include "proto/control.pb-c.h"

/* These fill a record that must not move. */
struct record {
	Hotasm__StoredTrial stored;
	Hotasm__Trial info;
};
void record_copy(struct record *record, const Hotasm__StoredTrial *from);
void record_from_request(struct record *record, const Hotasm__Start *request, const struct caller *caller,
			 uid_t account, uint64_t id);
void record_clear(struct record *record);

/* Adds what the sampler has chosen. */
void record_start(struct record *record, const struct status_message *report);
void record_end(struct record *record, enum trial_end end, const char *detail);
