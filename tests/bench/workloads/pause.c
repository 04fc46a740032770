/* Reads the clock in a loop for 50 ms, and prints the median of the gaps over a microsecond, in ns, for each line of
 * input. With an argument, it has a timer of that frequency that records nothing. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "../../workloads/workload.h"

#define MAX_GAPS 100000

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_gap(void)
{
	static double gaps[MAX_GAPS];
	size_t count = 0;
	double last = seconds_on(CLOCK_MONOTONIC), end = last + 0.05;
	while (last < end && count < MAX_GAPS) {
		double now = seconds_on(CLOCK_MONOTONIC);
		if (now - last > 1e-6)
			gaps[count++] = now - last;
		last = now;
	}
	qsort(gaps, count, sizeof(*gaps), compare);
	return gaps[count / 2];
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_CPU_CLOCK,
						.sample_freq = strtoull(argv[1], NULL, 10), .freq = 1 };
		require(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0, "perf_event_open");
	}
	be_ready();
	for (char line[16]; fgets(line, sizeof(line), stdin); fflush(stdout))
		printf("%.0f\n", 1e9 * median_gap());
	return 0;
}
