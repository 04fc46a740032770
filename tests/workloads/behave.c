/* Does one of the things that make a process hard to profile. Usage: behave HOW [ARGUMENTS] */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

DEFINE_SPINNER(first_work)
DEFINE_SPINNER(second_work)

static char **arguments;

static double number(int index)
{
	return strtod(arguments[index], NULL);
}

static void spin_for(uint64_t (*work)(uint64_t), double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		work(200000);
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 65536);
	require(pthread_create(&thread, &attributes, run, argument) == 0, "pthread_create");
	return thread;
}

static void *spin_first(void *name)
{
	prctl(PR_SET_NAME, name);
	spin_for(first_work, LIFETIME_SECONDS);
	return NULL;
}

static void *spin_second(void *name)
{
	prctl(PR_SET_NAME, name);
	spin_for(second_work, LIFETIME_SECONDS);
	return NULL;
}

static void two_threads(void)
{
	start_thread(spin_first, arguments[0] ? arguments[0] : "first");
	start_thread(spin_second, "second");
	be_ready();
	pause();
}

static void main_exits(void)
{
	start_thread(spin_first, "survivor");
	be_ready();
	pthread_exit(NULL);
}

static void not_dumpable(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	be_ready();
	spin_first("behave");
}

static void idle(void)
{
	be_ready();
	pause();
}

/* FILE SECONDS: one function and then the other, for so long by the clock on the wall. */
static void phases(void)
{
	be_ready();
	await_file(arguments[0]);
	for (double end = seconds_on(CLOCK_MONOTONIC) + number(1); seconds_on(CLOCK_MONOTONIC) < end;)
		first_work(200000);
	spin_second("behave");
}

/* Prints the thread's name and its own CPU time in ns. */
static void *timed_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	spin_for(first_work, strcmp(name, "heavy") == 0 ? 1.6 : 0.8);
	printf("%s %.0f\n", (const char *)name, cpu_seconds() * 1e9);
	return NULL;
}

/* FILE: two new threads with a load of 2 to 1. */
static void late_threads(void)
{
	be_ready();
	await_file(arguments[0]);
	pthread_t heavy = start_thread(timed_thread, "heavy"), light = start_thread(timed_thread, "light");
	pthread_join(heavy, NULL);
	pthread_join(light, NULL);
}

/* FILE (LIBRARY FUNCTION)...: loads each library in turn, which puts each where the last one was. */
static void load(void)
{
	be_ready();
	await_file(arguments[0]);
	for (char **pair = arguments + 1; *pair; pair += 2) {
		void *library = dlopen(pair[0], RTLD_NOW);
		require(library != NULL, pair[0]);
		spin_for((uint64_t(*)(uint64_t))dlsym(library, pair[1]), 0.4);
		dlclose(library);
	}
}

/* FILE PROGRAM...: works, and then becomes another program. */
static void then_exec(void)
{
	be_ready();
	await_file(arguments[0]);
	spin_for(first_work, 0.3);
	execv(arguments[1], arguments + 1);
}

static void brief(void)
{
	spin_for(second_work, number(0));
}

/* FILE COUNT PROGRAM...: runs a program so many times, two at once. */
static void spawn(void)
{
	be_ready();
	await_file(arguments[0]);
	for (int i = 0; i < (int)number(1); i++) {
		if (fork() == 0) {
			execv(arguments[2], arguments + 2);
			_exit(99);
		}
		if (i > 0)
			wait(NULL);
	}
	wait(NULL);
}

/* Moves its own text to anonymous memory, as programs do to get huge pages. */
static void copy_text(void)
{
	extern char _init[], _fini[];
	char *start = _init - (uintptr_t)_init % 4096;
	size_t size = ((size_t)(_fini - start) / 4096 + 1) * 4096;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(copy != MAP_FAILED, "mmap");
	memcpy(copy, start, size);
	require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
	be_ready();
	spin_first("behave");
}

__attribute__((noinline)) void touch_pages(char *memory, size_t size)
{
	for (size_t i = 0; i < size; i += 4096)
		((volatile char *)memory)[i] = 1;
}

static void fault(void)
{
	be_ready();
	for (size_t size = 1 << 20;; first_work(1000000)) {
		char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		require(memory != MAP_FAILED, "mmap");
		touch_pages(memory, size);
		munmap(memory, size);
	}
}

static void in_kernel(void)
{
	static char buffer[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY);
	be_ready();
	while (fd >= 0 && read(fd, buffer, sizeof(buffer)) > 0)
		first_work(20000);
}

/* FILE COUNT: makes so many executable mappings. */
static void map_many(void)
{
	be_ready();
	await_file(arguments[0]);
	for (int i = 0; i < (int)number(1); i++)
		require(mmap(NULL, 4096, PROT_EXEC | (i % 2 ? PROT_READ : PROT_WRITE), MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0) != MAP_FAILED,
			"mmap");
	say("mapped");
	spin_first("behave");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "two-threads", two_threads },
		{ "main-exits", main_exits },
		{ "not-dumpable", not_dumpable },
		{ "idle", idle },
		{ "phases", phases },
		{ "late-threads", late_threads },
		{ "load", load },
		{ "then-exec", then_exec },
		{ "brief", brief },
		{ "spawn", spawn },
		{ "copy-text", copy_text },
		{ "fault", fault },
		{ "in-kernel", in_kernel },
		{ "map-many", map_many },
	};
	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(ways[0]); i++) {
		if (strcmp(argv[1], ways[i].name) == 0) {
			ways[i].run();
			return 0;
		}
	}
	return 2;
}
