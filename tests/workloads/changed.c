/* A short program in two versions. With -DNEW one loop makes a call that was inlined, one function gives way to
 * another, and the rest stays as it was. */
#include "workload.h"

#define COUNT 4096

#ifdef NEW
#define INLINING __attribute__((noipa))
#define PHASE fresh
#else
#define INLINING inline __attribute__((always_inline))
#define PHASE gone
#endif

uint32_t values[COUNT];

/* Some processors take samples only right after slow instructions, so it has several in a row. */
static INLINING uint32_t step(uint32_t value)
{
	uint32_t mixed = (value ^ value >> 3) + 77;
	return mixed * mixed * value;
}

__attribute__((noinline)) void update(void)
{
	for (int i = 0; i < COUNT; i++)
		values[i] = step(values[i]);
}

#define DEFINE_PHASE(name) DEFINE_SPINNER(name)
DEFINE_PHASE(PHASE)
DEFINE_SPINNER(steady)

int main(void)
{
	for (int round = 0; round < 20000; round++) {
		update();
		values[0] += PHASE(800) + steady(800);
	}
	return 0;
}
