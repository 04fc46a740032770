// Functions that a diff must tell apart or line up. gcc gives none of them a linkage name.
// With -DEDITED a lambda is added before the others, and step() is inlined.

#include "workload.h"

#define INLINED inline __attribute__((always_inline))
#ifdef EDITED
#define STEP INLINED
#else
#define STEP __attribute__((noinline))
#endif

volatile long sink = 1;

namespace
{
// Some processors take samples only right after slow instructions, so it has several in a row.
INLINED long mix(long s)
{
	unsigned long square = (unsigned long)s * s, fourth = square * square;
	return fourth * fourth * s + (s >> 7);
}

INLINED long mix(double s)
{
	return s / 1.0001 + 3;
}

// Constant propagation makes this a clone.
__attribute__((noinline)) long work(long s, int count)
{
	for (int i = 0; i < count; i++)
		s = mix(double(mix(s) & 0xffff));
	return s;
}

struct Walker {
	unsigned long stride;

	STEP unsigned long step(unsigned long s, const char *text) const
	{
		for (int i = 0; i < 100; i++)
			s = s * stride + (s >> 9) + *text;
		return s;
	}
};

__attribute__((noinline)) long walk(long s, const char *text)
{
	Walker walker = { (unsigned long)sink | 1 };
	for (int i = 0; i < 4000; i++)
		s = walker.step(s, text);
	return s;
}
} // namespace

int main(int argc, char **argv)
{
#ifdef EDITED
	auto added = [](unsigned long s) __attribute__((noinline))
	{
		for (int i = 0; i < 200000; i++)
			s = (s ^ s << 13) + (s >> 3 | 5);
		return s;
	};
#else
	auto added = labs;
#endif
	auto divide = [](unsigned long s) __attribute__((noinline))
	{
		for (unsigned long i = 3; i < 100000; i++)
			s = s / i + 0x123456789abcdef;
		return s;
	};
	alarm(LIFETIME_SECONDS);
	say("ready");
	for (;;)
		sink = divide(added(walk(work(sink, 100000), argv[0])));
}
