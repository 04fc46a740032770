/* Access to perf_event_open(2), and to what sysfs and /proc say about CPUs and PMUs. Tests replace struct perf_host to
 * stand in for hardware that they lack. */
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

/* One kind of core of a hybrid CPU, with its own PMU. A machine whose cores are all alike has at most one. */
struct core_type {
	char name[32];
	uint32_t pmu_type;
	int_vec cpus;
};

/* Reads a list such as "0-3,8" from a file under sysfs. */
int perf_host_read_cpus(const struct perf_host *host, const char *path, int_vec *ret);

/* Lists the core types, ordered by name, and returns how many there are. The caller frees their lists of CPUs. */
size_t perf_host_core_types(const struct perf_host *host, struct core_type ret[MAX_CORE_TYPES]);

/* The highest frequency that the kernel allows now. It lowers that by itself when samples take long. */
uint64_t perf_host_max_hz(void);

/* The length of the kernel's timer tick. */
uint64_t perf_host_tick_ns(void);

/* The highest clock rate of any of these CPUs, or 0 if there is no cpufreq driver, as in most virtual machines. */
uint64_t perf_host_max_clock_hz(const struct perf_host *host, const int_vec *cpus);

/* Opens an event for all that runs on a CPU, or only for the members of a cgroup unless cgroup_fd is -1. */
int perf_host_open_on_cpu(const struct perf_event_attr *attr, int cpu, int cgroup_fd);

/* Opens an event on this thread and closes it again. Returns 0, or why the kernel refused it. */
int perf_host_try_open(const struct perf_host *host, const struct perf_event_attr *attr);

/* A disabled event that counts nothing, on the clock of now_ns(). */
struct perf_event_attr perf_host_dummy(void);
