/* What the sampler must know about one architecture's performance monitoring units (PMUs). The build links the one
 * pmu_ARCH.c of its architecture. */
#pragma once

#include "daemon/sampler/events/perf_host.h"
#include "daemon/sampler/send_queue.h"

/* Refuses the config of a raw event if it would count other users' work. */
int pmu_check_raw_config(uint64_t config, struct failure *failure);

/* Makes a generic event that of one kind of core. */
void pmu_bind_to_core_type(const struct perf_host *host, const struct core_type *core_type,
			   struct perf_event_attr *attr);

/* Whether precise events are served by a PMU other than the core's, which samples something else than they count. */
bool pmu_is_precise_separate(const struct perf_host *host);

/* Queues a warning that says how the samples of that separate PMU differ. */
void pmu_warn_of_separate_precise(struct send_queue *queue);

/* Finds a precise_ip of at least `least` at which a hardware event opens, and leaves it in *attr. Without
 * `prefers_precise` it stays at 0, unless the caller asked for more or the event opens only as a precise one. */
int pmu_choose_precise(const struct perf_host *host, unsigned least, bool prefers_precise,
		       struct perf_event_attr *attr);
