/* What the sideband records have said lately about each process of the machine. A system-wide trial reads nothing of a
 * process before its first sample, and by then the process may have ended, or have other mappings than were sampled.
 *
 * This is only a cache: a process without an entry is one that has not changed since the trial began, or since records
 * were last lost. */
#pragma once

#include "daemon/sampler/events/perf_records.h"

struct history;

struct process_history {
	pid_t parent;                          /* 0 if its fork was not seen */
	uint64_t born_ns, exec_ns, exited_ns;  /* each 0 if it was not seen */
	uint64_t changed_ns;                   /* of its last exec or mapping, or 0 */
	char name[TASK_NAME_BYTES];            /* "" if it is not known */
	bool has_all_mappings;                 /* `mappings` goes back to an exec, its own or an ancestor's */
	bool is_loading, has_gained_privilege; /* see on_exit_of_thread() in tree.c */
	byte_vec mappings;                     /* see history_next_mapping() */
	uint64_t job_id;
	uint32_t job_revision; /* with job_id, of its row in the profile; or 0 */
};

struct history *history_new(void);
void history_free(struct history *history);

/* Apply a record, or note that records from before until_ns may be missing. Call both in the order of time. */
void history_apply(struct history *history, const struct sideband_record *record);
void history_note_loss(struct history *history, uint64_t until_ns);

/* The same for what still lies in the rings, in any order. It counts only for the two functions after them. */
void history_preview(struct history *history, const struct sideband_record *record);
void history_preview_loss(struct history *history, uint64_t until_ns);

/* The time since which a pid has certainly had the same mappings, and the same program. */
uint64_t history_last_change_ns(const struct history *history, pid_t pid);
uint64_t history_last_exec_ns(const struct history *history, pid_t pid);

/* An entry lives until the next call that applies or sweeps. history_find() gives NULL if there is none. */
struct process_history *history_find(const struct history *history, pid_t pid);
struct process_history *history_find_or_add(struct history *history, pid_t pid);

/* Takes the next mapping from a cursor over an entry's `mappings`. *ret_path points into those. */
bool history_next_mapping(struct cursor *mappings, struct mapping_record *ret, const char **ret_path);

/* Forgets the processes that had exited before a time. */
void history_sweep(struct history *history, uint64_t before_ns);
