// Two lines that do the same work at 3:1, all of it inside inlined standard containers and algorithms.

#include <cstdio>
#include <numeric>
#include <vector>

__attribute__((noinline)) double add_up(const std::vector<double> &many, const std::vector<double> &few, double sum)
{
	sum = std::accumulate(many.begin(), many.end(), sum); // three quarters
	sum = std::accumulate(few.begin(), few.end(), sum);   // one quarter
	return sum;
}

int main()
{
	std::vector<double> many(30000, 1.0), few(10000, 1.0);
	std::puts("ready");
	std::fflush(stdout);
	for (volatile double sum = 0;;)
		sum = add_up(many, few, sum); // the caller
}
