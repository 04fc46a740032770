/* The step cache on a real JVM that keeps unloading classes, and loading others of the same shape in their place. Three
 * resolvers get the same stacks. One is made to forget its steps before each, and one keeps dropping its old samples,
 * and so reuses the ids that its caches held. */
#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/unit/test.h"

#include "common/os/clock.h"
#include "daemon/sampler/events/cpu/registers.h"
#include "tests/unit/replay.h"

#define GENERATIONS 40
#define LEAST_SAMPLES 600
#define EPOCH_SAMPLES 10
#define KEPT_EPOCHS 3
#define DEADLINE_NS (240 * NS_PER_S)
#define GENERATION "Churn$Generation"

/* It prints its thread's id, and then a dot for each class that it has run. Most samples land in inner(), which
 * stays, so only their callers show that code has been replaced. */
static const char program[] =
	"import java.nio.file.*;\n"
	"public class Churn extends ClassLoader {\n"
	"  static long sum;\n"
	"  Churn() { super(Churn.class.getClassLoader()); }\n"
	"  public static void inner(int n) { for (int i = 0; i < 200; i++) sum = sum * 31 + (n ^ i); }\n"
	"  public static class Generation0000 implements Runnable {\n"
	"    static void middle(int n) { inner(n); inner(-n); }\n"
	"    static void outer(int n) { middle(n); middle(n + 1); }\n"
	"    public void run() { for (int n = 0; n < 15000; n++) outer(n); }\n"
	"  }\n"
	"  public static void main(String[] arguments) throws Exception {\n"
	"    var file = Churn.class.getResourceAsStream(\"Churn$Generation0000.class\");\n"
	"    String model = new String(file.readAllBytes(), \"ISO-8859-1\");\n"
	"    System.out.println(Files.readSymbolicLink(Path.of(\"/proc/thread-self\")).getFileName());\n"
	"    for (int i = 1001; i < 9999; i++) {\n"
	"      byte[] bytes = model.replace(\"n0000\", \"n\" + i).getBytes(\"ISO-8859-1\");\n"
	"      Class<?> type = new Churn().defineClass(null, bytes, 0, bytes.length);\n"
	"      ((Runnable) type.getConstructor().newInstance()).run();\n"
	"      type = null;\n"
	"      System.gc();\n"
	"      System.out.print('.');\n"
	"      System.out.flush();\n"
	"    }\n"
	"  }\n"
	"}\n";

struct jvm {
	pid_t pid, tid;
	int output_fd, memory_fd;
};

static int open_memory(pid_t pid)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/mem", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	assert_true(fd >= 0);
	return fd;
}

