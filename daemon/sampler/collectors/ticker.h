/* Schedules the ticks at which threads are polled: one in each interval, at a random moment of it.
 *
 * Ticks at fixed times fall in step with a periodic thread, and then always find it at the same point of its period.
 * With this stratified sampling every moment is as likely as any other, and the frequency is still exact. */
#pragma once

#include "common/base.h"

/* With due_ns at 0, the first tick is at once. */
struct ticker {
	uint64_t due_ns;
	uint64_t covered_until_ns; /* the end of the last interval that a tick stood for */
	unsigned short random[3];  /* the state of erand48() */
};

/* Takes the tick that is due, and sets the next. Returns the time that it stands for: the interval, and any others
 * that were missed because the tick is late. */
uint64_t ticker_take(struct ticker *ticker, uint64_t now_ns, uint64_t interval_ns);

/* Leaves out a span of time. To start afresh instead would put a tick at the very start of whatever follows it. */
void ticker_postpone(struct ticker *ticker, uint64_t ns);
