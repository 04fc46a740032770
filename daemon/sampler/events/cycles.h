/* Probes the CPU's cycle counter: whether it counts, and how fast, which turns a frequency into a fixed period. */
#pragma once

#include "daemon/sampler/events/event_plan.h"

/* Whether the machine has working hardware counters. Some virtual machines open the event and then count nothing. */
bool cycles_are_counted(const struct event_plan *plan);

/* The clock rate of the fastest CPU, so that none samples faster than the frequency and its limits allow. Without a
 * cpufreq driver it is measured, or failing that, guessed. */
uint64_t cycles_per_second(const struct event_plan *plan);
