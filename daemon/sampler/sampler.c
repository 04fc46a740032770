#include "daemon/sampler/sampler.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

#include "common/clock.h"
#include "common/io.h"
#include "common/pidfd.h"
#include "daemon/sampler/profile_sink.h"
#include "daemon/sampler/recorder.h"

/* Samples go to the resolver this often while it meets new code that may soon be gone, and else less often. */
#define QUICK_TICK_NS (10 * NS_PER_MS)
#define SLOW_TICK_NS (80 * NS_PER_MS)
#define QUICK_FOR_NS (500 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
#define CHECKPOINT_INTERVAL_NS (5 * NS_PER_S)
#define CHECKPOINT_NS_PER_BYTE (5 * NS_PER_US) /* a larger profile is sent less often */

struct sampler {
	struct trial_order order;
	struct sampler_report report; /* its end is set once, when sampling stops */
	struct outbox *outbox;
	struct recorder *recorder;
	struct profile_sink sink;
	pid_t resolver_pid;
	int resolver_pidfd, records_fd, profile_fd;
	bool has_service, is_stop_wanted, is_done;
	uint32_t checkpoint_commands;
	uint32_t commands_before_request; /* how many of those the profile being made will answer */
	unsigned profiles_owed;
	uint64_t drain_at_ns, quick_until_ns, progress_at_ns, checkpoint_at_ns;
	uint64_t heard_ns, stopped_ns;
	uint64_t process_bytes; /* of this process and the resolver, when last measured */
};

enum {
	POLL_SERVICE = RECORDER_WAKE_FDS,
	POLL_RECORDS,
	POLL_PROFILE,
	POLL_COUNT
};

static void report(struct sampler *sampler, int type)
{
	sampler->report.type = type;
	if (sampler->recorder) {
		uint64_t *usage = sampler->report.usage;
		recorder_usage(sampler->recorder, usage);
		usage[RESOURCE_STORAGE] = sampler->sink.stored_bytes;
		usage[RESOURCE_HELD] = usage[RESOURCE_MEMORY] += sampler->process_bytes;
		sampler->report.samples = recorder_samples(sampler->recorder);
		sampler->report.elapsed_ns = recorder_elapsed_ns(sampler->recorder);
	}
	int flags = MSG_NOSIGNAL | (type == REPORT_PROGRESS ? MSG_DONTWAIT : 0);
	send(SAMPLER_FD_CONTROL, &sampler->report, sizeof(sampler->report), flags);
}

/* The resolver starts up while the events are opened. It holds nothing until it gets its first record. */
static int start_resolver(struct sampler *sampler)
{
	int sockets[2], ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return negative_errno();
	sampler->records_fd = sockets[0];
	_cleanup_close_ int their_socket = sockets[1];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return negative_errno();
	sampler->profile_fd = ends[0];
	_cleanup_close_ int their_end = ends[1];
	io_set_nonblocking(sampler->profile_fd);

	char id[32];
	snprintf(id, sizeof(id), "%" PRIu64, sampler->order.id);
	char *argv[] = { "hotasm-resolver", id, NULL };
	int fds[] = { their_socket, their_end };
	sampler->resolver_pid =
		spawn(SAMPLER_FD_RESOLVER_PROGRAM, argv, fds, ARRAY_SIZE(fds), &sampler->resolver_pidfd);
	return MIN(sampler->resolver_pid, 0);
}

static void request_profile(struct sampler *sampler, bool is_last)
{
	recorder_checkpoint(sampler->recorder, is_last);
	if (sampler->profiles_owed++ == 0)
		sampler->commands_before_request = sampler->checkpoint_commands;
}

static void stop(struct sampler *sampler, enum trial_end end)
{
	if (sampler->report.end != END_RUNNING)
		return;
	sampler->report.end = end;
	recorder_stop(sampler->recorder);
	request_profile(sampler, true);
	sampler->heard_ns = sampler->stopped_ns = now_ns();
}

/* Ends the trial with the profile that is already stored. */
static void give_up(struct sampler *sampler, enum trial_end end)
{
	stop(sampler, end);
	sampler->report.end = end;
	sampler->is_done = true;
}

static void stop_for(struct sampler *sampler, enum trial_end end, const char *detail)
{
	if (sampler->report.end == END_RUNNING)
		failure_describe(&sampler->report.detail, "%s", detail);
	stop(sampler, end);
}

