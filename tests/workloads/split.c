/* Spends 70% of its time in one function and 30% in another. Usage: split [CPU-SECONDS [PERCENT-SLOWER]], where the
 * second function is the one to slow down. */
#include "workload.h"

DEFINE_SPINNER(seventy)
DEFINE_SPINNER(thirty)

int main(int argc, char **argv)
{
	double limit = argc > 1 ? strtod(argv[1], NULL) : LIFETIME_SECONDS;
	uint64_t percent = 100 + (argc > 2 ? strtoull(argv[2], NULL, 10) : 0);
	be_ready();
	for (uint64_t round = 0; cpu_seconds() < limit; round++) {
		/* Rounds of varying length cannot fall in step with the sampling. */
		uint64_t unit = 2000 + round * 7919 % 6000;
		seventy(700 * unit);
		thirty(3 * percent * unit);
	}
	return 0;
}
