/* Takes the steps that its arguments name, in turn. "first", "hidden" and "second" each spend 0.2 s of CPU time in the
 * function of that name. "load=LIBRARY" starts a thread that loads busy.so, runs hidden() and waits; "release" has that
 * thread spend 0.2 s in the library. Any other step is a shell command. */
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

DEFINE_SPINNER(first)
DEFINE_SPINNER(hidden)
DEFINE_SPINNER(second)

static pthread_barrier_t barrier;

static void spend(uint64_t (*function)(uint64_t))
{
	for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;)
		function(500000);
}

static void *load(void *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void *function = library ? dlsym(library, "in_busy") : NULL;
	require(function != NULL, path);
	spend(hidden);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	spend((uint64_t(*)(uint64_t))function);
	return NULL;
}

static void run_shell(char *command)
{
	pid_t pid;
	int status;
	require(posix_spawn(&pid, "/bin/sh", NULL, NULL, (char *[]){ "sh", "-c", command, NULL }, environ) == 0, "sh");
	require(waitpid(pid, &status, 0) == pid && status == 0, command);
}

int main(int argc, char **argv)
{
	alarm(LIFETIME_SECONDS);
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_t thread = 0;
	for (char **step = argv + 1; step < argv + argc; step++) {
		if (strcmp(*step, "first") == 0) {
			spend(first);
		} else if (strcmp(*step, "hidden") == 0) {
			spend(hidden);
		} else if (strcmp(*step, "second") == 0) {
			spend(second);
		} else if (strncmp(*step, "load=", 5) == 0) {
			require(pthread_create(&thread, NULL, load, *step + 5) == 0, "pthread_create");
			pthread_barrier_wait(&barrier);
		} else if (strcmp(*step, "release") == 0) {
			pthread_barrier_wait(&barrier);
			pthread_join(thread, NULL);
		} else {
			run_shell(*step);
		}
	}
	return 0;
}
