/* Moves the middle of its text to anonymous memory, as programs do to get huge pages, and then runs there. */
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define HUGE_PAGE (1 << 21)

__attribute__((noinline, section(".big"), aligned(HUGE_PAGE))) void hot_loop(void)
{
	for (long x = 1;;)
		__asm__ volatile("imul $3, %0" : "+r"(x));
}
__asm__(".section .big, \"ax\"\n .balign 1 << 21\n .text");

int main(void)
{
	char *copy = mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, hot_loop, HUGE_PAGE);
	mprotect(copy, HUGE_PAGE, PROT_READ | PROT_EXEC);
	if (mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, hot_loop) != hot_loop)
		return 1;
	be_ready();
	hot_loop();
}
