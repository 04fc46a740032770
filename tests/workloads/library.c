/* A shared library; -DNAME names its busy function. */
#include "workload.h"

#ifndef NAME
#define NAME in_library
#endif
#define DEFINE_NAMED_SPINNER(name) DEFINE_SPINNER(name)

DEFINE_NAMED_SPINNER(NAME)

int next_number(int number)
{
	return number + 1;
}

void call_often(uint64_t (*function)(uint64_t), int count)
{
	while (count-- > 0)
		function(200000);
}
