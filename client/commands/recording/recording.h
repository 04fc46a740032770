/* The client's side of one trial, for every command that records: builds the start request from the command line,
 * waits for the end, and fetches the profile. */
#pragma once

#include "client/commands/daemon_connection.h"

typedef VEC(Hotasm__EventSpec *) event_spec_vec;

struct recording {
	Hotasm__Start request;
	u32_vec pids, tids;
	event_spec_vec events, counted_events;
	bool takes_control; /* see control_lines.h */
	char *target_text;  /* the request's `command`, with --all or --cgroup */
	char id[24];        /* the trial's, in decimal, once it has started */
};

/* Returns 0, or an exit status after logging why. *recording must be cleared afterwards in any case. */
int recording_init(struct recording *recording, const struct options *options, bool needs_pids);
void recording_clear(struct recording *recording);

/* Starts the trial, and returns when sampling is on. `ret` gets the reply, and may be NULL. */
int recording_start(struct recording *recording, struct daemon_connection *connection, Hotasm__Reply **ret);

/* Stops the trial and gets its file, even from a daemon that has restarted since. It warns if the trial was cut short,
 * and after an outage the connection's failure says how to get the profile later. */
int recording_stop(struct recording *recording, struct daemon_connection *connection, byte_vec *file);

/* Gets the file of the samples since a time, which is 0 or the until_ns of an earlier reply; see FetchSince in
 * proto/control.proto. After a failure nothing is lost, and the same time can be asked for again. */
int recording_fetch_since(struct recording *recording, struct daemon_connection *connection, uint64_t since_ns,
			  Hotasm__Reply **ret, byte_vec *file);

/* Removes a transient trial now, if the daemon is still connected. Closing the connection would remove it too, but
 * only after this command may have exited. */
void recording_discard(struct recording *recording, struct daemon_connection *connection);

/* Waits until the trial ends, the user interrupts, or stop_fd (unless -1) is readable, or with --control has ended;
 * then stops it and gets its file. */
int recording_finish(struct recording *recording, struct daemon_connection *connection, int stop_fd, byte_vec *file);

/* Blocks SIGINT and SIGTERM, and returns a signalfd to read them from. */
int recording_catch_signals(void);
