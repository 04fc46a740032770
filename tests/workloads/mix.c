/* Spends its time in an inlined function. */
#include "workload.h"

static inline __attribute__((always_inline)) unsigned long mix(unsigned long state)
{
	return state * 6364136223846793005UL + (state >> 7);
}

__attribute__((noinline)) unsigned long work(unsigned long state)
{
	for (int i = 0; i < 1000000; i++)
		state = mix(state);
	return state;
}

int main(void)
{
	be_ready();
	for (unsigned long state = 1; state;)
		state = work(state);
}
