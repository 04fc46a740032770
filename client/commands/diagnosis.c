#include "client/commands/diagnosis.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "common/os/io.h"
#include "common/text.h"

#define LOW_SAMPLE_RATE_HZ 10000
#define PARANOID_USER_ONLY 2
#define IN_MEMORY "JavaScript, Python and Java names, JIT instructions and the stacks of threads that wait"

void diagnosis_say(FILE *out, enum diagnosis_verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const words[] = { "ok", "limited", "cannot" };
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *raw = xvasprintf(format, arguments);
	va_end(arguments);
	_cleanup_free_ char *text = text_sanitize(raw);
	fprintf(out, "%-8s %-11s %s\n", words[verdict], topic, text);
}

struct machine diagnosis_read_machine(void)
{
	struct machine machine = {
		.kernel = kernel_version_running(),
		.paranoid = io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", SETTING_UNKNOWN),
		.max_sample_rate_hz =
			io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", SETTING_UNKNOWN),
		.suid_dumpable = io_read_number(AT_FDCWD, "/proc/sys/fs/suid_dumpable", SETTING_UNKNOWN),
		.yama = yama_scope(),
	};
	struct utsname system;
	if (uname(&system) == 0)
		copy_text(machine.release, sizeof(machine.release), system.release);
	return machine;
}

/* The daemon's refusals carry no error code, so these two, which the sampler words, are recognised by their text. */
enum probe_result diagnosis_classify_refusal(const char *message)
{
	if (strstr(message, "is too old"))
		return PROBE_KERNEL_TOO_OLD;
	return strstr(message, "kernel.perf_event_paranoid") ? PROBE_FORBIDDEN : PROBE_FAILED;
}

static void judge_kernel(const struct machine *machine, FILE *out)
{
	const char *release = machine->release;
	bool is_known = machine->kernel.major > 0;
	bool is_old = is_known && kernel_version_is_before(machine->kernel, 5, 15, 0);
	if (machine->probe == PROBE_KERNEL_TOO_OLD)
		diagnosis_say(out, VERDICT_CANNOT, "kernel", "Linux %s is too old. Boot 5.15 or later.", release);
	else if (is_old && machine->probe != PROBE_WORKED)
		diagnosis_say(
			out, VERDICT_LIMITED, "kernel",
			"Linux %s is too old, unless its vendor has backported the perf events of 5.15, as in RHEL 9.",
			release);
	else if (kernel_version_can_hang_on_bpf_stacks(machine->kernel))
		diagnosis_say(
			out, VERDICT_LIMITED, "kernel",
			"Linux %s may lock up when BPF copies a stack, so trials with stacks use the perf backend. "
			"Linux 6.1.36, 6.3.10 and 6.4 have the fix.",
			release);
	else
		diagnosis_say(out, VERDICT_OK, "kernel", "Linux %s%s", release,
			      is_old ? ", with the backports that hotasm needs" : "");
}

static void judge_paranoid(const struct machine *machine, FILE *out)
{
	long level = machine->paranoid;
	enum diagnosis_verdict verdict = VERDICT_OK;
	const char *effect = "";
	if (level == SETTING_UNKNOWN) {
		diagnosis_say(
			out, VERDICT_LIMITED, "paranoid",
			"kernel.perf_event_paranoid cannot be read: the kernel has no perf events, or /proc/sys is "
			"hidden.");
		return;
	}
	if (machine->has_root_daemon) {
		effect = ", which does not bind a daemon that runs as root";
	} else if (level > PARANOID_USER_ONLY && machine->probe == PROBE_FORBIDDEN) {
		verdict = VERDICT_CANNOT;
		effect = ", so only root may sample. Start hotasmd as root, or set it to 2.";
	} else if (level > PARANOID_USER_ONLY && machine->probe != PROBE_WORKED) {
		/* Only Debian's and Ubuntu's kernels have levels above 2, which can forbid all unprivileged
		 * sampling. Other kernels treat them as 2. */
		verdict = VERDICT_LIMITED;
		effect = ", so only root may sample the kernel, and on Debian and Ubuntu anything. Start hotasmd as "
			 "root.";
	} else if (level >= PARANOID_USER_ONLY) {
		verdict = VERDICT_LIMITED;
		effect = ", so a daemon that is not root sees no time in the kernel. Start hotasmd as root.";
	}
	diagnosis_say(out, verdict, "paranoid", "kernel.perf_event_paranoid is %ld%s", level, effect);
}

/* Describes what kernel.yama.ptrace_scope keeps hotasm from reading, or returns NULL if nothing. */
static const char *yama_effect(const struct machine *machine)
{
	if (machine->yama >= YAMA_NOBODY)
		return "nobody can read " IN_MEMORY ". Only a reboot can lower it.";
	if (machine->yama == YAMA_ROOT_ONLY)
		return IN_MEMORY " need a daemon that runs as root, with \"read-memory = on\" in hotasmd.conf.";
	if (machine->yama == YAMA_DESCENDANTS && !machine->has_root_daemon)
		return IN_MEMORY " need a daemon that runs as root, except for what a private run starts. Start "
				 "hotasmd as root.";
	return NULL;
}

