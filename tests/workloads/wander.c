/* Recurses 400 deep through call sites that it picks at random, so that nearly every sampled stack is new. */
#include <stdint.h>
#include <stdio.h>

static uint64_t state = 1;
static volatile uint64_t sink;

__attribute__((noinline)) static void wander(int depth) // NOLINT(misc-no-recursion)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	if (depth == 0) {
		for (int i = 0; i < 20000; i++)
			sink++;
	} else if (state >> 63) {
		wander(depth - 1);
		sink++;
	} else {
		sink++;
		wander(depth - 1);
		sink--;
	}
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		wander(400);
}
