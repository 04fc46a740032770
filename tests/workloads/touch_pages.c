/* Causes a known number of page faults. Usage: touch_pages THREADS [FILE]
 * Once FILE exists, each of THREADS waiting threads touches PAGES new pages, and so does a thread and a child that
 * each of them starts. Without FILE it begins at once, and ends afterwards. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define PAGES 500
#define PAGE_BYTES 4096

static pthread_barrier_t start;

static void *touch(void *unused)
{
	size_t size = (size_t)PAGES * PAGE_BYTES;
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(pages != MAP_FAILED, "mmap");
	/* A huge page would take the place of many faults. */
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += PAGE_BYTES)
		pages[offset] = 1;
	munmap((void *)pages, size);
	return unused;
}

static void *run(void *unused)
{
	pthread_barrier_wait(&start);
	touch(NULL);
	pthread_t thread;
	require(pthread_create(&thread, NULL, touch, NULL) == 0 && pthread_join(thread, NULL) == 0, "a thread");
	pid_t child = fork();
	if (child == 0) {
		touch(NULL);
		_exit(0);
	}
	require(waitpid(child, NULL, 0) == child, "a child");
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[1000];
	unsigned count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
	require(count > 0 && count <= 1000, "arguments");
	pthread_barrier_init(&start, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		require(pthread_create(&threads[i], NULL, run, NULL) == 0, "pthread_create");
	if (argc > 2) {
		be_ready();
		await_file(argv[2]);
	}
	pthread_barrier_wait(&start);
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	if (argc > 2) {
		say("done");
		pause();
	}
}
