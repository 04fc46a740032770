#include "daemon/sampler/events/perf_host.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/os/clock.h"
#include "common/os/io.h"

#define MAX_CPUS 8192

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

const struct perf_host perf_host_real = { "/sys", open_event };

int perf_host_read_cpus(const struct perf_host *host, const char *path, int_vec *ret)
{
	char text[4096];
	_cleanup_free_ char *full_path = xasprintf("%s/%s", host->sysfs, path);
	int r = io_read_text(AT_FDCWD, full_path, text, sizeof(text));
	if (r < 0)
		return r;

	struct cursor input = cursor_of_text(text);
	for (uint64_t first, last; cursor_decimal(&input, &first) == 0; cursor_accept(&input, ",")) {
		if (!cursor_accept(&input, "-") || cursor_decimal(&input, &last) < 0)
			last = first;
		for (uint64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
			vec_add(ret, (int)cpu);
	}
	return ret->count > 0 ? 0 : -ENODATA;
}

static int compare_core_types(const void *a, const void *b)
{
	return strcmp(((const struct core_type *)a)->name, ((const struct core_type *)b)->name);
}

size_t perf_host_core_types(const struct perf_host *host, struct core_type ret[MAX_CORE_TYPES])
{
	_cleanup_free_ char *devices = xasprintf("%s/bus/event_source/devices", host->sysfs);
	_cleanup_(closedirp) DIR *directory = io_open_directory(AT_FDCWD, devices);
	size_t count = 0;
	for (const struct dirent *entry; directory && count < MAX_CORE_TYPES && (entry = readdir(directory));) {
		_cleanup_free_ char *cpus = xasprintf("bus/event_source/devices/%s/cpus", entry->d_name);
		_cleanup_free_ char *type = xasprintf("%s/type", entry->d_name);
		struct core_type found = { 0 };
		if (perf_host_read_cpus(host, cpus, &found.cpus) < 0)
			continue;
		found.pmu_type = (uint32_t)io_read_number(dirfd(directory), type, PERF_TYPE_RAW);
		copy_text(found.name, sizeof(found.name), entry->d_name);
		ret[count++] = found;
	}
	qsort(ret, count, sizeof(*ret), compare_core_types);
	return count;
}

uint64_t perf_host_max_hz(void)
{
	long hertz = io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", DEFAULT_MAX_FREQUENCY_HZ);
	return (uint64_t)MAX(hertz, 1);
}

uint64_t perf_host_tick_ns(void)
{
	struct timespec resolution = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return MAX(timespec_ns(resolution), NS_PER_MS);
}

uint64_t perf_host_max_clock_hz(const struct perf_host *host, const int_vec *cpus)
{
	long max_khz = 0;
	vec_foreach(cpu, cpus) {
		_cleanup_free_ char *path =
			xasprintf("%s/devices/system/cpu/cpu%d/cpufreq/cpuinfo_max_freq", host->sysfs, *cpu);
		long khz = io_read_number(AT_FDCWD, path, 0);
		max_khz = MAX(max_khz, khz);
	}
	return (uint64_t)max_khz * 1000;
}

int perf_host_open_on_cpu(const struct perf_event_attr *attr, int cpu, int cgroup_fd)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0);
	int fd = (int)syscall(SYS_perf_event_open, attr, cgroup_fd, cpu, -1, flags);
	return fd < 0 ? negative_errno() : fd;
}

int perf_host_try_open(const struct perf_host *host, const struct perf_event_attr *attr)
{
	_cleanup_close_ int fd = host->open(attr, 0, -1);
	return fd < 0 ? fd : 0;
}

struct perf_event_attr perf_host_dummy(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}
