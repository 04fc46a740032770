/* Two functions of one size, and memory to run them in. */
#pragma once

#include <sys/mman.h>

#include "workload.h"

typedef void compiled(uint64_t rounds);

/* imul %rax,%rax twice; dec %rdi; jne; ret */
static const uint8_t alpha[] = { 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0xff, 0xcf, 0x75, 0xf3, 0xc3 };
/* crc32 %ecx,%edx; rol %edx; sub $1,%rdi; jne; ret */
static const uint8_t beta[] = { 0xf2, 0x0f, 0x38, 0xf1, 0xd1, 0xd1, 0xc2, 0x48, 0x83, 0xef, 0x01, 0x75, 0xf3, 0xc3 };

static inline void run_for(uint8_t *memory, double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		((compiled *)memory)(200000);
}

static inline uint8_t *allocate(int is_file)
{
	int fd = is_file ? memfd_create("code", 0) : -1;
	require(!is_file || ftruncate(fd, 4096) == 0, "ftruncate");
	uint8_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     is_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	require(page != MAP_FAILED, "mmap");
	return page + 64;
}
