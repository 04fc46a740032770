/* Spends its time at the bottom of a recursion. A stack has 1,000 frames, and 4,000 with the inlined functions. */

#include "workload.h"

#define INLINED static inline __attribute__((always_inline))

static volatile unsigned long sink;

__attribute__((noinline)) void bottom(void)
{
	for (int i = 0; i < 10000000; i++)
		sink += i;
}

// NOLINTBEGIN(misc-no-recursion)
void descend(int depth);

INLINED void third(int depth)
{
	descend(depth - 1);
	sink++;
}

INLINED void second(int depth)
{
	third(depth);
	sink++;
}

INLINED void first(int depth)
{
	second(depth);
	sink++;
}

__attribute__((noinline)) void descend(int depth)
{
	if (depth > 0)
		first(depth);
	else
		bottom();
}

// NOLINTEND(misc-no-recursion)

int main(void)
{
	be_ready();
	for (;;)
		descend(1000);
}
