/* The machine's side of perf events, replaceable so that tests can stand in for hardware that they lack. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/messages.h"

#define MAX_PRECISE 3 /* the highest precise_ip */

struct perf_host {
	const char *sysfs;
	/* As perf_event_open(2), with a negative errno on failure. */
	int (*open)(const struct perf_event_attr *attr, pid_t tid, int cpu);
};

extern const struct perf_host perf_host_real;

/* One PMU for each kind of core. A machine whose cores are all alike has none of these. */
struct core_type {
	char name[32];
	uint32_t pmu_type;
	int_vec cpus;
};

/* Reads a list such as "0-3,8" from a file under sysfs. */
int perf_host_read_cpus(const struct perf_host *host, const char *path, int_vec *ret);

/* Returns how many there are, ordered by name. The caller frees their lists of CPUs. */
size_t perf_host_core_types(const struct perf_host *host, struct core_type ret[MAX_CORE_TYPES]);

/* The highest frequency that the kernel allows now. It lowers that by itself when samples take long. */
uint64_t perf_host_max_hz(void);

/* The length of the kernel's timer tick. */
uint64_t perf_host_tick_ns(void);

/* The highest clock rate of any of these CPUs, or 0 if there is no cpufreq driver, as in most virtual machines. */
uint64_t perf_host_max_clock_hz(const struct perf_host *host, const int_vec *cpus);

/* Opens an event on this thread and closes it again. Returns 0, or why the kernel refused it. */
int perf_host_try_open(const struct perf_host *host, const struct perf_event_attr *attr);

/* A disabled event that counts nothing, on the clock of now_ns(). */
struct perf_event_attr perf_host_dummy(void);
