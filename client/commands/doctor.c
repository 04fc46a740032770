/* "hotasmctl doctor": says what this machine can and cannot profile. Each answer about sampling comes from a short
 * transient trial, not from guessing by versions. */

#include "client/analysis/analysis.h"
#include "client/analysis/scripts/script_runtime.h"
#include "client/commands/commands.h"
#include "client/commands/diagnosis.h"
#include "client/commands/recording/recording.h"
#include "common/os/unix_socket.h"

#define PROBE_NS (400 * NS_PER_MS)

#define say(...) diagnosis_say(stdout, __VA_ARGS__)

/* Starts a trial on hotasmctl itself, and removes it at once. Unless `ret` is NULL, it gets the reply that describes
 * the ended trial. */
static int probe(struct daemon_connection *connection, const struct options *options, Hotasm__Backend backend,
		 Hotasm__Reply **ret)
{
	_cleanup_(recording_clear) struct recording recording;
	recording_init(&recording, options, false);
	vec_add(&recording.pids, (uint32_t)getpid());
	recording.request.backend = backend;
	recording.request.is_transient = true;
	int r = recording_start(&recording, connection, NULL);
	if (r < 0)
		return r;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	r = daemon_connection_ask(connection, HOTASM__REQUEST__BODY_REMOVE, recording.id, &reply, NULL);
	if (r < 0)
		return r;
	const Hotasm__Trial *trial = reply->trials[0];
	if (trial->end == HOTASM__END__INTERRUPTED || trial->end == HOTASM__END__LIMIT)
		return fail(&connection->failure, -EIO, "a trial started, but was cut short: %s. See the daemon's log",
			    trial->end_detail);
	if (ret)
		*ret = take_ptr(reply);
	return 0;
}

/* An unprivileged daemon serves only its own user. So a daemon with any other uid is root, whose uid may not read as
 * 0 inside a user namespace. */
static bool is_root_daemon(const struct daemon_connection *connection)
{
	struct ucred peer;
	return unix_socket_peer(connection->fd, &peer) == 0 && (peer.uid == 0 || peer.uid != geteuid());
}

/* Connects to the daemon, or starts a private one. On failure it prints the reason and returns false. */
static bool reach_daemon(struct daemon_connection *connection, const struct options *options, struct machine *machine)
{
	if (daemon_connection_open(connection, options, true) < 0) {
		say(VERDICT_CANNOT, "daemon", "%s.", connection->failure.message);
		return false;
	}
	machine->has_root_daemon = is_root_daemon(connection);
	if (daemon_connection_is_private(connection))
		return true;
	/* connect() succeeds even while the daemon is stopped, since the kernel queues the connection. Only a reply
	 * proves that it works. */
	if (daemon_connection_list(connection, false, NULL) < 0) {
		say(VERDICT_CANNOT, "daemon", "%s.", connection->failure.message);
		return false;
	}
	say(VERDICT_OK, "daemon", "hotasmd answers on %s", connection->path);
	return true;
}

static void check_features(struct daemon_connection *connection, const struct options *options,
			   const Hotasm__Reply *probed)
{
	if (streq(probed->daemon_version, PACKAGE_VERSION))
		say(VERDICT_OK, "versions", "hotasmctl and hotasmd are both " PACKAGE_VERSION);
	else
		say(VERDICT_LIMITED, "versions",
		    "hotasmctl is " PACKAGE_VERSION " and hotasmd is %s. Restart the daemon, or upgrade the older one.",
		    probed->daemon_version);
	if (probed->trials[0]->n_events > 0 && streq(probed->trials[0]->events[0], "cycles"))
		say(VERDICT_OK, "PMU", "hardware counters work, and the default event is cycles");
	else
		say(VERDICT_LIMITED, "PMU",
		    "cycles cannot be sampled here, so the default event is cpu-clock. In a virtual machine, have the "
		    "host pass the PMU through.");
	if (probe(connection, options, HOTASM__BACKEND__BPF, NULL) == 0)
		say(VERDICT_OK, "BPF", "the bpf backend works");
	else
		say(VERDICT_LIMITED, "BPF", "%s.", connection->failure.message);
}

static void describe_private_daemon(const struct daemon_connection *connection, enum probe_result result)
{
	const char *remedy = "Start it with \"sudo systemctl start hotasmd\" or \"sudo hotasmd\".";
	if (result == PROBE_WORKED)
		say(VERDICT_LIMITED, "daemon",
		    "none is listening on %s, so only run, top, threads, jmh and \"start --report\" can record, each "
		    "with a private one. %s",
		    connection->path, remedy);
	else if (result == PROBE_KERNEL_TOO_OLD)
		say(VERDICT_CANNOT, "daemon", "none is listening on %s, and none would work on this kernel.",
		    connection->path);
	else
		say(VERDICT_CANNOT, "daemon", "none is listening on %s, and a private one cannot sample. %s",
		    connection->path, remedy);
}

