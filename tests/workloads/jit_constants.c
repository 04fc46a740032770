/* Runs generated code that uses three doubles: one inside the function, one built in a general register, and one after
 * the function's end. Usage: jit_constants read-only|writable, the protection of the page. */

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

__asm__(".section .rodata\n"
	"template:\n"
	"	xorpd %xmm0, %xmm0\n"
	"1:	mulsd 2f(%rip), %xmm0\n"
	"	movabs $0x3ff8000000000000, %rax\n"
	"	movq %rax, %xmm1\n"
	"	addsd %xmm1, %xmm0\n"
	"	addsd 3f(%rip), %xmm0\n"
	"	jmp 1b\n"
	"2:	.double 0.25\n"
	"function_end:\n"
	"3:	.double 0.75\n"
	"template_end:\n"
	".text");
extern const char template[], function_end[], template_end[];

int main(int argc, char **argv)
{
	size_t page = (size_t)getpagesize();
	void *code = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (argc != 2 || code == MAP_FAILED || !map)
		return 1;
	memcpy(code, template, (size_t)(template_end - template));
	mprotect(code, page, PROT_READ | PROT_EXEC | (strcmp(argv[1], "writable") == 0 ? PROT_WRITE : 0));
	fprintf(map, "%lx %lx generated\n", (unsigned long)code, (unsigned long)(function_end - template));
	fclose(map);
	be_ready();
	((void (*)(void))code)();
}
