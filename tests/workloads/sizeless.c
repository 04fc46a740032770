/* Assembly with no .size and no unwind table. The time is split 50:25:25 between a function, an untyped label, and code
 * with no symbol in the dynamic table. That code follows an indirect jump, so only the call to it shows its start. */
#include "workload.h"

#define LOOP "1: imul %rax, %rax\n dec %rdi\n jnz 1b\n"

__asm__(".text\n"
	".globl typed, untyped\n"
	".type typed, @function\n"
	".p2align 6\n typed: nop\n typed.loop:" LOOP "ret\n"
	".p2align 6\n untyped:" LOOP "pop %rcx\n jmp *%rcx\n"
	".p2align 6\n unexported:" LOOP "ret\n");
void typed(long rounds), untyped(long rounds), unexported(long rounds);

int main(void)
{
	be_ready();
	for (;;) {
		typed(200000);
		untyped(100000);
		unexported(100000);
	}
}
