/* The threads of a trial: the numbers by which their resolvers know them, their names, and their CPU time. That is read
 * from schedstat, and for a thread that has ended since its last reading, completed from its samples. A
 * system-wide trial knows only the threads that it has sampled, and all of their CPU time comes from their samples. */
#pragma once

#include "daemon/sampler/resolvers/resolver_process.h"

struct threads;

/* The process of a thread. */
struct thread_owner {
	pid_t pid;
	struct resolver_process *resolver;
	uint64_t number; /* of the process at that resolver; 0 if the resolver has not been told of it */
	bool is_nested;  /* it lives in a pid namespace below the daemon's */
};

struct threads *threads_new(const struct trial_spec *spec);
void threads_free(struct threads *threads);

/* Adds a thread whose birth was not seen, unless it is known. */
void threads_add_existing(struct threads *threads, struct thread_owner owner, pid_t tid);

/* Adds a new thread, which has the name of the one that made it. */
void threads_add_born(struct threads *threads, struct thread_owner owner, pid_t tid, pid_t parent_tid);
void threads_rename(struct threads *threads, pid_t tid, const char *name);
void threads_exit(struct threads *threads, pid_t tid);

/* Gives a thread the name and the CPU time that it is to be reported with, so that neither is read from /proc. */
void threads_settle(struct threads *threads, pid_t tid, const char *name, uint64_t cpu_ns);

/* Ends all the threads of a process. */
void threads_exit_all(struct threads *threads, pid_t pid);

/* After sideband records were lost: ends the threads that are gone, and reads the names of the others again. */
void threads_check_all(struct threads *threads);

/* Takes each thread's CPU time so far as its base, so that only what follows is reported. */
void threads_begin(struct threads *threads);

/* During a pause no thread gains CPU time, and none becomes active by being born. */
void threads_set_paused(struct threads *threads, bool is_paused);

/* Notes a sample that stands for cpu_ns, and returns the thread's number, which the resolver then knows; or 0 if the
 * resolver cannot be told. */
uint64_t threads_count_sample(struct threads *threads, struct thread_owner owner, pid_t tid, uint64_t time_ns,
			      uint64_t cpu_ns);

/* Reads the CPU time of the threads that were sampled since the last call, or of all, and tells the resolver. */
void threads_update(struct threads *threads, bool all);

/* Whether a thread lives, or has ended so lately that its samples may still come. */
bool threads_has(const struct threads *threads, pid_t tid);

/* Whether a thread is known not to have run since the trial began. That is known only after a threads_update() with
 * `all`. */
bool threads_is_idle(const struct threads *threads, pid_t tid);

size_t threads_live_count(const struct threads *threads);
size_t threads_born_count(const struct threads *threads);

/* For the warning about short threads: how many threads, ended ones included, were born or sampled during the
 * trial; and how many of those ended with no sample. */
size_t threads_active_count(const struct threads *threads);
size_t threads_unsampled_count(const struct threads *threads);
