/* Half of the page faults are in 1,000 short threads, and half in one long one. */
#include <pthread.h>
#include <sys/mman.h>

#include "workload.h"

#define THREADS 1000
#define PAGES 200
#define PAGE_BYTES 4096

static inline __attribute__((always_inline)) void fault(char value)
{
	volatile char *pages =
		mmap(NULL, (size_t)PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(pages != MAP_FAILED, "mmap");
	/* A huge page would take the place of many faults. */
	madvise((void *)pages, (size_t)PAGES * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (size_t page = 0; page < PAGES; page++)
		pages[page * PAGE_BYTES] = value;
	munmap((void *)pages, (size_t)PAGES * PAGE_BYTES);
}

__attribute__((noinline)) void *in_short_thread(void *unused)
{
	fault(1);
	return unused;
}

__attribute__((noinline)) void in_long_thread(void)
{
	for (int i = 0; i < THREADS; i++)
		fault(2);
}

int main(void)
{
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;
		require(pthread_create(&thread, NULL, in_short_thread, NULL) == 0, "pthread_create");
		require(pthread_join(thread, NULL) == 0, "pthread_join");
	}
	in_long_thread();
	return 0;
}
