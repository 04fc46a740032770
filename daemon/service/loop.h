/* One-shot timers on the service's sd-event loop. Every part of the service may include this. */
#pragma once

#include <systemd/sd-event.h>

#include "common/base.h"
#include "common/bounds.h"

#define TIMER_ACCURACY_US 10000

/* Makes `handler` run once after delay_ns. A timer that *timer holds already is cancelled. */
static inline void loop_set_timer(sd_event *loop, sd_event_source **timer, uint64_t delay_ns,
				  sd_event_time_handler_t handler, void *context)
{
	*timer = sd_event_source_disable_unref(*timer);
	sd_event_add_time_relative(loop, timer, CLOCK_MONOTONIC, delay_ns / NS_PER_US, TIMER_ACCURACY_US, handler,
				   context);
}
