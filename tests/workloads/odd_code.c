/* A loop that jumps over data, and then a loop that no symbol covers, right behind a function that never runs. */
#include "workload.h"

void around_data(uint64_t rounds);
extern void (*const nameless_loop)(uint64_t rounds);

__asm__(".text\n"
	".type around_data, @function\n"
	"around_data:\n"
	"1:	imul %rax, %rax\n"
	"	imul %rax, %rax\n"
	"	jmp 2f\n"
	"	.byte 0x48, 0xb8, 0x11, 0x22, 0x33\n" /* would swallow what follows, as a 10-byte instruction */
	"2:	imul %rax, %rax\n"
	"	dec %rdi\n"
	"	jnz 1b\n"
	"	ret\n"
	".size around_data, . - around_data\n"
	".type never_runs, @function\n"
	"never_runs:\n"
	"	ret\n"
	".size never_runs, . - never_runs\n"
	"3:	imul %rax, %rax\n"
	"	dec %rdi\n"
	"	jnz 3b\n"
	"	ret\n"
	".section .data.rel.ro\n"
	"nameless_loop: .quad 3b\n"
	".text\n");

int main(void)
{
	be_ready();
	for (;;) {
		around_data(100000);
		nameless_loop(300000);
	}
}
