/* One hotasm-resolver as its sampler sees it: the child, the records on their way to it, and what comes back. */
#pragma once

#include "common/map.h"
#include "daemon/sampler/resolvers/signal_reader.h"
#include "daemon/sampler/resolvers/stack_area.h"

struct resolver_process {
	pid_t pid;
	int pidfd, records_fd, profile_fd, statm_fd;
	struct send_queue *queue;
	struct stack_area *stack_area; /* NULL if it has none */
	struct signal_reader signals;
	bool is_set_up;
	bool is_roll_called; /* and has not answered yet */

	/* The uid and the root directory of the processes that it serves. */
	uint32_t uid;
	uint64_t root_device, root_inode, privileges;
	size_t references; /* by processes and threads */

	/* Each resolver numbers its processes, threads and kernel names separately, from 1. */
	uint64_t last_process_number, last_thread_number;
	struct map kernel_name_numbers;

	uint64_t part_number; /* under which the merger knows its profile */
	unsigned profiles_requested;
	bool is_finishing; /* it has been asked for its last profile */
};

/* Starts the program, which holds nothing of a target's until it has been set up. */
int resolver_process_new(const struct trial_spec *spec, struct resolver_process **ret);

/* Kills and reaps the child. That can take long if it is stuck in a file system. */
void resolver_process_free(struct resolver_process *resolver);

/* Sends the setup record, ahead of all that is queued. root_fd stays the caller's; it is -1 for the merger. */
int resolver_process_set_up(struct resolver_process *resolver, const struct setup_record *setup, int root_fd);

/* Queues the record of a sample, and the copy of the stack that follows it. Returns -ENOBUFS if there is no room. */
int resolver_process_add_sample(struct resolver_process *resolver, struct cursor record, struct cursor stack);

/* Sends what the socket takes, and returns whether there was any progress. */
bool resolver_process_flush(struct resolver_process *resolver);

void resolver_process_request_profile(struct resolver_process *resolver, const struct checkpoint_record *record);

/* Sets is_roll_called until the resolver has sent the capture plans for all that is queued now. */
void resolver_process_call_roll(struct resolver_process *resolver);

/* The number under which the resolver knows a kernel function, which is sent the first time; 0 if it cannot be. */
uint64_t resolver_process_kernel_name(struct resolver_process *resolver, uint32_t symbol, struct cursor name);

/* The memory that it has written to, and its stack area. */
uint64_t resolver_process_memory_bytes(const struct resolver_process *resolver);

/* Call this when its pipe has ended. Describes why the child went, and returns how that ends the trial. */
enum trial_end resolver_process_reap(struct resolver_process *resolver, struct failure *detail);