static struct jvm start_jvm(void)
{
	const char *source = test_write("Churn.java", program);
	int ends[2];
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	struct jvm jvm = { .pid = fork(), .output_fd = ends[0] };
	if (jvm.pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(ends[1], STDOUT_FILENO);
		/* The code cache is mapped whole from the start, since the mappings are read only once. */
		execlp("java", "java", "-XX:+UseSerialGC", "-Xmx64m", "-XX:+PerfDisableSharedMem",
		       "-XX:TieredStopAtLevel=1", "-XX:InitialCodeCacheSize=16m", "-XX:ReservedCodeCacheSize=16m",
		       "-XX:-Inline", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:SweeperThreshold=0.02", source, NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	for (char digit; read(jvm.output_fd, &digit, 1) == 1 && digit != '\n';)
		jvm.tid = 10 * jvm.tid + (digit - '0');
	assert_true(jvm.tid > 0);
	jvm.memory_fd = open_memory(jvm.pid);
	assert_int_equal(ptrace(PTRACE_SEIZE, jvm.tid, 0, 0), 0);
	return jvm;
}

static void end_jvm(const struct jvm *jvm)
{
	kill(jvm->pid, SIGKILL);
	waitpid(jvm->tid, NULL, __WALL);
	waitpid(jvm->pid, NULL, 0);
	close(jvm->output_fd);
	close(jvm->memory_fd);
}

/* Stops the thread, and passes on the signals that the JVM sends itself meanwhile. */
static struct registers stop_thread(pid_t tid)
{
	assert_int_equal(ptrace(PTRACE_INTERRUPT, tid, 0, 0), 0);
	for (int status;;) {
		assert_int_equal(waitpid(tid, &status, __WALL), tid);
		assert_true(WIFSTOPPED(status));
		if (status >> 16 == PTRACE_EVENT_STOP)
			break;
		assert_int_equal(ptrace(PTRACE_CONT, tid, 0, (long)WSTOPSIG(status)), 0);
		assert_int_equal(ptrace(PTRACE_INTERRUPT, tid, 0, 0), 0);
	}
	kernel_registers registers;
	struct iovec room = { &registers, sizeof(registers) };
	assert_int_equal(ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room), 0);
	return registers_from_kernel(&registers);
}

/* Each sample gets a thread of its own, whose tid then tells it from the others. */
static void feed_sample(const struct jvm *jvm, struct resolver *resolver, uint32_t number,
			const struct registers *registers, struct cursor stack)
{
	struct thread_record thread = { number, 1, number, (uint32_t)jvm->tid, .name = "main" };
	replay_record(resolver, RECORD_THREAD, &thread, sizeof(thread), -1);
	replay_thread_stack(resolver, number, registers, stack);
	thread.has_ended = true;
	replay_record(resolver, RECORD_THREAD, &thread, sizeof(thread), -1);
}

static void take_sample(const struct jvm *jvm, struct resolver *cached, struct resolver *afresh,
			struct resolver *dropping, uint32_t number)
{
	static uint8_t bytes[32 * KIB];
	struct registers registers = stop_thread(jvm->tid);
	ssize_t size = pread(jvm->memory_fd, bytes, sizeof(bytes), (off_t)registers.values[REGISTER_SP]);
	assert_true(size > 0);
	struct cursor stack = cursor_of(bytes, (size_t)size);
	feed_sample(jvm, cached, number, &registers, stack);
	replay_mapping(afresh, (struct mapping_record){ .start = 0x1000, .end = 0x2000 }, "//anon", -1);
	feed_sample(jvm, afresh, number, &registers, stack);
	feed_sample(jvm, dropping, number, &registers, stack);
	assert_int_equal(ptrace(PTRACE_CONT, jvm->tid, 0, 0), 0);
}

/* Waits a millisecond, and returns how many more classes have run. */
static size_t await_dots(const struct jvm *jvm)
{
	char dots[256];
	if (poll(&(struct pollfd){ jvm->output_fd, POLLIN }, 1, 1) <= 0)
		return 0;
	ssize_t count = read(jvm->output_fd, dots, sizeof(dots));
	assert_true(count > 0);
	return (size_t)count;
}

typedef VEC(char *) text_vec;

/* Puts the frames of the last `kept` of `count` samples at their places in `texts`. The caller frees them. */
static void describe_samples(struct resolver *resolver, uint64_t time_ns, uint32_t count, uint32_t kept,
			     text_vec *texts)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_so_far(resolver, time_ns, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_non_null(profile);
	const Hotasm__Profile *data = replay_message(profile);
	assert_int_equal(data->n_count_stacks, kept);
	for (size_t row = 0; row < kept; row++) {
		size_t size;
		uint32_t number = data->threads[data->count_threads[row]]->tid;
		assert_in_range(number, count - kept + 1, count);
		FILE *out = open_memstream(vec_at(texts, number - 1), &size);
		for (uint32_t stack = data->count_stacks[row]; stack != 0; stack = data->stack_parents[stack]) {
			uint32_t location = data->stack_locations[stack];
			const Hotasm__Code *code = data->codes[data->location_codes[location]];
			/* profile_method() would depend on which other overloads each profile has. */
			fprintf(out, "%s%s@%" PRIx64 ";", profile_string(profile, data->method_names[code->method]),
				profile_string(profile, data->method_signatures[code->method]),
				code->address + data->location_offsets[location]);
		}
		fclose(out);
	}
}

/* The classes never call each other, so a stack with two of them has a stale frame. Returns whether it has one. */
static bool check_generation(const char *text)
{
	const char *first = strstr(text, GENERATION);
	for (const char *next = first; next; next = strstr(next + 1, GENERATION))
		if (strncmp(first, next, strlen(GENERATION "0000")) != 0)
			assert_string_equal(text, "a stack of one class");
	return first;
}

TEST(a_jvms_stacks_equal_those_of_a_full_unwind_while_it_replaces_its_code)
{
	struct jvm jvm = start_jvm();
	struct resolver *cached = replay_new("main", true, -1, open_memory(jvm.pid));
	struct resolver *afresh = replay_new("main", true, -1, open_memory(jvm.pid));
	struct resolver *dropping = replay_new("main", true, -1, open_memory(jvm.pid));
	replay_mappings_of(dropping, jvm.pid);
	replay_mappings_of(cached, jvm.pid);
	replay_mappings_of(afresh, jvm.pid);
	uint64_t deadline_ns = now_ns() + DEADLINE_NS;
	uint64_t epoch_ends_ns[KEPT_EPOCHS] = { 0 };
	uint32_t count = 0, kept = KEPT_EPOCHS * EPOCH_SAMPLES;
	_cleanup_vec_ text_vec cached_texts = { 0 }, afresh_texts = { 0 }, dropping_texts = { 0 };
	for (size_t generations = 0; generations < GENERATIONS || count < LEAST_SAMPLES || count % kept != 0;) {
		assert_true(now_ns() < deadline_ns);
		take_sample(&jvm, cached, afresh, dropping, ++count);
		if (count % EPOCH_SAMPLES == 0) {
			uint64_t *end_ns = &epoch_ends_ns[count / EPOCH_SAMPLES % KEPT_EPOCHS];
			uint64_t keep_from_ns = *end_ns;
			*end_ns = now_ns();
			replay_cut(dropping, *end_ns, keep_from_ns);
			if (count % kept == 0)
				describe_samples(dropping, *end_ns, count, kept, &dropping_texts);
		}
		generations += await_dots(&jvm);
	}
	end_jvm(&jvm);

	describe_samples(cached, NS_PER_S, count, count, &cached_texts);
	describe_samples(afresh, NS_PER_S, count, count, &afresh_texts);
	resolver_free(cached);
	resolver_free(afresh);
	resolver_free(dropping);
	char **texts = cached_texts.items, **expected = afresh_texts.items, **kept_texts = dropping_texts.items;
	uint32_t kept_compared = 0, whole = 0, in_generations = 0;
	for (uint32_t i = 0; i < count; i++) {
		in_generations += check_generation(texts[i]);
		/* The JVM's other threads run on, so one resolver may see it free code just before the other does. */
		if (!strstr(texts[i], "[unknown]") && !strstr(expected[i], "[unknown]")) {
			assert_string_equal(texts[i], expected[i]);
			whole += strstr(texts[i], "Churn::main") && !strstr(texts[i], "[truncated]");
		}
		if (!strstr(kept_texts[i], "[unknown]") && !strstr(expected[i], "[unknown]")) {
			assert_string_equal(kept_texts[i], expected[i]);
			kept_compared++;
		}
		free(kept_texts[i]);
		free(texts[i]);
		free(expected[i]);
	}
	print_message("%u samples, %u whole and compared, %u in the replaced classes\n", count, whole, in_generations);
	assert_true(whole > count / 2);
	assert_true(kept_compared > count / 2);
	assert_true(in_generations >= GENERATIONS / 2);
}
