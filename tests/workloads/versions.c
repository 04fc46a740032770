/* One loop, of which macros and the compiler's flags make several versions. */
#include "workload.h"

#define COUNT 4096
#ifndef FACTOR
#define FACTOR 77
#endif
#ifndef INLINING
#define INLINING inline __attribute__((always_inline))
#endif

#ifdef MOVED
DEFINE_SPINNER(unused)
uint32_t unused_values[999] = { 1 };
#endif

uint32_t values[COUNT];

static INLINING uint32_t step(uint32_t value)
{
	return (value ^ value >> 3) + FACTOR;
}

__attribute__((noinline)) void update(void)
{
	for (int i = 0; i < COUNT; i++)
		values[i] = step(values[i]);
}

int main(void)
{
	be_ready();
	for (;;)
		update();
}
