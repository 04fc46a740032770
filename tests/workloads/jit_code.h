/* Two functions of one size, and memory to run them in. */
#pragma once

#include <sys/mman.h>

#include "workload.h"

typedef void compiled(uint64_t rounds);

#ifdef __aarch64__
/* mul x1, x1, x1; subs x0, x0, #1; b.ne; ret */
static const uint8_t alpha[] = { 0x21, 0x7c, 0x01, 0x9b, 0x00, 0x04, 0x00, 0xf1,
				 0xc1, 0xff, 0xff, 0x54, 0xc0, 0x03, 0x5f, 0xd6 };
/* The same with eor x1, x1, x0 */
static const uint8_t beta[] = { 0x21, 0x00, 0x00, 0xca, 0x00, 0x04, 0x00, 0xf1,
				0xc1, 0xff, 0xff, 0x54, 0xc0, 0x03, 0x5f, 0xd6 };
#else
/* imul %rax,%rax twice; dec %rdi; jne; ret */
static const uint8_t alpha[] = { 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0xff, 0xcf, 0x75, 0xf3, 0xc3 };
/* crc32 %ecx,%edx; rol %edx; sub $1,%rdi; jne; ret */
static const uint8_t beta[] = { 0xf2, 0x0f, 0x38, 0xf1, 0xd1, 0xd1, 0xc2, 0x48, 0x83, 0xef, 0x01, 0x75, 0xf3, 0xc3 };
#endif

static inline void run_for(uint8_t *memory, double seconds)
{
	__builtin___clear_cache((char *)memory, (char *)memory + sizeof(alpha));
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