static void read_command(struct sampler *sampler)
{
	struct sampler_command command;
	if (recv(SAMPLER_FD_CONTROL, &command, sizeof(command), 0) != sizeof(command)) {
		sampler->has_service = false;
		command.type = COMMAND_INTERRUPT;
	}
	if (command.type == COMMAND_CHECKPOINT) {
		sampler->checkpoint_commands++;
		sampler->checkpoint_at_ns = sampler->drain_at_ns = 0;
	} else if (command.type == COMMAND_ALLOW) {
		recorder_allow(sampler->recorder, command.samples_per_second);
	} else if (command.type == COMMAND_LIMIT) {
		stop_for(sampler, END_LIMIT, command.detail);
	} else if (command.type == COMMAND_CUT_SHORT) {
		give_up(sampler,
			fail(&sampler->report.detail, END_LIMIT, "%s; this is its last checkpoint", command.detail));
	} else if (command.type == COMMAND_INTERRUPT) {
		stop_for(sampler, END_INTERRUPTED, "the daemon went down");
	} else {
		/* A target that was gone before the request came has ended the trial first. */
		sampler->drain_at_ns = 0;
		sampler->is_stop_wanted = !sampler->order.is_snapshot;
	}
}

static void read_signals(struct sampler *sampler)
{
	char signals[256];
	ssize_t count = recv(sampler->records_fd, signals, sizeof(signals), MSG_DONTWAIT);
	if (count == 0 || (count < 0 && errno != EAGAIN))
		closep(&sampler->records_fd);
	for (ssize_t i = 0; i < count; i++) {
		sampler->heard_ns = now_ns();
		if (signals[i] == SIGNAL_NEW_CODE)
			sampler->quick_until_ns = sampler->heard_ns + QUICK_FOR_NS;
		else if (signals[i] == SIGNAL_MAPPING_LIMIT)
			stop_for(sampler, END_LIMIT, "it passed the limit \"mappings\"");
	}
}

static void on_resolver_gone(struct sampler *sampler)
{
	struct failure *detail = &sampler->report.detail;
	struct pollfd exit = { sampler->resolver_pidfd, POLLIN, 0 };
	poll(&exit, 1, MAX_RESOLVER_SILENCE_NS / NS_PER_MS);
	int status = spawn_reap(sampler->resolver_pidfd);
	closep(&sampler->resolver_pidfd);
	if (status == EXIT_NO_MEMORY)
		give_up(sampler, fail(detail, END_LIMIT,
				      "it passed the limit \"resolver-memory\"; this is its last checkpoint"));
	else if (status < 0)
		give_up(sampler, fail(detail, END_INTERRUPTED, "its resolver died (%s); this is its last checkpoint",
				      strsignal(-status)));
	else
		give_up(sampler, fail(detail, END_INTERRUPTED,
				      "its resolver failed with status %d; this is its last checkpoint", status));
}

static void read_profile(struct sampler *sampler)
{
	struct failure *detail = &sampler->report.detail;
	int r = profile_sink_read(&sampler->sink, sampler->profile_fd);
	sampler->heard_ns = now_ns();
	if (r == -EPIPE) {
		on_resolver_gone(sampler);
	} else if (r == -EFBIG) {
		give_up(sampler,
			fail(detail, END_LIMIT,
			     "its profile outgrew the limit \"storage-per-user\"; this is its last checkpoint"));
	} else if (r < 0) {
		give_up(sampler,
			fail(detail, END_INTERRUPTED,
			     "its profile could not be stored (%s); this is its last checkpoint. Make room in the "
			     "daemon's state directory",
			     strerror(-r)));
	} else if (r > 0 && sampler->profiles_owed == 0) {
		give_up(sampler, fail(detail, END_INTERRUPTED, "its resolver sent a profile that nobody asked for"));
	} else if (r > 0 && --sampler->profiles_owed == 0 && sampler->report.end != END_RUNNING) {
		sampler->is_done = true;
	} else if (r > 0) {
		sampler->report.commands_answered = sampler->commands_before_request;
		report(sampler, REPORT_CHECKPOINT);
		if (sampler->commands_before_request == sampler->checkpoint_commands)
			sampler->checkpoint_at_ns = now_ns() + MAX(CHECKPOINT_INTERVAL_NS,
								   sampler->sink.stored_bytes * CHECKPOINT_NS_PER_BYTE);
	}
}

static void tick(struct sampler *sampler, const struct pollfd *woken)
{
	uint64_t now = now_ns();
	bool is_due = now >= sampler->drain_at_ns || now >= recorder_deadline_ns(sampler->recorder);
	for (int i = 0; i < RECORDER_WAKE_FDS; i++)
		is_due |= woken[i].revents != 0;
	if (!is_due)
		return;

	enum trial_end end = recorder_drain(sampler->recorder, woken, &sampler->report.detail);
	sampler->drain_at_ns = now + (now < sampler->quick_until_ns ? QUICK_TICK_NS : SLOW_TICK_NS);
	if (end != END_RUNNING || sampler->is_stop_wanted)
		stop(sampler, end != END_RUNNING ? end : END_STOPPED);
	else if (now >= sampler->checkpoint_at_ns && sampler->profiles_owed == 0)
		request_profile(sampler, false);
}

