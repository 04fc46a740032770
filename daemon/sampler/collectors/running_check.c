#include "daemon/sampler/collectors/running_check.h"

#include <fcntl.h>

#include "common/cursor.h"
#include "common/os/io.h"

#define MIN_TICKS 30
#define DEVIATIONS 4.5
#define MIN_VARIANCE 0.1    /* near 0% and 100%, counts stray further than the normal distribution says */
#define MIN_DIFFERENCE 0.03 /* schedstat leaves out interrupts and the current time slice */

uint64_t running_check_read(pid_t pid, pid_t tid)
{
	char path[64], text[96];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", pid, tid);
	if (io_read_text(AT_FDCWD, path, text, sizeof(text)) <= 0)
		return 0;
	struct cursor input = cursor_of_text(text);
	uint64_t on_cpu_ns, waiting_ns;
	if (cursor_decimal(&input, &on_cpu_ns) < 0 || !cursor_accept(&input, " ") ||
	    cursor_decimal(&input, &waiting_ns) < 0)
		return 0;
	return on_cpu_ns + waiting_ns;
}

void running_check_note(struct running_check *check, bool is_running, uint64_t weight_ns)
{
	check->all_ns += (double)weight_ns;
	check->running_ns += is_running ? (double)weight_ns : 0;
	check->sum_of_squares += (double)weight_ns * (double)weight_ns;
}

bool running_check_is_behind(const struct running_check *check, uint64_t runnable_ns, uint64_t weight_ns)
{
	if (check->start_ns == 0 || runnable_ns < check->start_runnable_ns)
		return false;
	return (double)(runnable_ns - check->start_runnable_ns) >= check->running_ns + (double)weight_ns;
}

bool running_check_fails(struct running_check *check, uint64_t now_ns, uint64_t runnable_ns, struct running_shares *ret)
{
	if (runnable_ns == 0)
		return false;
	/* Begin the check, or begin it again if the runnable time went down: the tid then belongs to a new thread. */
	if (check->start_ns == 0 || runnable_ns < check->start_runnable_ns) {
		*check = (struct running_check){ now_ns, runnable_ns };
		return false;
	}
	/* The effective sample size (Kish's), which is below the number of ticks when their weights differ. */
	double ticks = check->all_ns > 0 ? check->all_ns * check->all_ns / check->sum_of_squares : 0;
	if (ticks < MIN_TICKS || now_ns <= check->start_ns)
		return false;

	double sampled = check->running_ns / check->all_ns;
	double counted = MIN((double)(runnable_ns - check->start_runnable_ns) / (double)(now_ns - check->start_ns), 1);
	double excess = MAX(sampled - counted, counted - sampled) - MIN_DIFFERENCE;
	double variance = MAX(counted * (1 - counted), MIN_VARIANCE) / ticks;
	if (excess <= 0 || excess * excess <= DEVIATIONS * DEVIATIONS * variance)
		return false;
	*ret = (struct running_shares){ sampled, counted };
	return true;
}
