/* Runs through 1.5 MiB of cold functions, and spends most of its time in one more. Their instructions have many lengths
 * and arbitrary operands, so a disassembler that starts inside one goes wrong. */
#include <stdio.h>

#define COLD_FUNCTIONS 192
#define HOT_CALLS 5000

__asm__(".macro function name\n"
	".text\n.type \\name, @function\n\\name: .cfi_startproc\n"
	".rept 240\n"
	".set seed, (seed * 1103515245 + 12345) & 0x7fffffff\n"
	"movabs $seed * 0x100000001, %rdx; add %rdx, %rax; xor $seed, %eax; lea seed(%rax), %rcx; imul $seed, %rcx, "
	"%rax\n"
	"not %eax\n"
	".endr\n"
	"ret\n.cfi_endproc\n.size \\name, . - \\name\n"
	".data\n.quad \\name\n"
	".endm\n"
	".macro cold_function\nfunction cold_\\@\n.endm\n"
	".set seed, 1\n.data\n.balign 8\nfunctions:\n"
	"function hot\n.rept 192\ncold_function\n.endr\n.text\n");

extern void (*functions[1 + COLD_FUNCTIONS])(void);

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (int round = 0; round < 50000; round++)
		for (int i = 0; i < COLD_FUNCTIONS + HOT_CALLS; i++)
			functions[i < COLD_FUNCTIONS ? 1 + i : 0]();
}
