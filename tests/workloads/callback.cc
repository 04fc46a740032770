// Calls through libc, which calls back, and through the C++ library.
#include <string>
#include <vector>

#include "workload.h"

__attribute__((noinline)) static int compare(const void *a, const void *b)
{
	return std::to_string(*static_cast<const int *>(a)).compare(std::to_string(*static_cast<const int *>(b)));
}

__attribute__((noinline)) static void sort_numbers(unsigned seed)
{
	std::vector<int> numbers(1000);
	for (int &number : numbers)
		number = rand_r(&seed);
	qsort(numbers.data(), numbers.size(), sizeof(int), compare);
}

int main()
{
	be_ready();
	for (unsigned round = 0;; round++)
		sort_numbers(round);
}
