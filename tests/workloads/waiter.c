/* A thread that spins in one function and sleeps in another. Usage: waiter SPIN-MICROSECONDS SLEEP-MICROSECONDS
 * The main thread rests inside a signal handler. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "workload.h"

#define KEEP_FRAME() __asm__ volatile("")

static double spin_seconds, sleep_seconds;

__attribute__((noinline)) void spinning(double until)
{
	while (seconds_on(CLOCK_MONOTONIC) < until)
		for (int i = 0; i < 200; i++)
			KEEP_FRAME();
}

__attribute__((noinline)) void sleeping(double until)
{
	struct timespec time = { (time_t)until, (long)((until - (double)(time_t)until) * 1e9) };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	KEEP_FRAME();
}

static void *alternate(void *unused)
{
	prctl(PR_SET_NAME, "alternating");
	double time = seconds_on(CLOCK_MONOTONIC);
	for (;;) {
		spinning(time + spin_seconds);
		time += spin_seconds + sleep_seconds;
		sleeping(time);
	}
	return unused;
}

__attribute__((noinline)) void in_handler(int number)
{
	alarm(LIFETIME_SECONDS + number);
	write(STDOUT_FILENO, "ready\n", strlen("ready\n"));
	pause();
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	pthread_t thread;
	require(argc == 3, "arguments");
	spin_seconds = strtod(argv[1], NULL) / 1e6;
	sleep_seconds = strtod(argv[2], NULL) / 1e6;
	require(pthread_create(&thread, NULL, alternate, NULL) == 0, "pthread_create");
	signal(SIGUSR1, in_handler);
	raise(SIGUSR1);
	return 0;
}
