/* Spends its time in a stub of the procedure linkage table, and in the vDSO. */
#include "workload.h"

int next_number(int number);

int main(void)
{
	be_ready();
	for (int sum = 0;; sum &= 0xffff) {
		for (int i = 0; i < 20; i++)
			sum = next_number(sum);
		seconds_on(CLOCK_MONOTONIC);
	}
}
