/* Uses globals, arrays, thread-local variables and constants in the ways that compilers address differently. Each
 * function is named after what its listing must show. */

#include <math.h>
#include <string.h>

#include "workload.h"

#define COUNT 1024
#define KERNEL __attribute__((noinline))

int before[COUNT], table[COUNT], after[COUNT];
float floats[COUNT];
double doubles[COUNT];
unsigned char indices[COUNT];
double secret = 1234.5;
char secret_text[] = "not to be shown";
__thread long per_thread, per_thread_array[256];
volatile long sink;

KERNEL void look_up(void)
{
	long sum = 0;
	for (int i = 0; i < COUNT; i++)
		sum = sum * 3 + table[indices[i]];
	sink = sum;
}

KERNEL void look_behind(long count)
{
	for (long i = 0; i < count; i++)
		sink = table[sink % 2 + i % 512 - 1 + (i == 0)];
}

KERNEL void choose(int which)
{
	const int *array = table;
	if (__builtin_expect(which == 12345, 0)) {
		sink = getppid();
		array = after;
	}
	for (int i = 0; i < COUNT; i++)
		sink = array[indices[i]];
}

KERNEL void scale_floats(void)
{
	for (int i = 0; i < COUNT; i++)
		floats[i] = floats[i] * 0.1F + 2.5F;
}

KERNEL void scale_doubles(void)
{
	for (int i = 0; i < COUNT; i++)
		doubles[i] = fabs(doubles[i] * 0.999) + secret;
}

KERNEL void add_integers(void)
{
	typedef unsigned vector __attribute__((vector_size(16)));
	for (int i = 0; i < COUNT; i += 4) {
		vector lanes;
		memcpy(&lanes, after + i, sizeof(lanes));
		lanes += (vector){ 1, 2, 3, 4 };
		memcpy(after + i, &lanes, sizeof(lanes));
	}
}

KERNEL void count_in_thread(void)
{
	for (int i = 0; i < COUNT; i++) {
		per_thread++;
		per_thread_array[indices[i]]++;
		__asm__ volatile("" ::: "memory");
	}
}

KERNEL void take_text(const char *text)
{
	__asm__ volatile("" : : "r"(text) : "memory");
}

KERNEL void pass_text(void)
{
	for (int i = 0; i < COUNT / 4; i++) {
		take_text("say \"hello\"\n");
		take_text("a string that is much too long to be shown in full");
		take_text(secret_text);
	}
}

int main(int argc, char **argv)
{
	be_ready();
	for (;;) {
		look_up();
		look_behind(COUNT + argc);
		choose(argc);
		scale_floats();
		scale_doubles();
		add_integers();
		count_in_thread();
		pass_text();
	}
}
