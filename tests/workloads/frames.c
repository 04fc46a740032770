/* Stacks that are hard to unwind. `frames MODE` spins for ever in the function of that name, which outer() calls. */

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

/* The tests build this with gcc; clang, which only lints it, lacks the attribute. */
#if __has_attribute(noipa)
#define KEPT __attribute__((noipa))
#else
#define KEPT __attribute__((noinline))
#endif

static volatile long sink;

#define BARE(name, body) \
	".text\n.globl " #name "\n.type " #name ",%function\n" #name ":\n" body "\n.size " #name ",.-" #name "\n"
#define DESCRIBED(name, body) BARE(name, ".cfi_startproc\n" body "\n.cfi_endproc")

#ifdef __x86_64__
#define LOOP "1: imul %rdx,%rdx\n dec %rdi\n jnz 1b\n"
#define ALIGN_STACK "mov %rsp,%rax\n.cfi_def_cfa_register %rax\n and $-128,%rsp\n"
#define CFA_BELOW_SP "mov %rax,-8(%rsp)\n.cfi_escape 0x0f,5,0x77,0x78,0x06,0x23,8\n" /* CFA = *(%rsp - 8) + 8 */

/* clang-format off */
__asm__(DESCRIBED(leaf, LOOP "ret")
	/* The CFA is in a register that the ABI lets a callee overwrite, as in OpenSSL's AES-GCM. */
	DESCRIBED(in_rax, ALIGN_STACK "call leaf\n mov %rax,%rsp\n.cfi_def_cfa_register %rsp\n ret")
	DESCRIBED(below_sp, ALIGN_STACK CFA_BELOW_SP LOOP "mov -8(%rsp),%rsp\n.cfi_def_cfa %rsp,8\n ret")
	/* Here the red zone has the only copy, as in OpenSSL's SHA-512. */
	DESCRIBED(only_below_sp, ALIGN_STACK CFA_BELOW_SP "xor %eax,%eax\n" LOOP "mov -8(%rsp),%rsp\n.cfi_def_cfa %rsp,8\n ret")
	DESCRIBED(saved_rbp, "mov %rbp,-8(%rsp)\n.cfi_offset %rbp,-16\n xor %ebp,%ebp\n" LOOP
			     "mov -8(%rsp),%rbp\n.cfi_restore %rbp\n ret")
	/* The frame pointer is still the caller's, so following it would leave the caller out. */
	BARE(no_table, "push %rbx\n sub $32,%rsp\n" LOOP "add $32,%rsp\n pop %rbx\n ret")
	/* The frames of x264's assembly, which calls its own helpers. */
	BARE(realigned, "push %rbp\n xor %ebp,%ebp\n mov %rsp,%rax\n and $-64,%rsp\n sub $64,%rsp\n mov %rax,56(%rsp)\n"
			"xor %eax,%eax\n call thin\n mov 56(%rsp),%rsp\n pop %rbp\n ret")
	BARE(thin, "call no_table\n ret")
	/* Nothing is left that leads back. */
	BARE(lost, "and $-64,%rsp\n xor %ebp,%ebp\n 1: jmp 1b"));
/* clang-format on */
void in_rax(long), below_sp(long), only_below_sp(long), saved_rbp(long), no_table(long), realigned(long), lost(long);
#elif defined(__aarch64__)
#define LOOP "1: mul x2, x2, x2\n subs x0, x0, #1\n b.ne 1b\n"

/* clang-format off */
__asm__(DESCRIBED(leaf, LOOP "ret")
	/* The return address waits in another register, as in glibc's rawmemchr. */
	DESCRIBED(in_x15, "mov x15, x30\n.cfi_register x30, x15\n bl leaf\n ret x15")
	/* The frame pointer is still the caller's, so following it would leave the caller out. */
	BARE(no_table, "str x19, [sp, #-48]!\n" LOOP "ldr x19, [sp], #48\n ret")
	BARE(realigned, "stp x29, x30, [sp, #-32]!\n mov x29, sp\n and sp, x29, #-64\n bl thin\n mov sp, x29\n"
			"ldp x29, x30, [sp], #32\n ret")
	BARE(thin, "str x30, [sp, #-16]!\n bl no_table\n ldr x30, [sp], #16\n ret")
	/* Nothing is left that leads back. */
	BARE(lost, "mov x29, #1\n mov x30, #1\n 1: b 1b"));
/* clang-format on */
void in_x15(long), no_table(long), realigned(long), lost(long);
#endif

KEPT static void plain(long count)
{
	while (count--)
		sink = count;
}

static int compare(const void *a, const void *b)
{
	plain(1000000);
	return (int)sink;
}

KEPT static void sorting(long count)
{
	int numbers[2] = { 0 };
	qsort(numbers, 2, sizeof(numbers[0]), compare);
	sink++;
}

// NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point
KEPT static void descend(long depth)
{
	if (depth)
		descend(depth - 1);
	else
		plain(100000000);
	sink++;
}

KEPT static void deep(long count)
{
	descend(1500);
	sink++;
}

/* Most pages of its frame are never touched. */
KEPT static void sparse(long count)
{
	volatile unsigned char buffer[20000];
	buffer[0] = 0;
	plain(count);
	sink = buffer[0];
}

static void on_signal(int number)
{
	for (;;)
		plain(1000000);
}

KEPT static void in_handler(long flags)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags == SA_ONSTACK ? SA_ONSTACK : 0 },
		  NULL);
	raise(SIGUSR1);
	sink++;
}

KEPT static void other_stack(long count)
{
	in_handler(SA_ONSTACK);
	sink++;
}

KEPT static void outer(void (*function)(long))
{
	for (;;)
		function(1000000);
}

static void *run_thread(void *argument)
{
	outer(sparse);
	return NULL;
}

static void thread(long count)
{
	pthread_t id;
	pthread_create(&id, NULL, run_thread, NULL);
	pthread_join(id, NULL);
}

#ifdef __GLIBC__
static void run_coroutine(void)
{
	outer(plain);
	sink++;
}

static void coroutine(long count)
{
	static char stack[1 << 16];
	ucontext_t context;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, run_coroutine, 0);
	setcontext(&context);
}
#endif

static void empty(void)
{
}

static void (*choose(void))(void)
{
	return empty;
}

#ifdef __GLIBC__
void chosen(void) __attribute__((ifunc("choose")));

/* Much of its time is spent in the stubs of an ifunc and of an import. */
KEPT static void stubs(long count)
{
	while (count--) {
		chosen();
		sink = sched_getcpu();
	}
}
#endif

#define MODE(name) \
	{ \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*function)(long);
	} modes[] = {
		MODE(plain),       MODE(sorting),   MODE(deep),          MODE(in_handler),
		MODE(other_stack), MODE(thread),
#ifdef __GLIBC__
		MODE(coroutine),   MODE(stubs),
#endif
#ifdef __x86_64__
		MODE(in_rax),      MODE(below_sp),  MODE(only_below_sp), MODE(saved_rbp),
		MODE(no_table),    MODE(realigned), MODE(lost),
#elif defined(__aarch64__)
		MODE(in_x15), MODE(no_table), MODE(realigned), MODE(lost),
#endif
	};
	puts("ready");
	fflush(stdout);
	for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(modes[0]); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			outer(modes[i].function);
	return 2;
}
