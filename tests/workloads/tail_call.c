/* A function that only a tail call reaches, so that once it is stripped only its unwind table tells where it starts. */
#include "workload.h"

__asm__(".text\n"
	".globl entry, reached_by_jump\n"
	"entry: .cfi_startproc\n jmp reached_by_jump\n .cfi_endproc\n"
	".p2align 4\n"
	"reached_by_jump: .cfi_startproc\n imul %rax, %rax\n jmp reached_by_jump\n .cfi_endproc\n");
void entry(void);

int main(void)
{
	be_ready();
	entry();
}
