/* Calls a function of its own and an import through the GOT, as rustc's code does, and loads a constant. Link it with
 * --no-relax, or the linker turns the first call into a direct one. */

#include "workload.h"

volatile double real = 1;

/* Relative relocations of data, which lie among those of the GOT. */
void *const pointers[64] = { [0 ... 63] = (void *)&real };

void own_function(void)
{
}

__attribute__((noinline)) void work(void)
{
	__asm__ volatile("call *own_function@GOTPCREL(%%rip)\n"
			 "mov real@GOTPCREL(%%rip),%%rax\n"
			 "mov getpid@GOTPCREL(%%rip),%%rax\n"
			 "movabs $0x1122334455667788,%%rax" ::
				 : "rax", "memory");
	real = real * 0.999;
}

int main(void)
{
	be_ready();
	for (;;)
		work();
}
