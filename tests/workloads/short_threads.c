/* Does the same work three times: in 1,000 threads that each live for less than a sampling period, in the main thread
 * between those, and in the main thread alone. It prints the CPU time of the whole process, in ns. */
#include <pthread.h>

#include "workload.h"

#define THREADS 1000
#define ROUNDS 100000

DEFINE_SPINNER(in_threads)
DEFINE_SPINNER(between_threads)
DEFINE_SPINNER(alone)

static void *run(void *unused)
{
	in_threads(ROUNDS);
	return unused;
}

int main(void)
{
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;
		require(pthread_create(&thread, NULL, run, NULL) == 0, "pthread_create");
		pthread_join(thread, NULL);
		between_threads(ROUNDS);
	}
	alone((uint64_t)THREADS * ROUNDS);
	printf("%.0f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID) * 1e9);
}
