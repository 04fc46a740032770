/* Loops of which a compiler vectorises some. Each has a function to itself, whose name ends the line of its "for". */
#include "workload.h"

#define COUNT 4099
#define APART __attribute__((noinline))

float floats[COUNT], other_floats[COUNT];
double doubles[COUNT];
int integers[COUNT], shared;
volatile int count = COUNT;

APART void scale(float *restrict to, const float *restrict from, int n)
{
	for (int i = 0; i < n; i++) // scale
		to[i] = 2 * from[i] + 1;
}

APART int sum(const int *values, int n)
{
	int total = 0;
	for (int i = 0; i < n; i++) // sum
		total += values[i];
	return total;
}

APART double recur(const double *values, int n)
{
	double last = 0;
	for (int i = 0; i < n; i++) // recur
		last = -__builtin_fabs(last / 3 + values[i]);
	return last;
}

APART double convert(uint64_t n)
{
	double total = 0;
	for (uint64_t i = 1; n > 0; n--, i = i * i + 3) // convert
		total = total * 0.5 + (double)i;
	return total;
}

APART void contend(int n)
{
	for (int i = 0; i < n; i++) // contend
		__atomic_fetch_add(&shared, 1, __ATOMIC_SEQ_CST);
}

APART unsigned nest(int n)
{
	unsigned hash = 1;
	for (int row = 0; row < n / 64; row++) { // nest
		hash ^= hash >> 7;
		for (int i = 0; i < n / 64 + row; i++) // nest
			hash = hash * hash + integers[i];
	}
	return hash;
}

APART unsigned interpret(const unsigned char *program)
{
	for (unsigned value = 1;;) { // interpret
		switch (*program++) {
		case 0:
			return value;
		case 1:
			value += 7;
			break;
		case 2:
			value *= value;
			break;
		case 3:
			value ^= value >> 3;
			break;
		case 4:
			value = ~value;
			break;
		case 5:
			value -= *program;
			break;
		default:
			__builtin_unreachable();
		}
	}
}

APART unsigned descend(int depth) // NOLINT(misc-no-recursion)
{
	unsigned total = 0;
	for (int i = 0; i < count / 2000; i++) { // descend
		total += depth ? descend(depth - 1) * descend(0) : nest(count / 4);
		for (int round = 0; round < 500; round++)
			total = total * total + 1;
	}
	return total;
}

int main(void)
{
	static unsigned char program[COUNT];
	for (int i = 0; i < COUNT - 1; i++)
		program[i] = 1 + i % 5;
	be_ready();
	for (volatile double result = 0;;) {
		for (int round = 0; round < 20; round++) {
			scale(floats, other_floats, count);
			result = sum(integers, count);
		}
		result = recur(doubles, count / 4) + convert(count) + nest(count) + interpret(program) + descend(2);
		contend(count / 4);
	}
}
