/* Finds out by trying: each answer about sampling comes from a short trial that leaves nothing behind. */

#include <fcntl.h>
#include <sys/utsname.h>

#include "client/commands/commands.h"
#include "client/commands/recording.h"
#include "client/report/summary.h"
#include "common/io.h"
#include "common/text.h"

#define PROBE_NS (400 * NS_PER_MS)
#define LOW_SAMPLE_RATE_HZ 10000

enum verdict {
	GOOD,
	LIMITED,
	BAD
};

_printf_(3) static void say(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const words[] = { "ok", "limited", "cannot" };
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *raw = xvasprintf(format, arguments);
	va_end(arguments);
	_cleanup_free_ char *text = text_escape(raw);
	printf("%-8s %-11s %s\n", words[verdict], topic, text);
}

static void check_kernel(void)
{
	struct utsname system;
	uint64_t major = 0, minor = 0;
	uname(&system);
	struct cursor release = cursor_of_text(system.release);
	if (cursor_decimal(&release, &major) == 0 && cursor_accept(&release, "."))
		cursor_decimal(&release, &minor);
	if (major > 5 || (major == 5 && minor >= 15))
		say(GOOD, "kernel", "Linux %s", system.release);
	else
		say(BAD, "kernel", "Linux %s is too old. Upgrade to 5.15 or later.", system.release);
}

static void check_settings(bool has_service)
{
	long paranoid = io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 2);
	if (has_service || geteuid() == 0)
		say(GOOD, "paranoid", "kernel.perf_event_paranoid is %ld, which does not bind a root daemon", paranoid);
	else if (paranoid < 2)
		say(GOOD, "paranoid", "kernel.perf_event_paranoid is %ld", paranoid);
	else
		say(paranoid == 2 ? LIMITED : BAD, "paranoid",
		    "kernel.perf_event_paranoid is %ld, so a private daemon sees %s. Start hotasmd as root.", paranoid,
		    paranoid == 2 ? "no time in the kernel" : "nothing");

	long scope = io_read_number(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", -1);
	if (scope < 0)
		say(GOOD, "Yama", "not in this kernel");
	else if (scope >= 2)
		say(LIMITED, "Yama",
		    "ptrace_scope is %ld, so JIT code has no instructions. At 2, an administrator can set "
		    "\"read-memory = on\" in hotasmd.conf.",
		    scope);
	else if (scope == 1 && !has_service)
		say(LIMITED, "Yama",
		    "ptrace_scope is 1, so a private daemon can read JIT code only under \"hotasmctl run\". Start "
		    "hotasmd as root.");
	else
		say(GOOD, "Yama", "ptrace_scope is %ld", scope);

	long rate = io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", 0);
	say(rate < LOW_SAMPLE_RATE_HZ ? LIMITED : GOOD, "rate limit", "kernel.perf_event_max_sample_rate is %ld Hz%s",
	    rate,
	    rate < LOW_SAMPLE_RATE_HZ ? ". The kernel lowers it when sampling is slow; root can raise it with sysctl."
				      : "");
}

/* Starts and removes a trial on this process. */
static int probe(struct link *link, const struct options *options, Hotasm__Backend backend, Hotasm__Reply **ret)
{
	_cleanup_(recording_clear) struct recording recording;
	recording_init(&recording, options, false);
	vec_add(&recording.pids, (uint32_t)getpid());
	recording.request.backend = backend;
	recording.request.is_transient = true;
	int r = recording_start(&recording, link, ret);
	return r < 0 ? r : link_ask(link, HOTASM__REQUEST__BODY_REMOVE, recording.id, NULL, NULL);
}

static bool check_sampling(struct link *link, const struct options *options)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	if (probe(link, options, HOTASM__BACKEND__PERF, &reply) < 0) {
		say(BAD, "sampling", "%s.", link->failure.message);
		return false;
	}
	if (streq(reply->daemon_version, PACKAGE_VERSION))
		say(GOOD, "versions", "hotasmctl and hotasmd are both " PACKAGE_VERSION);
	else
		say(LIMITED, "versions",
		    "hotasmctl is " PACKAGE_VERSION " and hotasmd is %s. Restart the daemon, or upgrade the older one.",
		    reply->daemon_version);
	if (reply->trials[0]->n_events > 0 && streq(reply->trials[0]->events[0], "cycles"))
		say(GOOD, "PMU", "hardware counters work, and the default event is cycles");
	else
		say(LIMITED, "PMU",
		    "there are no hardware counters, so the default event is cpu-clock. In a virtual machine, have the "
		    "host pass the PMU through.");
	if (probe(link, options, HOTASM__BACKEND__BPF, NULL) == 0)
		say(GOOD, "BPF", "the bpf backend works");
	else
		say(LIMITED, "BPF", "%s.", link->failure.message);
	return true;
}

static void advise(const struct summary *summary)
{
	static const char *const about_the_trial[] = { "few-samples", "no-hot-region", "user-only" };
	bool has_advice = false;
	vec_foreach(warning, &summary->warnings) {
		bool is_advice = true;
		for (size_t i = 0; i < ARRAY_SIZE(about_the_trial); i++)
			is_advice &= !streq(warning->code, about_the_trial[i]);
		if (is_advice)
			say(LIMITED, "names", "%s", warning->message);
		has_advice |= is_advice;
	}
	if (!has_advice)
		say(GOOD, "names", "the code that it runs has names");
}

static bool check_process(struct link *link, struct recording *recording)
{
	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_(profile_freep) struct profile *profile = NULL;
	recording->request.is_transient = true;
	recording->request.duration_ns = PROBE_NS;
	if (recording_start(recording, link, NULL) < 0 || recording_finish(recording, link, -1, &file) < 0 ||
	    profile_parse(cursor_of(file.items, file.count), &profile, &link->failure) < 0) {
		say(BAD, "process", "%s.", link->failure.message);
		return false;
	}
	say(GOOD, "process", "%s (pid %u) can be profiled", profile->trial->command, profile->trial->pid);
	struct view view = VIEW_DEFAULTS;
	_cleanup_(summary_freep) struct summary *summary = summary_new(profile, &view);
	advise(summary);
	return true;
}

int command_doctor(struct options *options)
{
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, options->pids.count > 0);
	if (status != 0)
		return status;

	_cleanup_(link_close) struct link link = LINK_CLOSED;
	bool has_service = link_open(&link, options, false) == 0;
	struct failure absent = link.failure;
	bool has_daemon = has_service || link_open(&link, options, true) == 0;
	if (has_service)
		say(GOOD, "daemon", "hotasmd answers on %s", link_socket_path(options));
	else
		say(has_daemon ? LIMITED : BAD, "daemon", "%s.", absent.message);
	check_kernel();
	bool works = has_daemon && check_sampling(&link, options);
	check_settings(has_service);
	if (works && options->pids.count > 0)
		works = check_process(&link, &recording);
	return works ? EXIT_SUCCESS : EXIT_FAILURE;
}
