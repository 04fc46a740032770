/* The processes of a trial. Sideband records keep the set up to date; /proc is read at the start, and again only after
 * sideband records have been lost.
 *
 * The sideband records may be those of the whole machine. Only those of the trial's processes get past this module, and
 * only while the caller may profile them. */
#pragma once

#include "daemon/sampler/events/perf_records.h"
#include "daemon/sampler/resolvers/resolvers.h"
#include "daemon/sampler/targets/inspection.h"
#include "daemon/sampler/targets/system_wide/system_wide.h"
#include "daemon/sampler/targets/threads.h"

struct tree;

struct tree *tree_new(const struct trial_spec *spec, bool follows_children, struct access *access,
		      struct resolvers *resolvers, struct threads *threads);
void tree_free(struct tree *tree);

/* Makes a new tree that of a system-wide trial, whose processes join it in tree_admit_sample(). `wide` must outlive it.
 */
void tree_make_system_wide(struct tree *tree, struct system_wide *wide);

bool tree_may_read_memory(const struct trial_spec *spec);

/* Adds a process that has passed its inspection, and takes over the inspection and the pidfd. */
struct thread_owner tree_add(struct tree *tree, pid_t pid, int pidfd, struct inspection *inspection);

/* Apply a sideband record, or note that some were lost, which makes every process stale. Call both in the order of
 * time. */
void tree_apply(struct tree *tree, const struct sideband_record *record);
void tree_note_lost_sideband(struct tree *tree);

/* Whether a sample belongs to the trial, as all do unless it is system-wide. Call this before tree_place_sample(). */
bool tree_admit_sample(struct tree *tree, const struct sample *sample);

enum sample_verdict {
	SAMPLE_TRUSTED,
	SAMPLE_IN_DOUBT, /* the resolver's mappings may not be those that were sampled */
	SAMPLE_DENIED,   /* the caller may not profile the process */
};

/* Finds the process of a sample, adding it if the record of its fork was lost. The owner's number is 0 if no resolver
 * could be told of the process. */
enum sample_verdict tree_place_sample(struct tree *tree, pid_t pid, uint64_t time_ns, struct thread_owner *ret);

/* For polling threads from outside. The first appends the live processes that the caller may profile. The second copies
 * from one's memory, and returns the number of bytes. The third checks access anew, and must follow any such copy. */
void tree_list_readable(const struct tree *tree, int_vec *pids);
size_t tree_read_memory(const struct tree *tree, pid_t pid, uint64_t address, void *buffer, size_t size);
bool tree_is_allowed(struct tree *tree, pid_t pid, pid_t tid);

/* Names the backend that is to follow capture plans (daemon/capture.h), and the reason to give if it cannot. Call this
 * before the first process is added. */
void tree_set_backend(struct tree *tree, struct backend *backend, enum capture_state obstacle);

/* Takes a plan, if it is for one of the sender's own processes. */
void tree_take_plan(struct tree *tree, const struct resolver_process *sender, const struct plan_message *message);

/* A process's plan, valid until the next drain; or NULL. */
const struct bound_plan *tree_find_plan(struct tree *tree, pid_t pid);

/* As plan_binding_judge(), for a sample that tree_place_sample() has placed. */
enum capture_state tree_judge_capture(struct tree *tree, const struct sample *sample);

/* The first asks for the plans of the processes that are likely to get one. The second tells whether any may be
 * outstanding. */
void tree_call_for_plans(struct tree *tree);
bool tree_awaits_plans(const struct tree *tree);

/* Readable when a process has exited; tree_note_exits() then takes note. */
int tree_wake_fd(const struct tree *tree);
void tree_note_exits(struct tree *tree);

/* Call this when all samples and records up to drained_ns have been handed over. It reads the stale processes again,
 * and ends those that were gone by then. */
void tree_update(struct tree *tree, uint64_t drained_ns);

/* Whether tree_update() with this time will end a process. */
bool tree_was_gone(const struct tree *tree, pid_t pid, uint64_t time_ns);

/* Copies the command lines that are not known yet. Call this after a drain, so that a fork and its exec cost one copy.
 */
void tree_copy_command_lines(struct tree *tree);

/* Whether new programs are to be expected, whose command lines must be copied before they end. */
bool tree_expects_jobs(const struct tree *tree);

/* A count that grows whenever a process joins, execs or ends. */
uint64_t tree_job_changes(const struct tree *tree);

/* Why a process could not be followed, as a clause about the trial; or NULL. */
const char *tree_shortfall(const struct tree *tree);

/* Whether any process, live or not, has failed an access check while the trial's events were counting it. */
bool tree_has_counted_denied(const struct tree *tree);

/* Whether all its processes have ended; in a system-wide trial, whether its cgroup has been removed. */
bool tree_has_ended(const struct tree *tree);

bool tree_has_lost_sideband(const struct tree *tree);
size_t tree_count(const struct tree *tree);
size_t tree_live_count(const struct tree *tree);
