// Keeps variables in registers, in stack slots, in pieces and in inlined library code.
#include <algorithm>
#include <numeric>
#include <vector>

#include "workload.h"

struct point {
	long x, y;
};

extern "C" __attribute__((noinline)) long weigh(point corner, long a, long b, long c, long d, long e, long f)
{
	return corner.x * a + corner.y * b + c * d + e * f;
}

extern "C" __attribute__((noinline)) long hot(const std::vector<int> &values, point origin, int count)
{
	volatile long grid[2][3] = {};
	volatile point last = {};
	long sum = 0;
	double mean = 0;
	for (int i = 0; i < count; i++) {
		int value = values[i % values.size()];
		sum += weigh(origin, value, i, sum, count, value, i) >> 8;
		mean += value * 0.25;
		grid[1][2] = sum;
		last.y = grid[1][2];
		origin.x += std::max(value, i);
	}
	return std::accumulate(values.begin(), values.end(), sum) + (long)mean + last.y;
}

int main(int argc, char **argv)
{
	std::vector<int> values = { 31, 41, 59, 26, 53 };
	be_ready();
	for (long round = 1;; round++)
		values[0] = (int)hot(values, { round + 700, argc + 900 }, argc + 6) % 1000;
}
