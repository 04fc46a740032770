/* The event loop, and the state that the parts of the service share. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/service/policy/config.h"
#include "daemon/service/trials/store.h"
#include "daemon/service/trials/trial_table.h"

struct service_options {
	const char *socket_path, *state_path;
	const char *config_path;
	bool is_config_optional;
	bool is_private; /* serve the one connection on SPAWN_FIRST_FD, keep nothing, and exit when it closes */
};

struct service {
	const struct service_options *options;
	sd_event *loop;
	struct config *config;
	struct store *store;
	struct accounts *accounts;
	struct listener *listener;
	int sampler_program_fd, resolver_program_fd;
	int shelf_fds[2]; /* see SAMPLER_FD_DESCRIPTOR_STORE_IN */
	struct trial_table trials;
	trial_vec running;       /* those that have a sampler, in the order of their ids */
	uint64_t disk_bytes;     /* that all trials take; see storage.h */
	uint64_t next_expiry_ns; /* what expiry_timer is set for, in Unix time; 0 if nothing */
	VEC(struct connection *) connections;
	VEC(struct account *) flooding; /* see refusals.c */
	size_t sampler_count;
	sd_event_source *expiry_timer, *flooding_timer;
	bool is_going_down;
};

/* Returns the exit status. */
int service_run(const struct service_options *options);

/* Only reads the configuration. Returns the exit status. */
int service_check_config(const struct service_options *options);

/* Called when a connection has closed or a sampler has exited, since either may be what the service waits for. */
void service_check_exit(struct service *service);

/* Sets a timer, which is created on first use, to fire once after delay_ns. */
void service_set_timer(struct service *service, sd_event_source **timer, uint64_t delay_ns,
		       sd_event_time_handler_t handler, void *context);
