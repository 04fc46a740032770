/* Spends its time in an inlined function, reached through direct recursion, mutual recursion and plain calls. */

#include "workload.h"

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void count_up(int times)
{
	for (int i = 0; i < times; i++)
		sink += i;
}

__attribute__((noinline)) void leaf(int times)
{
	count_up(times);
}

// NOLINTBEGIN(misc-no-recursion)
void odd(int depth);

__attribute__((noinline)) void even(int depth)
{
	if (depth > 0)
		odd(depth - 1);
	else
		leaf(300000);
}

__attribute__((noinline)) void odd(int depth)
{
	count_up(10000);
	even(depth - 1);
}

__attribute__((noinline)) void descend(int depth)
{
	count_up(10000);
	if (depth > 0)
		descend(depth - 1);
}

// NOLINTEND(misc-no-recursion)

int main(void)
{
	be_ready();
	for (;;) {
		even(20);
		descend(20);
		leaf(150000);
	}
}
