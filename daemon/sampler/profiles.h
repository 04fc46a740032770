/* Decides which profile the resolvers are asked for, and when: routine checkpoints, those that a client waits for,
 * ranges and the last ones. Between them it moves the window. Only the last checkpoint may overlap another request. */
#pragma once

#include "daemon/sampler/recorder.h"

struct profiles {
	const struct trial_spec *spec;
	struct recorder *recorder;
	struct resolvers *resolvers;
	struct window window;
	enum stored_kind asked; /* what the latest request was for */
	bool has_asked_for_last;

	uint64_t checkpoint_at_ns;
	uint32_t checkpoint_commands, commands_answered;
	uint32_t commands_before_request; /* how many the pending checkpoint will answer */
	uint64_t kept_from_ns;            /* where the stored checkpoint starts */

	bool is_range_wanted, has_ranges;
	uint64_t wanted_since_ns, range_until_ns;
};

/* Its arguments must outlive it. */
void profiles_init(struct profiles *profiles, const struct trial_spec *spec, struct recorder *recorder,
		   struct resolvers *resolvers);
void profiles_clear(struct profiles *profiles);

/* These note a COMMAND_CHECKPOINT and a COMMAND_RANGE. */
void profiles_want_checkpoint(struct profiles *profiles);
void profiles_want_range(struct profiles *profiles, uint64_t since_ns);

/* Call it after each drain of a running trial. */
void profiles_tick(struct profiles *profiles);

/* Call it once the recorder has stopped, and from then on after each profile that is stored. Returns true when the last
 * one has been. */
bool profiles_finish(struct profiles *profiles);

/* Call it when a profile has been stored. Returns which. */
enum stored_kind profiles_on_stored(struct profiles *profiles);
