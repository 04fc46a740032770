/* Spends a quarter of its time below one call of burn() and three quarters below another, at the end of a recursion.
 * Each caller works a little itself, so that it has samples and a listing. */

#include "workload.h"

static volatile long sink;

__attribute__((noipa)) void burn(long count)
{
	while (count-- > 0)
		sink++;
}

__attribute__((noipa)) void twice(void)
{
	burn(2000);
	for (int i = 0; i < 200; i++)
		sink++;
	burn(6000);
	sink++;
}

__attribute__((noipa)) void descend(int depth)
{
	for (int i = 0; i < 200 && depth == 0; i++)
		sink++;
	if (depth > 0)
		descend(depth - 1);
	else
		twice();
	sink++;
}

int main(void)
{
	be_ready();
	for (;;)
		descend(3);
}
