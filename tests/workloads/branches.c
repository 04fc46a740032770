/* Recurses down a different path each time, so that nearly every sample has a stack of its own. */
#include "workload.h"

DEFINE_SPINNER(at_the_bottom)

typedef uint64_t step(uint64_t path, int depth);
static step *volatile steps[2];

#define DEFINE_STEP(name, mark) \
	static uint64_t name(uint64_t path, int depth) \
	{ \
		return (depth ? steps[path >> depth & 1](path, depth - 1) : at_the_bottom(2000)) * (mark); \
	}

DEFINE_STEP(left, 3)
DEFINE_STEP(right, 5)

int main(void)
{
	steps[0] = left;
	steps[1] = right;
	be_ready();
	for (uint64_t path = 1;; path = path * 6364136223846793005U + 1)
		left(path >> 32, 17);
}
