/* Runs in a clone that gcc makes, in a function whose symbol has thousands of bytes, and in glibc's internals. */
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
#include <utility>

volatile long counter;

/* gcc -O2 splits the body from the test, as step.part.0. */
long step(long n)
{
	if (__builtin_expect(n <= 0, 1))
		return 0;
	for (long i = 0; i < n; i++) {
		counter += 3;
		if (counter < 0)
			fprintf(stderr, "%ld %ld\n", counter, i), puts("a"), puts("b"), puts("c"), puts("d");
	}
	return counter;
}

template <int> struct a_type_with_a_long_name;

template <class... T> __attribute__((noipa)) void hot(long n)
{
	for (long x = 1; n--;)
		__asm__ volatile("imul $3, %0" : "+r"(x));
}

template <int... I> void call(std::integer_sequence<int, I...>)
{
	hot<a_type_with_a_long_name<I>...>(100);
}

int main(int argc, char **)
{
	alarm(120);
	puts("ready");
	fflush(stdout);
	for (char text[32];;) {
		step(argc * 100);
		step(argc - 1);
		call(std::make_integer_sequence<int, 150>());
		snprintf(text, sizeof(text), "%ld", counter + 123456);
		counter = strtol(text, nullptr, 10) & 0xffffff;
	}
}
