// Optimised C++ with templates, overloads and several levels of inlining.
#include <algorithm>
#include <numeric>
#include <vector>

#include "workload.h"

namespace demo
{
static inline unsigned scramble(unsigned value)
{
	value ^= value >> 15;
	return value * 2654435761U;
}

template <typename T> struct Mixer {
	std::vector<T> values = std::vector<T>(2000);

	__attribute__((noinline)) void stir(unsigned seed)
	{
		for (int pass = 0; pass < 12; pass++)
			for (T &value : values)
				value = seed = scramble(seed + value);
	}

	__attribute__((noinline)) void order()
	{
		std::sort(values.begin(), values.end(), [](T a, T b) { return scramble(a) < scramble(b); });
	}
};
} // namespace demo

int main()
{
	demo::Mixer<unsigned> mixer;
	be_ready();
	for (unsigned round = 1;; round++) {
		mixer.stir(round);
		mixer.order();
	}
}
