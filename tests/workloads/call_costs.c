/* Spends a quarter of its time below one call of burn() and three quarters below another, at the end of a recursion.
 * Each caller works a little itself, so that it has samples and a listing. */

#include "workload.h"

/* gcc neither inlines nor clones such a function. */
// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes)
#define WHOLE __attribute__((noipa))

static volatile long sink;

WHOLE void burn(long count)
{
	while (count-- > 0)
		sink++;
}

WHOLE void twice(void)
{
	burn(2000);
	for (int i = 0; i < 200; i++)
		sink++;
	burn(6000);
	sink++;
}

WHOLE void descend(int depth) // NOLINT(misc-no-recursion)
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
