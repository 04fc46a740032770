/* Does a fixed amount of work in two functions, so that its cost is known. Usage: gate PARSE RENDER, where each is the
 * amount of that function's work, in units of ten million steps. */
#include <stdlib.h>

#define WORK(name, shift) \
	__attribute__((noinline)) unsigned long name(long n) \
	{ \
		unsigned long s = 1; \
		for (n *= 1000000; n > 0; n--) \
			s = s * 6364136223846793005UL + (s >> shift); \
		return s; \
	}
WORK(parse, 7)
WORK(render, 9)

volatile unsigned long sink;

int main(int argc, char **argv)
{
	for (int i = 0; i < 10 && argc == 3; i++)
		sink = parse(strtol(argv[1], NULL, 10)) + render(strtol(argv[2], NULL, 10));
}
