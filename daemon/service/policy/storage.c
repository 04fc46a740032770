#include "daemon/service/policy/storage.h"

#include <errno.h>

#include "daemon/profile_header.h"

#define BLOCK_BYTES (4 * KIB)

uint64_t storage_disk_bytes(uint64_t profile_bytes)
{
	return profile_bytes ? ALIGN_UP(sizeof(struct profile_header) + profile_bytes, BLOCK_BYTES) + BLOCK_BYTES : 0;
}

/* Returns the space for all accounts together. The store takes at most three quarters of what it could reach, which
 * leaves room for other programs, and for a new checkpoint while the old one still exists. */
static uint64_t total_bytes(const struct config *config, struct disk_usage disk)
{
	uint64_t limit = config_machine(config)->storage_bytes;
	uint64_t reachable = disk.used_bytes + MIN(disk.free_bytes, INT64_MAX);
	return MIN(limit, reachable / 4 * 3);
}

uint64_t storage_allowance(const struct config *config, struct disk_usage disk, const struct account *account,
			   uint64_t held_bytes)
{
	uint64_t total = total_bytes(config, disk), others = disk.used_bytes - account->disk_bytes;
	/* Running trials can take an account past its allowance. It may keep only what was allowed, or each
	 * overshoot would raise the next allowance. */
	uint64_t kept = MIN(held_bytes, account->allowed_disk_bytes);
	return MAX((total - MIN(others, total)) / 2, kept);
}

int storage_admit(const struct config *config, struct disk_usage disk, const struct account *account,
		  uint64_t *profile_bytes, struct failure *failure)
{
	uint64_t room = storage_allowance(config, disk, account, account->disk_bytes);
	/* Nothing is evicted while the configuration is ambiguous, so the space of the account's old trials is not
	 * available. */
	if (config_ambiguity(config))
		room -= MIN(account->disk_bytes, room);
	if (room < storage_disk_bytes(1))
		return fail(failure, -ENOSPC,
			    "the daemon's state directory is at the limit \"storage\", or its file system is nearly "
			    "full. Ask an administrator to make room");
	*profile_bytes = MIN(*profile_bytes, MAX(room, MIN_PROFILE_ROOM_BYTES));
	return 0;
}
