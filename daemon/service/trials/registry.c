#include "daemon/service/trials/registry.h"

#include <inttypes.h>

/* Sets the size of a trial's profile, and moves its account's and the registry's totals by the difference. */
static void count_profile_bytes(struct trial *trial, uint64_t bytes)
{
	uint64_t before = trial->metadata.info.profile_bytes;
	uint64_t disk_change = storage_disk_bytes(bytes) - storage_disk_bytes(before);
	trial->account->stored_bytes += bytes - before;
	trial->account->disk_bytes += disk_change;
	trial->registry->disk_bytes += disk_change;
	trial->metadata.info.profile_bytes = bytes;
}

static void count_range_bytes(struct trial *trial, uint64_t disk_bytes)
{
	uint64_t change = disk_bytes - trial->ranges.disk_bytes;
	trial->account->stored_bytes += change;
	trial->account->disk_bytes += change;
	trial->registry->disk_bytes += change;
	trial->ranges.disk_bytes = disk_bytes;
}

void registry_add(struct registry *registry, struct trial *trial)
{
	trial->registry = registry;
	trial->account = accounts_get(registry->accounts, trial->metadata.stored.account);
	trial->metadata.info.profile_bytes = 0;
	trial_table_add(&registry->table, trial);
}

void registry_release_sampler(struct trial *trial)
{
	trial->sampler = NULL;
	trial->account->running_trials--;
	vec_remove_value(&trial->registry->running, trial);
	trial->checkpoint_timer = sd_event_source_disable_unref(trial->checkpoint_timer);
}

void registry_remove(struct trial *trial)
{
	struct registry *registry = trial->registry;
	if (trial->sampler) {
		sampler_process_abandon(trial->sampler);
		registry_release_sampler(trial);
	}
	trial_detach(trial);
	count_profile_bytes(trial, 0);
	count_range_bytes(trial, 0);
	trial_table_remove(&registry->table, trial);
	metadata_clear(&trial->metadata);
	vec_free(&trial->waiters);
	vec_free(&trial->switches);
	vec_free(&trial->ranges.waiters);
	sd_event_source_disable_unref(trial->ranges.timer);
	free(trial);
}

void registry_discard(struct trial *trial)
{
	int r = store_remove(trial->registry->store, trial->metadata.info.id);
	if (r < 0)
		log_warning("cannot remove trial %" PRIu64
			    " from the state directory: %s. It will be back after a restart.",
			    trial->metadata.info.id, strerror(-r));
	registry_remove(trial);
}

struct profile_header registry_measure_profile(struct trial *trial)
{
	_cleanup_(stored_profile_close) struct stored_profile profile = STORED_PROFILE_NONE;
	store_open_profile(trial->registry->store, trial->metadata.info.id, &profile);
	count_profile_bytes(trial, profile.bytes);
	return profile.header;
}

void registry_measure_ranges(struct trial *trial)
{
	uint64_t disk_bytes = 0;
	for (enum stored_kind kind = STORED_RANGE; kind <= STORED_REST; kind++) {
		_cleanup_(stored_profile_close) struct stored_profile range = STORED_PROFILE_NONE;
		store_open_file(trial->registry->store, trial->metadata.info.id, kind, &range);
		disk_bytes += storage_disk_bytes(range.bytes);
	}
	count_range_bytes(trial, disk_bytes);
}

void registry_count_new_profile(struct trial *trial)
{
	struct account *account = trial->account;
	uint64_t held_bytes = account->disk_bytes;
	registry_measure_profile(trial);
	if (trial->is_of_root)
		account->allowed_disk_bytes = UINT64_MAX;
	else
		account->allowed_disk_bytes = storage_allowance(
			trial->registry->config, registry_disk_usage(trial->registry), account, held_bytes);
}

void registry_restore(void *registry, const Hotasm__StoredTrial *metadata)
{
	struct trial *trial = xcalloc(1, sizeof(*trial));
	Hotasm__Trial *info = &trial->metadata.info;
	metadata_copy(&trial->metadata, metadata);
	registry_add(registry, trial);
	trial->has_started = true;
	struct profile_header header = registry_measure_profile(trial);
	registry_measure_ranges(trial);
	if (metadata->is_transient) {
		registry_discard(trial);
	} else if (metadata->trial->profile_bytes > 0 && info->profile_bytes == 0) {
		info->samples = 0;
		metadata_end(&trial->metadata, END_INTERRUPTED,
			     "its profile is gone from the state directory, as after a power failure");
	} else if (!trial_has_ended(trial)) {
		/* The sampler of a service that was killed still stores a final profile, so the profile's header may
		 * be newer than the metadata. */
		info->samples = MAX(info->samples, header.samples);
		info->elapsed_ns = MAX(info->elapsed_ns, header.elapsed_ns);
		metadata_end(&trial->metadata, END_INTERRUPTED, "the daemon went down");
	}
}

void registry_clear(struct registry *registry, bool removes_files)
{
	_cleanup_vec_ trial_vec trials = { 0 };
	trial_table_list(&registry->table, &trials);
	for (size_t i = trials.count; i-- > 0;) {
		if (removes_files)
			registry_discard(trials.items[i]);
		else
			registry_remove(trials.items[i]);
	}
	trial_table_clear(&registry->table);
	vec_free(&registry->running);
	registry->expiry_timer = sd_event_source_disable_unref(registry->expiry_timer);
}

struct disk_usage registry_disk_usage(const struct registry *registry)
{
	return (struct disk_usage){ registry->disk_bytes, store_free_bytes(registry->store) };
}
