#include "tests/fuzz/frozen_jvm.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/os/install.h"
#include "common/os/io.h"

#define HOT_SAMPLES 150
#define STACK_BYTES (8 * KIB)

struct frozen_sample {
	uint32_t thread;
	struct registers registers;
	uint8_t stack[STACK_BYTES];
	size_t stack_bytes;
};

static pid_t jvm;
static int memory_fd;
static u32_vec tids;
static VEC(struct frozen_sample) samples;

static void launch(void)
{
	_cleanup_free_ char *class = install_find("Busy.class", ".", ".");
	const char *jdk = getenv("HOTASM_FUZZ_JDK");
	_cleanup_free_ char *java = jdk ? xasprintf("%s/bin/java", jdk) : xstrdup("java");
	int output[2], r = pipe2(output, O_CLOEXEC);
	assert(r == 0 && class);
	jvm = fork();
	if (jvm == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(output[1], STDOUT_FILENO);
		execlp(java, java, "-Xbatch", "-Xmx256m", "-Xmn200m", "-XX:+UseG1GC", "-XX:-UsePerfData",
		       "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Busy::hot", "-cp", dirname(class),
		       "Busy", NULL);
		_exit(EXIT_FAILURE);
	}
	close(output[1]);
	char first = 0;
	ssize_t got = read(output[0], &first, 1);
	assert(got == 1 && first == 'r');
}

static void take_sample(uint32_t thread)
{
	pid_t tid = (pid_t)tids.items[thread];
	int status;
	struct user_regs_struct user;
	if (ptrace(PTRACE_SEIZE, tid, 0, 0) < 0)
		return;
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	if (waitpid(tid, &status, __WALL) != tid || ptrace(PTRACE_GETREGS, tid, 0, &user) < 0)
		return;
	struct frozen_sample *sample = vec_add(&samples, { thread });
	sample->registers = (struct registers){ .known = ALL_REGISTERS,
						.values = { user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi,
							    user.rbp, user.rsp, user.r8, user.r9, user.r10, user.r11,
							    user.r12, user.r13, user.r14, user.r15, user.rip } };
	ssize_t got = pread(memory_fd, sample->stack, STACK_BYTES, (off_t)user.rsp);
	sample->stack_bytes = (size_t)MAX(got, 0);
	/* The JVM uses SIGSEGV, and a thread that has stopped for one must still get it. */
	bool is_signal = status >> 16 == 0;
	ptrace(PTRACE_DETACH, tid, 0, is_signal ? WSTOPSIG(status) : 0);
}

static void freeze(void)
{
	_cleanup_free_ char *memory = xasprintf("/proc/%d/mem", jvm), *tasks = xasprintf("/proc/%d/task", jvm);
	memory_fd = open(memory, O_RDONLY | O_CLOEXEC);
	DIR *directory = opendir(tasks);
	assert(memory_fd >= 0 && directory);
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			vec_add(&tids, (uint32_t)strtoul(entry->d_name, NULL, 10));
	closedir(directory);

	/* The launcher's first thread only waits. Its second runs main(). */
	for (int i = 0; i < HOT_SAMPLES; i++) {
		take_sample(1);
		usleep(1000);
	}
	kill(jvm, SIGSTOP);
	waitpid(jvm, NULL, WUNTRACED);
	for (uint32_t thread = 0; thread < tids.count; thread++)
		take_sample(thread);
	assert(samples.count > HOT_SAMPLES);
}

struct resolver *frozen_jvm_replay(void)
{
	if (!jvm) {
		launch();
		freeze();
	}
	struct resolver *resolver = replay_new("fuzz", true, open("/", O_PATH | O_CLOEXEC), dup(memory_fd));
	replay_mappings_of(resolver, jvm);
	for (uint32_t thread = 0; thread < tids.count; thread++)
		replay_thread(resolver, thread + 1, tids.items[thread], "thread");
	replay_start(resolver);
	vec_foreach(sample, &samples)
		replay_thread_stack(resolver, sample->thread + 1, &sample->registers,
				    cursor_of(sample->stack, sample->stack_bytes));
	return resolver;
}
