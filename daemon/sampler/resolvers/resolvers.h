/* The resolvers of a trial, one for each uid and root directory among its processes. A target might take its resolver
 * over, so a resolver is given only what processes of that uid in that root could read anyway.
 *
 * Most trials have one, whose profiles go straight to the store. With more, each profile is a part, and one more
 * sandboxed process, the merger, adds the parts up. Root reads none of them, and the store still gets one profile. */
#pragma once

#include <poll.h>

#include "daemon/profile_header.h"
#include "daemon/sampler/resolvers/resolver_process.h"

struct resolvers;

typedef VEC(struct pollfd) pollfd_vec;

/* What decides which resolver serves a process, and what a new one is confined to. All of it is borrowed. */
struct process_identity {
	uint32_t uid, gid;
	const u32_vec *groups;
	int root_fd; /* of its root directory */
	uint64_t root_device, root_inode;
	uint64_t privileges; /* processes of one uid and root share a resolver only if this is the same too */
};

/* What the resolvers have said or done in one call of resolvers_receive(). */
struct resolver_news {
	bool is_alive;      /* some resolver has shown that it is not stuck */
	bool has_new_code;  /* see SIGNAL_NEW_CODE */
	bool has_stored;    /* a profile has reached the store */
	const char *limit;  /* the trial must stop for this reason, or NULL */
	enum trial_end end; /* unless END_RUNNING, no further profile will come, and `detail` says why */
	struct failure detail;
};

/* Takes a capture plan as a resolver has sent it, which is not checked yet. */
typedef void plan_handler(void *context, const struct resolver_process *sender, const struct plan_message *message);

/* Starts the first resolver, so that it loads while the events are opened. The spec must outlive the set. */
int resolvers_new(const struct trial_spec *spec, struct resolvers **ret);

/* Removes from the store a profile that has arrived only in part. */
void resolvers_discard_partial(struct resolvers *resolvers);

/* Kills them all without waiting; resolvers_free() waits. */
void resolvers_kill(struct resolvers *resolvers);
void resolvers_free(struct resolvers *resolvers);

/* Sets the setup record that each resolver gets, with its own ids filled in. Call this before resolvers_find(). */
void resolvers_configure(struct resolvers *resolvers, const struct setup_record *setup);

/* The resolver that takes the trial's warnings, and the processes that ended before they could be inspected. */
struct resolver_process *resolvers_first(const struct resolvers *resolvers);

bool resolvers_serves(const struct resolver_process *resolver, const struct process_identity *process);

/* Finds or starts the resolver for a process. *ret stays valid while it has references. */
int resolvers_find(struct resolvers *resolvers, const struct process_identity *process, struct resolver_process **ret,
		   struct failure *failure);

/* Sets time 0 of the profile, for the present resolvers and for later ones. */
void resolvers_begin(struct resolvers *resolvers, uint64_t time_ns);

/* Ends the epoch in every resolver and in the merger. Those that start later are told too. */
void resolvers_add_boundary(struct resolvers *resolvers, const struct boundary_record *boundary);

/* Passes a cut on to them all, and forgets the boundaries that it removes. No profile may be pending, since the merger
 * is asked for that only later. */
void resolvers_cut(struct resolvers *resolvers, const struct cut_record *cut);

/* How many of the boundaries that are not forgotten count towards MAX_MARKS. */
size_t resolvers_mark_count(const struct resolvers *resolvers);

/* A time of now_ns(), less the pauses before it. */
uint64_t resolvers_without_pauses(const struct resolvers *resolvers, uint64_t time_ns);

/* Asks for a profile, to be stored as that kind of file with that header. Only checkpoints may overlap, and they may be
 * answered with one profile. */
void resolvers_request_profile(struct resolvers *resolvers, const struct checkpoint_record *record,
			       enum stored_kind kind, struct profile_header header);
bool resolvers_is_profile_pending(const struct resolvers *resolvers);

/* One turn of the event loop. resolvers_send() passes on queued records unless it `holds_back`, returns whether any
 * were taken, and adds to `fds` what to wait for. After the poll, resolvers_receive() takes the first entry that it
 * added. */
bool resolvers_send(struct resolvers *resolvers, bool holds_back, pollfd_vec *fds);
struct resolver_news resolvers_receive(struct resolvers *resolvers, const struct pollfd *fds, plan_handler *handler,
				       void *context);

uint64_t resolvers_stored_bytes(const struct resolvers *resolvers);

/* The memory that they have written to, their stack areas, and the parts that are on their way. */
uint64_t resolvers_memory_bytes(const struct resolvers *resolvers);
