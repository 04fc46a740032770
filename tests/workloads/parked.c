/* Parks many threads, as a JVM on a server does, and then changes in a way that only sideband records show.
 * Usage: parked THREADS FILE HOW [ARGUMENTS]. The change begins once FILE exists. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

DEFINE_SPINNER(work)

typedef uint64_t spinner(uint64_t);

static char **arguments;
static sem_t pool_places;

static void spin_for(spinner *function, double seconds)
{
	/* A guest's CPU clock also counts the time that its host withholds, so the rounds have a least number too. */
	double end = cpu_seconds() + seconds;
	for (int round = 0; round < seconds * 2000 || cpu_seconds() < end; round++)
		function(200000);
}

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 65536);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	require(pthread_create(&thread, &attributes, run, NULL) == 0, "pthread_create");
}

static void *park(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	require(library != NULL, path);
	return library;
}

/* BUSY IDLE: two libraries take turns at one address. Only in_busy() of the first ever runs. */
static void plugins(void)
{
	for (int i = 0; i < 30; i++) {
		void *library = load(arguments[0]);
		spin_for((spinner *)dlsym(library, "in_busy"), 0.01);
		dlclose(library);
		library = load(arguments[1]);
		usleep(20000);
		dlclose(library);
	}
}

/* LIBRARY: a library that is loaded late, and is only ever a caller. */
static void late(void)
{
	void (*call_often)(spinner *, int) = (void (*)(spinner *, int))dlsym(load(arguments[0]), "call_often");
	for (double end = cpu_seconds() + 0.3; cpu_seconds() < end;)
		call_often(work, 10);
}

/* The parent exits, and its child begins to work only after that. */
static void orphan(void)
{
	pid_t parent = getpid();
	if (fork() != 0)
		return;
	while (getppid() == parent)
		usleep(10000);
	usleep(200000);
	spin_for(work, 0.3);
}

static void *work_then_idle(void *unused)
{
	spin_for(work, 0.002);
	usleep(300000);
	sem_post(&pool_places);
	return unused;
}

/* ALIVE TOTAL: threads that work, idle and end, only so many at once. */
static void pool(void)
{
	sem_init(&pool_places, 0, (unsigned)strtoul(arguments[0], NULL, 10));
	for (long i = strtol(arguments[1], NULL, 10); i > 0; i--) {
		sem_wait(&pool_places);
		start_thread(work_then_idle);
	}
}

/* PROGRAM...: children that work, and then become a program with other code at the same address. */
static void work_then_exec(void)
{
	for (int i = 0; i < 20; i++) {
		if (fork() == 0) {
			spin_for(work, 0.01);
			execv(arguments[0], arguments);
			_exit(99);
		}
		wait(NULL);
	}
}

static void *exec_program(void *unused)
{
	execv(arguments[0], arguments);
	return unused;
}

/* PROGRAM...: a thread other than the main one execs. */
static void thread_execs(void)
{
	start_thread(exec_program);
	park(NULL);
}

/* A child that hides from its own user. It is born so, or it might be checked before it has hidden. */
static void hidden_child(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	if (fork() == 0) {
		usleep(300000);
		spin_for(work, 0.3);
		_exit(0);
	}
	prctl(PR_SET_DUMPABLE, 1);
	wait(NULL);
}

static void map_code(long count)
{
	static int parity;
	/* Neighbours with the same protection would merge. */
	while (count-- > 0)
		require(mmap(NULL, 4096, PROT_EXEC | (++parity % 2 ? PROT_READ : PROT_WRITE),
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
			"mmap");
}

/* Starts with 30,000 mappings, and works while it adds more and runs code in each. */
static void keep_mapping(void)
{
	for (int i = 0; i < 500; i++) {
		/* dec %rdi; jnz to the start; ret */
		static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
		void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		require(page != MAP_FAILED, "mmap");
		memcpy(page, loop, sizeof(loop));
		require(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0, "mprotect");
		spin_for((spinner *)page, 0.001);
		spin_for(work, 0.001);
	}
}

/* FILE LIBRARY: overruns the sideband rings, then changes unseen: it starts a child, and ends some threads. Both
 * processes work once FILE exists. */
static void overrun(void)
{
	for (int i = 0; i < 50; i++)
		start_thread(work_then_idle);
	/* All on one CPU, since each has a ring of its own. */
	cpu_set_t own;
	CPU_ZERO(&own);
	CPU_SET(sched_getcpu(), &own);
	sched_setaffinity(0, sizeof(own), &own);
	map_code(10000);
	spinner *function = (spinner *)dlsym(load(arguments[1]), "in_busy");
	if (fork() == 0) {
		prctl(PR_SET_NAME, "unseen");
		await_file(arguments[0]);
		usleep(500000);
		spin_for(work, 0.2);
		_exit(0);
	}
	spin_for(work, 0.05);
	say("overrun");
	await_file(arguments[0]);
	spin_for(function, 0.2);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "plugins", plugins },
		{ "late", late },
		{ "orphan", orphan },
		{ "pool", pool },
		{ "work-then-exec", work_then_exec },
		{ "thread-execs", thread_execs },
		{ "hidden-child", hidden_child },
		{ "keep-mapping", keep_mapping },
		{ "overrun", overrun },
	};
	require(argc >= 4, "arguments");
	arguments = argv + 4;
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
		start_thread(park);
	if (strcmp(argv[3], "keep-mapping") == 0)
		map_code(30000);
	be_ready();
	await_file(argv[2]);
	for (size_t i = 0; i < sizeof(ways) / sizeof(ways[0]); i++) {
		if (strcmp(argv[3], ways[i].name) == 0) {
			ways[i].run();
			return 0;
		}
	}
	return 2;
}
