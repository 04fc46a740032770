/* The service's end of a hotasm-sampler: spawns it, sends it the trial spec and commands, reads its status messages,
 * and kills it if it misses a deadline. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/loop.h"

struct sampler_process;

/* What all samplers are started with. The service fills it in, and closes the descriptors. */
struct sampler_launcher {
	sd_event *loop;
	int sampler_program_fd, resolver_program_fd, store_fd;
	int descriptor_store_fds[2];    /* see SAMPLER_FD_DESCRIPTOR_STORE_IN */
	size_t alive_count;             /* of the samplers that have not been reaped */
	void (*on_exit)(void *context); /* called after a sampler has exited and been reaped */
	void *context;
};

/* Gets each valid status message. The last is STATUS_REFUSED or STATUS_ENDED, and is synthesized if the sampler dies
 * or misses a deadline. After that the sampler_process must not be used: it frees itself once the process has
 * exited. */
typedef void sampler_handler(void *context, const struct status_message *status);

int sampler_process_start(struct sampler_launcher *launcher, const struct trial_spec *spec, const struct caller *caller,
			  sampler_handler *handler, void *context, struct sampler_process **ret);

/* Sends a command. One that ends the trial gives the sampler MAX_SAMPLER_WAIT_NS to exit, and after it only
 * COMMAND_CUT_SHORT is sent. */
void sampler_process_command(struct sampler_process *sampler, struct sampler_command command);

/* Returns what the sampler used by its latest status message. Once it is ending, that is 0 for all but
 * RESOURCE_HELD. */
uint64_t sampler_process_usage(const struct sampler_process *sampler, enum resource resource);

/* Kills the sampler. The handler is not called again. */
void sampler_process_abandon(struct sampler_process *sampler);
