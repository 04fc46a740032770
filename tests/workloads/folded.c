/* Two functions with the same code, for a linker to fold. Only the second runs. */
#include "workload.h"

volatile unsigned long result;

__attribute__((noinline)) unsigned long never_called(unsigned long n)
{
	unsigned long x = n;
	while (n--)
		x = x * 6364136223846793005UL + (x >> 13);
	return x;
}

__attribute__((noinline)) unsigned long really_hot(unsigned long n)
{
	unsigned long x = n;
	while (n--)
		x = x * 6364136223846793005UL + (x >> 13);
	return x;
}

int main(int argc, char **argv)
{
	if (argc > 5)
		result = never_called(result);
	be_ready();
	for (;;)
		result = really_hot(1000000 + result % 2);
}
