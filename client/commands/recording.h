/* A request to start a trial, made from the command line. */
#pragma once

#include "client/commands/link.h"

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
int recording_start(struct recording *recording, struct link *link, Hotasm__Reply **ret);

/* Waits until the trial ends, the user interrupts, or stop_fd (unless -1) is readable; then stops it and gets its file.
 */
int recording_finish(struct recording *recording, struct link *link, int stop_fd, byte_vec *file);

/* Holds back the signals that ask a command to end, and returns a descriptor to read them from. */
int recording_catch_signals(void);
