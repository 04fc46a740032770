/* Compiled twice, under two file names and once with -DMAIN, it has two static functions of one name. They take 75% and
 * 25% of the time. */
static __attribute__((noinline)) void helper(long rounds)
{
	for (long x = 1; rounds--;)
		__asm__ volatile("imul $3, %0" : "+r"(x));
}

#ifndef MAIN
void first(long rounds)
{
	helper(rounds);
}
#else
#include "workload.h"

void first(long rounds);

int main(void)
{
	be_ready();
	for (;;) {
		first(300000);
		helper(100000);
	}
}
#endif