static void report_progress(struct sampler *sampler)
{
	struct proc_memory resolver = proc_read_memory(sampler->resolver_pid);
	sampler->process_bytes = proc_read_memory(getpid()).anonymous_bytes + resolver.anonymous_bytes;
#ifndef WITH_SANITIZERS /* which reserve terabytes */
	/* Writing the last profile takes room too. */
	if (resolver.data_bytes > sampler->order.limits.resolver_bytes / 3 * 2)
		stop_for(sampler, END_LIMIT, "it reached the limit \"resolver-memory\"");
#endif
	report(sampler, REPORT_PROGRESS);
	sampler->progress_at_ns = now_ns() + PROGRESS_INTERVAL_NS;
}

static uint64_t next_deadline_ns(const struct sampler *sampler)
{
	if (sampler->report.end == END_RUNNING)
		return MIN(sampler->drain_at_ns, recorder_deadline_ns(sampler->recorder));
	return MIN(sampler->heard_ns + MAX_RESOLVER_SILENCE_NS, sampler->stopped_ns + MAX_RESOLVER_FINISH_NS);
}

static void run_once(struct sampler *sampler)
{
	bool is_running = sampler->report.end == END_RUNNING;
	if (sampler->records_fd >= 0 && outbox_flush(sampler->outbox, sampler->records_fd) > 0 && !is_running)
		sampler->heard_ns = now_ns();

	struct pollfd fds[POLL_COUNT];
	recorder_wake_fds(sampler->recorder, fds);
	for (int i = 0; i < RECORDER_WAKE_FDS && !is_running; i++)
		fds[i].fd = -1;
	fds[POLL_SERVICE] = (struct pollfd){ sampler->has_service ? SAMPLER_FD_CONTROL : -1, POLLIN, 0 };
	fds[POLL_RECORDS] = (struct pollfd){ sampler->records_fd,
					     outbox_queued_bytes(sampler->outbox) ? POLLIN | POLLOUT : POLLIN, 0 };
	fds[POLL_PROFILE] = (struct pollfd){ sampler->profile_fd, POLLIN, 0 };
	poll(fds, POLL_COUNT, timeout_ms(next_deadline_ns(sampler)));

	if (fds[POLL_SERVICE].revents)
		read_command(sampler);
	if (fds[POLL_RECORDS].revents & ~POLLOUT)
		read_signals(sampler);
	if (fds[POLL_PROFILE].revents)
		read_profile(sampler);
	if (sampler->report.end == END_RUNNING)
		tick(sampler, fds);
	else if (!sampler->is_done && now_ns() >= next_deadline_ns(sampler))
		give_up(sampler, fail(&sampler->report.detail, END_INTERRUPTED,
				      "its resolver did not answer; this is its last checkpoint"));
	if (!sampler->is_done && now_ns() >= sampler->progress_at_ns)
		report_progress(sampler);
}

static int start(struct sampler *sampler)
{
	int r = start_resolver(sampler);
	if (r < 0)
		return fail(&sampler->report.detail, r, "cannot start hotasm-resolver: %s. Reinstall hotasm",
			    strerror(-r));
	r = recorder_start(&sampler->order, sampler->outbox, &sampler->report, &sampler->recorder);
	if (r < 0)
		return r;
	sampler->quick_until_ns = now_ns() + QUICK_FOR_NS;
	sampler->checkpoint_at_ns = now_ns() + CHECKPOINT_INTERVAL_NS;
	return 0;
}

int sampler_run(void)
{
	_cleanup_free_ struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	if (recv(SAMPLER_FD_CONTROL, &sampler->order, sizeof(sampler->order), 0) != sizeof(sampler->order))
		return log_failure(EXIT_FAILURE, "this program is part of hotasmd, which starts it. Use hotasmctl.");
	io_raise_fd_limit();
	signal(SIGXFSZ, SIG_IGN);
	sampler->resolver_pidfd = sampler->records_fd = sampler->profile_fd = sampler->report.refused_event = -1;
	sampler->has_service = true;
	sampler->sink = PROFILE_SINK(SAMPLER_FD_STORE, sampler->order.id, sampler->order.limits.profile_bytes);
	sampler->outbox = outbox_new(sampler->order.stack_bytes ? MAX_QUEUED_STACK_BYTES : MAX_QUEUED_SAMPLE_BYTES);

	int r = start(sampler);
	report(sampler, r < 0 ? REPORT_REFUSED : REPORT_STARTED);
	while (r >= 0 && !sampler->is_done)
		run_once(sampler);
	profile_sink_discard(&sampler->sink);
	if (r >= 0)
		report(sampler, REPORT_ENDED);

	/* The events go first: a resolver that is stuck in a file system may take long to die. */
	pidfd_kill(sampler->resolver_pidfd, SIGKILL);
	close(SAMPLER_FD_STORE);
	recorder_free(sampler->recorder);
	outbox_free(sampler->outbox);
	if (sampler->resolver_pidfd >= 0)
		spawn_reap(sampler->resolver_pidfd);
	return EXIT_SUCCESS;
}
