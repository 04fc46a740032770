/* The state of one trial in the service, and the commands that go to its sampler. registry.c owns the trials, and
 * lifecycle.c takes each from its start to its end. */
#pragma once

#include "daemon/service/policy/accounts.h"
#include "daemon/service/trials/metadata.h"
#include "daemon/service/trials/sampler_process.h"

typedef VEC(struct trial *) trial_vec;

/* Whoever makes requests about trials. requests.c fills in one for each connection. A request gets exactly one of the
 * three answers, and none of them may call back into the trials. */
struct trial_client {
	/* Takes over profile_fd, which is -1 if no profile follows the reply. */
	void (*reply)(struct trial_client *client, Hotasm__Reply *reply, int profile_fd);
	void (*reply_error)(struct trial_client *client, const char *message);
	/* Fails the request, and writes that to the audit log with the target's pid. */
	void (*refuse)(struct trial_client *client, uint32_t pid, const char *reason);
	trial_vec attached; /* the trials that stop when this client goes away */
};

enum awaited {
	AWAIT_START,
	AWAIT_CHECKPOINT,
	AWAIT_END,
	AWAIT_PROFILE, /* the end, and then the final profile */
	AWAIT_REMOVAL
};

/* A request that has not been answered yet; see waiters.h. */
struct waiter {
	struct trial_client *client;
	enum awaited what;
	uint32_t checkpoint; /* the number of the first COMMAND_CHECKPOINT sent after this request */
};

/* A pause, a resumption or a mark that has not been answered yet; see switches.h. */
struct pending_switch {
	struct trial_client *client; /* NULL if it has gone */
	struct sampler_command command;
};

/* A FetchSince that has not been answered yet. */
struct range_waiter {
	struct trial_client *client;
	uint64_t since_ns;
};

/* The state of ranges.c. */
struct trial_ranges {
	VEC(struct range_waiter) waiters;
	sd_event_source *timer;
	bool is_asked; /* the sampler has not answered the COMMAND_RANGE for asked_since_ns */
	bool may_have_files;
	uint64_t asked_since_ns;
	uint64_t kept_from_ns; /* where the stored profile starts; 0 if an earlier daemon stored it */
	uint64_t disk_bytes;   /* of the files that hold ranges */
};

struct trial {
	struct registry *registry;
	struct account *account;
	struct trial_metadata metadata;
	struct sampler_process *sampler; /* NULL once the trial has ended */
	struct trial_client *attached;   /* whose going away stops the trial, or NULL */
	VEC(struct waiter) waiters;
	VEC(struct pending_switch) switches;
	uint32_t checkpoints_asked, checkpoints_answered;
	sd_event_source *checkpoint_timer;
	struct trial_ranges ranges;
	uint64_t samples_per_second; /* that the sampler was last allowed */
	bool has_started;            /* until then, no request can name or list the trial */
	bool is_unwanted;            /* it is to be removed as soon as it has ended */
	bool is_of_root;             /* false for a trial that was loaded from the store */
};

static inline const Hotasm__StoredTrial *trial_stored(const struct trial *trial)
{
	return &trial->metadata.stored;
}

static inline bool trial_has_ended(const struct trial *trial)
{
	return trial->metadata.info.end != HOTASM__END__RUNNING;
}

/* Sends the sampler a command that has no arguments. Does nothing if the trial has ended. */
void trial_command(struct trial *trial, int type);

/* Ends a running trial with the state "limit". If is_urgent, its sampler does not wait for the resolver. */
void trial_end_at_limit(struct trial *trial, bool is_urgent, const char *detail);

/* Tells a running trial's sampler its share of the samples, unless that has changed by a sixteenth or less. */
void trial_allow(struct trial *trial, uint64_t samples_per_second);

/* Lets the trial outlive the client that it is attached to, if there is one. */
void trial_detach(struct trial *trial);