static void judge_yama(const struct machine *machine, FILE *out)
{
	const char *effect = yama_effect(machine);
	if (machine->yama == YAMA_ABSENT)
		diagnosis_say(out, VERDICT_OK, "Yama", "not active");
	else if (effect)
		diagnosis_say(out, VERDICT_LIMITED, "Yama", "kernel.yama.ptrace_scope is %d, so %s", machine->yama,
			      effect);
	else
		diagnosis_say(out, VERDICT_OK, "Yama", "kernel.yama.ptrace_scope is %d", machine->yama);
}

static void judge_sample_rate(const struct machine *machine, FILE *out)
{
	long hertz = machine->max_sample_rate_hz;
	if (hertz == SETTING_UNKNOWN)
		diagnosis_say(out, VERDICT_LIMITED, "rate limit", "kernel.perf_event_max_sample_rate cannot be read.");
	else if (hertz < LOW_SAMPLE_RATE_HZ)
		diagnosis_say(
			out, VERDICT_LIMITED, "rate limit",
			"kernel.perf_event_max_sample_rate is %ld Hz, and trials stay below that. The kernel lowers "
			"it when sampling is slow, and never raises it; root can, with sysctl.",
			hertz);
	else
		diagnosis_say(out, VERDICT_OK, "rate limit", "kernel.perf_event_max_sample_rate is %ld Hz", hertz);
}

static void judge_suid_dumpable(const struct machine *machine, FILE *out)
{
	if (machine->suid_dumpable != 1)
		return;
	bool is_refused = machine->has_root_daemon && machine->probe != PROBE_WORKED;
	diagnosis_say(out, is_refused ? VERDICT_CANNOT : VERDICT_LIMITED, "setuid",
		      "fs.suid_dumpable is 1, so sampling would go on into setuid programs, and a daemon that runs as "
		      "root refuses everyone's trials but root's. Set it to 0 or 2.");
}

void diagnosis_judge(const struct machine *machine, FILE *out)
{
	judge_kernel(machine, out);
	judge_paranoid(machine, out);
	judge_yama(machine, out);
	judge_sample_rate(machine, out);
	judge_suid_dumpable(machine, out);
}

static bool has_function(const struct profile *profile, enum script_runtime runtime)
{
	vec_foreach(code, &profile->codes)
		if (script_runtime_of_function(profile, code) == runtime)
			return true;
	return false;
}

static bool has_listed_code(const struct profile *profile)
{
	vec_foreach(code, &profile->codes)
		if (streq(profile_string(profile, code->origin), "jit"))
			return true;
	return false;
}

/* Returns whether there were any. That a trial's first samples lack their frames is no fault of the process. */
static bool print_obstacles(const struct profile *profile, const char *topic, FILE *out)
{
	bool has_any = false;
	vec_foreach(warning, &profile->warnings) {
		if (script_runtime_of_warning(warning->code) != SCRIPT_NONE && !streq(warning->code, "python-early")) {
			diagnosis_say(out, VERDICT_LIMITED, topic, "%s", warning->message);
			has_any = true;
		}
	}
	return has_any;
}

static void judge_v8(const struct profile *profile, FILE *out)
{
	const char *topic = "JavaScript";
	if (print_obstacles(profile, topic, out))
		return;
	if (has_function(profile, SCRIPT_V8))
		diagnosis_say(out, VERDICT_OK, topic,
			      "functions, lines and instructions are read from V8, with no flag. Interpreted functions "
			      "need --stacks");
	else if (has_listed_code(profile))
		diagnosis_say(out, VERDICT_OK, topic, "functions are named from Node's perf map or jitdump");
	else
		diagnosis_say(out, VERDICT_LIMITED, topic,
			      "no function was seen to run, so there is none to judge by. Try again while it is busy.");
}

static void judge_cpython(const struct profile *profile, const struct profile *snapshot, FILE *out)
{
	const char *topic = "Python";
	if (print_obstacles(profile, topic, out) || (snapshot && print_obstacles(snapshot, topic, out)))
		return;
	if (has_function(profile, SCRIPT_CPYTHON))
		diagnosis_say(out, VERDICT_OK, topic,
			      "functions and lines are read with no flag. Record with --stacks");
	else if (profile->trial->backend != HOTASM__BACKEND__BPF)
		diagnosis_say(out, VERDICT_LIMITED, topic,
			      "the frames of running threads need the bpf backend, which a trial with stacks does not "
			      "get here. See the lines above for why.");
	else if (snapshot && has_function(snapshot, SCRIPT_CPYTHON))
		diagnosis_say(out, VERDICT_OK, topic,
			      "functions and lines are read with no flag. It is idle, so use \"hotasmctl threads\" or "
			      "--event wall");
	else
		diagnosis_say(out, VERDICT_LIMITED, topic,
			      "no function was seen to run, so there is none to judge by. Try again while it is busy.");
}

void diagnosis_judge_runtime(enum script_runtime runtime, const struct profile *profile, const struct profile *snapshot,
			     FILE *out)
{
	if (runtime == SCRIPT_V8)
		judge_v8(profile, out);
	else
		judge_cpython(profile, snapshot, out);
}