static enum probe_result check_sampling(struct daemon_connection *connection, const struct options *options)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	enum probe_result result = PROBE_WORKED;
	if (probe(connection, options, HOTASM__BACKEND__PERF, &reply) < 0)
		result = diagnosis_classify_refusal(connection->failure.message);
	if (daemon_connection_is_private(connection))
		describe_private_daemon(connection, result);
	if (reply)
		check_features(connection, options, reply);
	else
		say(VERDICT_CANNOT, "sampling", "%s.", connection->failure.message);
	return result;
}

static void advise(const struct profile *profile)
{
	static const char *const about_the_trial[] = { "few-samples", "no-hot-region", "user-only", "no-stacks",
						       "interpreted-without-stacks" };
	struct view view = VIEW_DEFAULTS;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	bool has_advice = false;
	vec_foreach(warning, &analysis->warnings) {
		/* A runtime's warnings go on its own line. */
		bool is_advice = script_runtime_of_warning(warning->code) == SCRIPT_NONE;
		for (size_t i = 0; i < ARRAY_SIZE(about_the_trial); i++)
			is_advice &= !streq(warning->code, about_the_trial[i]);
		if (is_advice)
			say(VERDICT_LIMITED, "names", "%s", warning->message);
		has_advice |= is_advice;
	}
	if (has_advice)
		return;
	if (summary_samples(analysis->summary) == 0)
		say(VERDICT_LIMITED, "names", "it gave no sample to judge by. Try again while it is busy.");
	else
		say(VERDICT_OK, "names", "the code that it runs has names");
}

/* On failure it prints the reason and returns NULL. */
static struct profile *record(struct daemon_connection *connection, struct recording *recording)
{
	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_(profile_freep) struct profile *profile = NULL;
	recording->request.is_transient = true;
	int r = recording_start(recording, connection, NULL);
	if (r >= 0 && recording->request.is_snapshot)
		r = recording_stop(recording, connection, &file);
	else if (r >= 0)
		r = recording_finish(recording, connection, -1, &file);
	if (r >= 0)
		r = profile_parse(cursor_of(file.items, file.count), &profile, &connection->failure);
	if (r < 0) {
		say(VERDICT_CANNOT, "process", "%s.", connection->failure.message);
		return NULL;
	}
	const Hotasm__Trial *trial = profile->trial;
	if (trial->end == HOTASM__END__INTERRUPTED || trial->end == HOTASM__END__LIMIT) {
		say(VERDICT_CANNOT, "process", "a trial on %s (pid %u) was cut short: %s.", trial->command, trial->pid,
		    trial->end_detail);
		return NULL;
	}
	return take_ptr(profile);
}

static struct profile *take_snapshot(struct daemon_connection *connection, struct options *options)
{
	_cleanup_(recording_clear) struct recording recording;
	vec_add(&options->events, "wall");
	if (recording_init(&recording, options, true) != 0)
		return NULL;
	recording.request.is_snapshot = true;
	recording.request.stack_bytes = UINT32_MAX;
	return record(connection, &recording);
}

/* Interpreted functions show only in stacks. Those of a Python program that is at rest can be had from a snapshot. */
static bool check_runtime(struct daemon_connection *connection, struct recording *recording, struct options *options,
			  enum script_runtime runtime)
{
	recording->request.with_stacks = true;
	_cleanup_(profile_freep) struct profile *profile = record(connection, recording), *snapshot = NULL;
	if (!profile)
		return false;
	if (runtime == SCRIPT_CPYTHON && profile->count_rows == 0)
		snapshot = take_snapshot(connection, options);
	diagnosis_judge_runtime(runtime, profile, snapshot, stdout);
	return true;
}

static bool check_process(struct daemon_connection *connection, struct recording *recording, struct options *options)
{
	recording->request.duration_ns = PROBE_NS;
	_cleanup_(profile_freep) struct profile *profile = record(connection, recording);
	if (!profile)
		return false;
	say(VERDICT_OK, "process", "%s (pid %u) can be profiled", profile->trial->command, profile->trial->pid);
	advise(profile);
	if (script_runtime_is_in(profile, SCRIPT_V8))
		return check_runtime(connection, recording, options, SCRIPT_V8);
	if (script_runtime_is_in(profile, SCRIPT_CPYTHON))
		return check_runtime(connection, recording, options, SCRIPT_CPYTHON);
	return true;
}

int command_doctor(struct options *options)
{
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, options->pids.count > 0);
	if (status != 0)
		return status;

	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	struct machine machine = diagnosis_read_machine();
	if (reach_daemon(&connection, options, &machine))
		machine.probe = check_sampling(&connection, options);
	diagnosis_judge(&machine, stdout);
	bool works = machine.probe == PROBE_WORKED;
	if (works && options->pids.count > 0)
		works = check_process(&connection, &recording, options);
	return works ? EXIT_SUCCESS : EXIT_FAILURE;
}
