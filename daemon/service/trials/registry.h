/* Owns every trial, running or stored, and keeps the table, the accounts' totals and the state directory in step as
 * trials come and go. */
#pragma once

#include "daemon/service/policy/config.h"
#include "daemon/service/policy/storage.h"
#include "daemon/service/trials/store.h"
#include "daemon/service/trials/trial_table.h"

struct registry {
	/* These four are borrowed from the service, which replaces the config at a reload. */
	sd_event *loop;
	const struct config *config;
	struct store *store;
	struct accounts *accounts;

	struct sampler_launcher launcher;
	struct trial_table table;
	trial_vec running;             /* the trials that have a sampler, in the order of their ids */
	uint64_t disk_bytes;           /* that all trials take; see storage.h */
	sd_event_source *expiry_timer; /* see eviction.c */
	uint64_t next_expiry_ns;       /* the Unix time that expiry_timer is set for, or 0 */
	bool is_going_down;
};

/* Takes over a new trial, of which only the metadata is filled in. */
void registry_add(struct registry *registry, struct trial *trial);

/* Adds a trial that an earlier daemon stored. This is a store_handler, whose context is the registry. */
void registry_restore(void *registry, const Hotasm__StoredTrial *metadata);

/* Takes a trial off the running list, after its sampler's last status message. */
void registry_release_sampler(struct trial *trial);

/* Frees a trial, and kills its sampler if it has one. Its files stay. */
void registry_remove(struct trial *trial);

/* Frees a trial and removes its files, or logs why they cannot be removed. */
void registry_discard(struct trial *trial);

/* Frees every trial, and with removes_files their files too. */
void registry_clear(struct registry *registry, bool removes_files);

/* Brings the totals up to date with the size of a trial's stored profile. Returns the profile's header, which is all
 * zeroes if there is none. */
struct profile_header registry_measure_profile(struct trial *trial);

/* Likewise for the files that hold a trial's ranges. */
void registry_measure_ranges(struct trial *trial);

/* Measures a profile that has just been stored, and works out anew how much disk its account may take. */
void registry_count_new_profile(struct trial *trial);

struct disk_usage registry_disk_usage(const struct registry *registry);
