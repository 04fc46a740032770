/* One process that a trial follows: what its resolver has been told of it, and for which span of time that can be
 * trusted.
 *
 * A process is stale when its mappings are unknown, as after lost sideband records, until /proc has been read again. It
 * is denied when it has failed an access check. */
#pragma once

#include "daemon/sampler/resolvers/resolvers.h"
#include "daemon/sampler/targets/inspection.h"
#include "daemon/sampler/targets/plan_binding.h"
#include "daemon/sampler/targets/threads.h"

#define NEVER UINT64_MAX

/* What all the processes of a trial share. */
struct followed_context {
	const struct trial_spec *spec;
	struct access *access;
	struct resolvers *resolvers;
	bool with_memory;
	struct plan_bindings bindings;
	bool has_stale; /* some process is waiting for followed_reread() */
	uint64_t last_job_id;
	uint64_t command_line_bytes; /* of all that have been sent since counted_from_ns */
	uint64_t counted_from_ns;
	struct failure shortfall; /* why a process could not be followed; its message is empty if all could */
};

struct followed {
	struct followed_context *context;
	struct thread_owner owner;
	struct process_record record;
	struct inspection inspection; /* empty if the last one failed */
	bool is_misplaced;            /* it has left the uid or the root of its resolver */
	int pidfd;
	uint64_t added_ns, gone_ns; /* gone_ns is 0 while it lives */
	uint64_t exited_ns;         /* the time of the latest exit record of one of its threads, or 0 */
	bool has_leader_exited;     /* the main thread has exited, though others may live on */
	bool is_alone_since_exec;   /* it has started no thread since its last exec */
	bool is_loading;            /* it has mapped nothing since its last exec */

	/* Its maps file was read after this time, so earlier sideband records hold nothing new. */
	uint64_t read_ns;
	/* The mappings that its resolver has are right for samples in [trusted_from_ns, stale_from_ns). */
	uint64_t trusted_from_ns, stale_from_ns;
	/* From this time on, the caller may learn nothing of it. */
	uint64_t denied_from_ns;
	/* When it first failed an access check, and when an exec that gained privilege took its events; or NEVER. */
	uint64_t first_refusal_ns, events_removed_ns;

	uint64_t command_line_ns;  /* when its command line was copied, or 0 */
	bool is_command_line_lost; /* it is not worth trying to copy it again, until the next exec or reread */

	struct plan_binding binding;
	uint32_t program_revision; /* that of the record by which its resolver learned of its present program */
	bool has_mapped_python;    /* when its maps file was last read, so a capture plan is likely to come */

	/* Only in a system-wide trial. */
	uint64_t sampled_ns; /* of its latest sample */
	uint64_t cgroup_id;  /* of the cgroup that its resolver has been told of, if has_cgroup */
	bool has_cgroup;
	bool is_forgotten; /* it is treated as gone only because it has had no sample for long */
};

/* Takes over the pidfd, which is -1 for a process that has ended. No resolver knows of the process yet. */
struct followed *followed_new(struct followed_context *context, pid_t pid, int pidfd, uint64_t time_ns);

/* Tells its resolver that it has ended, and frees it. */
void followed_end(struct followed *process);
void followed_free(struct followed *process);

/* Sends the process and all its mappings, as they are now. Takes over the inspection, which has passed its check. */
void followed_send_inspected(struct followed *process, struct inspection *inspection);

/* These send a process without mappings, for its first sample in a system-wide trial. The first takes over the
 * process's own inspection. The second takes only the uid and the root directory from that of an ancestor. The third
 * is for a kernel thread, and for a process of which nothing is known, which so becomes stale. */
int followed_send_unmapped(struct followed *process, struct inspection *inspection);
int followed_send_presumed(struct followed *process, struct inspection *ancestor);
void followed_send_unplaced(struct followed *process);

/* Inspects the process and sends its mappings anew. If it has ended or is denied, it stays as stale as it was. */
void followed_reread(struct followed *process);

/* Each of these applies one kind of sideband record, and passes it on to the resolver. */
void followed_forked(struct followed *process, const struct followed *parent, uint64_t time_ns);
void followed_execed(struct followed *process, const char *name, uint64_t time_ns);
void followed_renamed(struct followed *process, const char *name);
void followed_mapped(struct followed *process, struct mapping_record *record, const char *path);

/* Tells the resolver the process's command line, or why there is none. */
void followed_send_command_line(struct followed *process, enum command_line_state state, struct cursor arguments);

/* Takes back a command line that may be another program's. It will be copied again if the process lives. */
void followed_forget_command_line(struct followed *process);

/* Gives the process the plan that its own resolver has sent, unless that is invalid or was made for an earlier program.
 */
void followed_take_plan(struct followed *process, const struct plan_message *message);

/* Puts the process's plan to use, if that could not be done when it came, since the exec was still under way. */
void followed_bind_plan(struct followed *process);

/* Whether the process has left the address space that it had at its last inspection. */
bool followed_has_execed(const struct followed *process);

/* Notes that the process's mappings are unknown from time_ns on, until followed_reread() has read them. */
void followed_mark_stale(struct followed *process, uint64_t time_ns);

/* Whether the caller may see a sideband record of this time. Not while the process is stale, since the record of an
 * exec that gained privilege may have been lost. */
bool followed_is_visible(const struct followed *process, uint64_t time_ns);

/* Whether the process has failed an access check while the trial's events were still counting it. */
bool followed_was_counted_denied(const struct followed *process);

/* Whether the resolver's mappings are those that the process had at this time. */
bool followed_is_trusted(const struct followed *process, uint64_t time_ns);
