/* A request to start a trial, made from the command line. */
#pragma once

#include "client/commands/daemon_connection.h"

struct recording {
	Hotasm__Start request;
	u32_vec pids, tids;
	VEC(Hotasm__EventSpec *) events;
	char id[24]; /* once it has started */
};

/* Returns 0, or an exit status after logging why. *recording must be cleared afterwards in any case. */
int recording_init(struct recording *recording, const struct options *options, bool needs_pids);
void recording_clear(struct recording *recording);

/* Returns when sampling is on. `ret` may be NULL. */
int recording_start(struct recording *recording, struct daemon_connection *connection, Hotasm__Reply **ret);

/* Stops the trial and gets its file, even from a daemon that has restarted since. It warns if the trial was cut short,
 * and after an outage the connection's failure says how to get the profile later. */
int recording_stop(struct recording *recording, struct daemon_connection *connection, byte_vec *file);

/* Removes a transient trial, if the daemon is there to do so. The end of the connection removes it too, but later. */
void recording_discard(struct recording *recording, struct daemon_connection *connection);

/* Waits until the trial ends, the user interrupts, or stop_fd (unless -1) is readable; then stops it and gets its file.
 */
int recording_finish(struct recording *recording, struct daemon_connection *connection, int stop_fd, byte_vec *file);

/* Holds back the signals that ask a command to end, and returns a descriptor to read them from. */
int recording_catch_signals(void);
