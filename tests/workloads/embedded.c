/* embedded FILE OFFSET VADDR: runs a function of the library that lies at OFFSET inside FILE. With -DLIBRARY, it is
 * that library. */
#ifdef LIBRARY
void in_library(void)
{
	for (long x = 1;;)
		__asm__ volatile("imul $3, %0" : "+r"(x));
}
#else
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "workload.h"

int main(int argc, char **argv)
{
	size_t vaddr = strtoul(argv[3], NULL, 16), page = vaddr / 4096 * 4096;
	char *base =
		mmap(NULL, page + 4096, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), strtol(argv[2], NULL, 10));
	if (base == MAP_FAILED || mprotect(base + page, 4096, PROT_READ | PROT_EXEC) < 0)
		return 1;
	be_ready();
	((void (*)(void))(base + vaddr))();
}
#endif
