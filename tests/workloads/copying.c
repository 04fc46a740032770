/* Spends its time in the C library's memcpy, which in musl is assembly with no size. */
#include <string.h>

#include "workload.h"

static char from[1 << 16], to[1 << 16];

int main(void)
{
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	be_ready();
	for (;;)
		copy(to, from, sizeof(to));
}
