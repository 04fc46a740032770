#include "daemon/sampler/events/throttle.h"

/* The kernel's HZ. */
static uint64_t ticks_per_second(struct throttle_limit limit)
{
	return (NS_PER_S + limit.tick_ns / 2) / limit.tick_ns;
}

/* The kernel's max_samples_per_tick. */
static uint64_t samples_per_tick(struct throttle_limit limit)
{
	return (limit.max_hz + ticks_per_second(limit) - 1) / ticks_per_second(limit);
}

uint64_t throttle_safe_hz(struct throttle_limit limit)
{
	/* A tenth is left for ticks that come late. */
	uint64_t safe_hz = (samples_per_tick(limit) - 1) * ticks_per_second(limit) * 9 / 10;
	return safe_hz > 0 ? safe_hz : MAX(limit.max_hz / 4, 1);
}

bool throttle_can_hit(struct throttle_limit limit, uint64_t frequency_hz)
{
	return frequency_hz > (samples_per_tick(limit) - 1) * ticks_per_second(limit);
}

bool throttle_watch_note(struct throttle_watch *watch, struct throttle_limit limit, pid_t tid, unsigned event_id,
			 uint64_t time_ns)
{
	__auto_type slot = &watch->slots[((unsigned)tid * 31 + event_id) % THROTTLE_SLOTS];
	if (slot->tid != tid || slot->event_id != event_id || time_ns - slot->start_ns >= limit.tick_ns) {
		slot->tid = tid;
		slot->event_id = event_id;
		slot->start_ns = time_ns;
		slot->samples = 0;
	}
	return ++slot->samples == samples_per_tick(limit);
}
