/* A sampler, as the service sees it: a child that takes commands and sends reports. */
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

/* Gets each report that is in order. The last is STATUS_REFUSED or STATUS_ENDED, made up here if the sampler dies or
 * misses a deadline; after it the object must not be used, and frees itself once the process has gone. */
typedef void sampler_handler(void *context, const struct status_message *status);

int sampler_process_start(struct sampler_launcher *launcher, const struct trial_spec *spec, const struct caller *caller,
			  sampler_handler *handler, void *context, struct sampler_process **ret);

/* After a command to end, the sampler has a deadline to do so. */
void sampler_process_command(struct sampler_process *sampler, struct sampler_command command);

/* As of its last status; once it is ending, 0 for all but RESOURCE_HELD. */
uint64_t sampler_process_usage(const struct sampler_process *sampler, enum resource resource);

/* Kills it, with no further report. */
void sampler_process_abandon(struct sampler_process *sampler);
