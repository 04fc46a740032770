/* Thousands of idle threads, among which busy ones keep being born and ending. Usage: crowd IDLE-THREADS FILE
 * Once FILE exists, each busy thread that is alive does the same work, and prints its id and the CPU time of it. */
#include <pthread.h>
#include <stdatomic.h>

#include "workload.h"

#define CHAINS 6

DEFINE_SPINNER(measured_work)

static atomic_int has_begun, finished;

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 65536);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	require(pthread_create(&thread, &attributes, run, NULL) == 0, "pthread_create");
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *work(void *unused)
{
	double start = cpu_seconds();
	while (cpu_seconds() < start + 0.2)
		measured_work(200000);
	printf("%d %.0f\n", gettid(), (cpu_seconds() - start) * 1e9);
	finished++;
	return unused;
}

/* Starts its successor and ends, so that the thread that does the work has a long line of ancestors. */
static void *link_in_chain(void *unused)
{
	usleep(1000 + (unsigned)gettid() % 7 * 1000);
	if (has_begun)
		return work(unused);
	start_thread(link_in_chain);
	return unused;
}

int main(int argc, char **argv)
{
	require(argc == 3, "arguments");
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
		start_thread(idle);
	for (int i = 0; i < CHAINS; i++)
		start_thread(link_in_chain);
	be_ready();
	await_file(argv[2]);
	has_begun = 1;
	while (finished < CHAINS)
		usleep(1000);
	say("done");
	pause();
}
