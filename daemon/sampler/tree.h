/* The processes of a trial, and what the resolver has been told about each. */
#pragma once

#include "daemon/sampler/access.h"
#include "daemon/sampler/task.h"
#include "daemon/sampler/threads.h"

struct tree;

/* Without `has_records`, nobody reports forks, execs and mappings, and the tree looks in /proc when it must. */
struct tree *tree_new(const struct trial_order *order, struct access *access, struct outbox *outbox,
		      struct threads *threads, bool has_records);
void tree_free(struct tree *tree);

bool tree_may_read_memory(const struct trial_order *order);

/* Adds a process whose access has been checked, and takes over its pidfd and handles. */
struct thread_owner tree_add(struct tree *tree, pid_t pid, int pidfd, struct task_handles *handles);

/* What the kernel reports, in the order of time. */
void tree_fork(struct tree *tree, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid, uint64_t time_ns);
void tree_name(struct tree *tree, pid_t pid, pid_t tid, const char *name, bool is_exec, uint64_t time_ns);
void tree_map(struct tree *tree, pid_t pid, struct mapping_record *record, const char *path);
void tree_lose_records(struct tree *tree);

/* Finds the process of a sample, adding it if it is new. Returns whether its mapping at that address (0 for a sample
 * in the kernel) can be trusted. The owner's number is 0 if the resolver could not be told of the process. */
bool tree_place_sample(struct tree *tree, pid_t pid, uint64_t address, uint64_t time_ns, struct thread_owner *ret);

/* For the wall event: the live processes that the caller may profile; a read of one's memory, which returns how much
 * there was; and a fresh check of access to one of its threads. */
void tree_list_readable(const struct tree *tree, int_vec *pids);
size_t tree_read_memory(const struct tree *tree, pid_t pid, uint64_t address, void *buffer, size_t size);
bool tree_is_allowed(struct tree *tree, pid_t pid, pid_t tid);

/* Readable when a process has exited; tree_note_exits() then takes note. */
int tree_wake_fd(const struct tree *tree);
void tree_note_exits(struct tree *tree);

/* Ends the processes that were gone by drained_ns, up to which all samples and records have been handed over. */
void tree_sweep(struct tree *tree, uint64_t drained_ns);

size_t tree_count(const struct tree *tree);
size_t tree_live_count(const struct tree *tree);
