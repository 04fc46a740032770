/* Warns of what the kernel and the hardware did to a trial's samples: throttling, multiplexing, hybrid cores, imprecise
 * stacks, and time or threads that this daemon may not see. */
#pragma once

#include "daemon/sampler/targets/attachment.h"

/* Queues a warning for each way in which the kernel's samples fall short of what was asked for. counter_samples has
 * the number of samples of each of the plan's counters. */
void caveats_report(const struct attachment *attachment, const uint64_t *counter_samples, struct send_queue *queue);
