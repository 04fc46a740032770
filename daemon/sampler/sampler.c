#include "daemon/sampler/sampler.h"

#include <signal.h>
#include <sys/socket.h>

#include "common/os/clock.h"
#include "common/os/io.h"
#include "daemon/head_start.h"
#include "daemon/sampler/profiles.h"

/* What the trial uses is measured at the first interval. The service is woken for it if a figure has changed by one
 * part in PROGRESS_PARTS, and otherwise at the second. */
#define MEASURE_INTERVAL_NS (250 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (800 * NS_PER_MS)
#define PROGRESS_PARTS 16
#define SYSTEM_WIDE_MEASURE_NS NS_PER_S /* such a trial is root's, and may have hundreds of resolvers to measure */

struct sampler {
	struct trial_spec spec;
	struct status_message status;   /* status.end is set when sampling stops */
	struct status_message progress; /* the last STATUS_PROGRESS that was sent */
	struct resolvers *resolvers;
	struct recorder *recorder;
	struct profiles profiles;
	pollfd_vec fds;
	bool has_service, is_stop_wanted, is_done;
	bool is_holding_back; /* the records of the last drain */
	struct drain_schedule schedule;
	uint64_t drain_at_ns, measure_at_ns, progress_at_ns;
	uint64_t heard_ns, stopped_ns;
	int statm_fd;
	uint64_t process_bytes; /* of this process and the resolvers, when last measured */
};

enum {
	POLL_SERVICE = RECORDER_WAKE_FDS,
	POLL_RESOLVERS, /* and all that follow */
};

static void update_status(struct sampler *sampler)
{
	uint64_t *usage = sampler->status.usage;
	recorder_usage(sampler->recorder, usage);
	usage[RESOURCE_STORAGE] = resolvers_stored_bytes(sampler->resolvers);
	usage[RESOURCE_MEMORY] += sampler->process_bytes;
	usage[RESOURCE_HELD] = usage[RESOURCE_MEMORY];
	sampler->status.samples = recorder_samples(sampler->recorder);
	const struct timeline *timeline = recorder_timeline(sampler->recorder);
	uint64_t now = now_ns();
	sampler->status.elapsed_ns = timeline_running_ns(timeline, now);
	sampler->status.paused_ns = timeline_paused_ns(timeline, now);
	sampler->status.is_paused = timeline->latest.is_paused;
}

static void send_status(struct sampler *sampler, int type)
{
	sampler->status.type = type;
	if (sampler->recorder)
		update_status(sampler);
	int flags = MSG_NOSIGNAL | (type == STATUS_PROGRESS ? MSG_DONTWAIT : 0);
	send(SAMPLER_FD_CONTROL, &sampler->status, sizeof(sampler->status), flags);
}

static void stop(struct sampler *sampler, enum trial_end end)
{
	if (sampler->status.end != END_RUNNING)
		return;
	sampler->status.end = end;
	recorder_stop(sampler->recorder);
	profiles_finish(&sampler->profiles);
	sampler->heard_ns = sampler->stopped_ns = now_ns();
}

/* Ends the trial with the profile that is already stored. */
static void give_up(struct sampler *sampler, enum trial_end end, const char *detail)
{
	stop(sampler, end);
	failure_describe(&sampler->status.detail, "%s; this is its last checkpoint", detail);
	sampler->status.end = end;
	sampler->is_done = true;
}

static void stop_for(struct sampler *sampler, enum trial_end end, const char *detail)
{
	if (sampler->status.end == END_RUNNING)
		failure_describe(&sampler->status.detail, "%s", detail);
	stop(sampler, end);
}

/* A trial that is ending gives no answer, and the service then tells the client of the end. */
static void on_switch(struct sampler *sampler, const struct sampler_command *command)
{
	const struct timeline *timeline = recorder_timeline(sampler->recorder);
	if (sampler->status.end != END_RUNNING || now_ns() >= timeline->end_ns)
		return;
	bool is_mark = command->type == COMMAND_MARK;
	bool is_paused = is_mark ? timeline->latest.is_paused : command->type == COMMAND_PAUSE;
	recorder_switch(sampler->recorder, is_paused, is_mark ? command->detail : timeline->latest.phase,
			&sampler->status.detail);
	send_status(sampler, STATUS_SWITCHED);
	sampler->status.detail.message[0] = '\0';
	/* What follows is likely to be new code. */
	if (command->type == COMMAND_RESUME)
		drain_schedule_hurry(&sampler->schedule, now_ns());
	sampler->drain_at_ns = 0;
}

static void read_command(struct sampler *sampler)
{
	struct sampler_command command;
	if (recv(SAMPLER_FD_CONTROL, &command, sizeof(command), 0) != sizeof(command)) {
		sampler->has_service = false;
		command.type = COMMAND_INTERRUPT;
	}
	if (command.type == COMMAND_CHECKPOINT) {
		profiles_want_checkpoint(&sampler->profiles);
		sampler->drain_at_ns = 0;
	} else if (command.type == COMMAND_RANGE) {
		profiles_want_range(&sampler->profiles, command.since_ns);
		sampler->drain_at_ns = 0;
	} else if (command.type == COMMAND_ALLOW) {
		recorder_allow(sampler->recorder, command.samples_per_second);
	} else if (command.type == COMMAND_PAUSE || command.type == COMMAND_RESUME || command.type == COMMAND_MARK) {
		on_switch(sampler, &command);
	} else if (command.type == COMMAND_LIMIT) {
		stop_for(sampler, END_LIMIT, command.detail);
	} else if (command.type == COMMAND_CUT_SHORT) {
		give_up(sampler, END_LIMIT, command.detail);
	} else if (command.type == COMMAND_INTERRUPT) {
		stop_for(sampler, END_INTERRUPTED, "the daemon went down");
	} else {
		/* COMMAND_STOP. Drain once more first, so that a target that has already exited ends the trial as
		 * "exited" and not as "stopped". */
		sampler->drain_at_ns = 0;
		sampler->is_stop_wanted = !recorder_ends_by_itself(sampler->recorder);
	}
}

static void on_profile_stored(struct sampler *sampler)
{
	struct profiles *profiles = &sampler->profiles;
	enum stored_kind kind = profiles_on_stored(profiles);
	sampler->status.commands_answered = profiles->commands_answered;
	sampler->status.kept_from_ns = profiles->kept_from_ns;
	if (sampler->status.end != END_RUNNING)
		sampler->is_done = profiles_finish(profiles);
	if (!sampler->is_done && kind != STORED_REST)
		send_status(sampler, kind == STORED_RANGE ? STATUS_RANGE : STATUS_CHECKPOINT);
	if (profiles->is_range_wanted)
		sampler->drain_at_ns = 0;
}

static void on_plan(void *context, const struct resolver_process *sender, const struct plan_message *message)
{
	struct sampler *sampler = context;
	if (sampler->status.end == END_RUNNING)
		recorder_take_plan(sampler->recorder, sender, message);
}

static void receive_from_resolvers(struct sampler *sampler)
{
	struct resolver_news news =
		resolvers_receive(sampler->resolvers, sampler->fds.items + POLL_RESOLVERS, on_plan, sampler);
	if (news.is_alive)
		sampler->heard_ns = now_ns();
	if (news.has_new_code)
		drain_schedule_hurry(&sampler->schedule, sampler->heard_ns);
	if (news.has_stored)
		on_profile_stored(sampler);
	if (news.end != END_RUNNING)
		give_up(sampler, news.end, news.detail.message);
	else if (news.limit)
		stop_for(sampler, END_LIMIT, news.limit);
}

static void tick(struct sampler *sampler, const struct pollfd *woken)
{
	uint64_t now = now_ns();
	bool is_due = now >= sampler->drain_at_ns || now >= recorder_deadline_ns(sampler->recorder);
	for (int i = 0; i < RECORDER_WAKE_FDS; i++)
		is_due |= woken[i].revents != 0;
	if (!is_due)
		return;

	bool is_routine = sampler->drain_at_ns != 0;
	enum trial_end end = recorder_drain(sampler->recorder, woken, &sampler->status.detail);
	sampler->drain_at_ns = now + drain_schedule_next(&sampler->schedule, now, recorder_activity(sampler->recorder));
	sampler->is_holding_back = is_routine && drain_schedule_may_hold_back(&sampler->schedule, now);
	if (end != END_RUNNING || sampler->is_stop_wanted)
		stop(sampler, end != END_RUNNING ? end : END_STOPPED);
	else
		profiles_tick(&sampler->profiles);
}

static bool differs(uint64_t told, uint64_t present)
{
	return MAX(told, present) - MIN(told, present) > told / PROGRESS_PARTS;
}

static bool has_progress_to_tell(const struct sampler *sampler)
{
	const struct status_message *told = &sampler->progress, *status = &sampler->status;
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (differs(told->usage[resource], status->usage[resource]))
			return true;
	return differs(told->samples, status->samples) || differs(told->elapsed_ns, status->elapsed_ns) ||
	       told->end != status->end;
}

static void report_progress(struct sampler *sampler)
{
	uint64_t now = now_ns();
	sampler->measure_at_ns = now + (sampler->spec.is_system_wide ? SYSTEM_WIDE_MEASURE_NS : MEASURE_INTERVAL_NS);
	sampler->process_bytes =
		proc_read_memory(sampler->statm_fd).anonymous_bytes + resolvers_memory_bytes(sampler->resolvers);
	update_status(sampler);
	if (now < sampler->progress_at_ns && !has_progress_to_tell(sampler))
		return;
	send_status(sampler, STATUS_PROGRESS);
	sampler->progress = sampler->status;
	sampler->progress_at_ns = now + PROGRESS_INTERVAL_NS;
}

static uint64_t next_deadline_ns(const struct sampler *sampler)
{
	if (sampler->status.end == END_RUNNING)
		return MIN(sampler->drain_at_ns, recorder_deadline_ns(sampler->recorder));
	return MIN(sampler->heard_ns + MAX_RESOLVER_SILENCE_NS, sampler->stopped_ns + MAX_RESOLVER_FINISH_NS);
}

/* poll() counts in milliseconds, which is too coarse for the wall event's ticks. */
static void wait_until(pollfd_vec *fds, uint64_t deadline_ns)
{
	uint64_t now = now_ns(), left_ns = deadline_ns - MIN(now, deadline_ns);
	struct timespec timeout = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };
	ppoll(fds->items, fds->count, &timeout, NULL);
}

static void run_once(struct sampler *sampler)
{
	bool is_running = sampler->status.end == END_RUNNING;
	pollfd_vec *fds = &sampler->fds;
	fds->count = 0;
	*vec_at(fds, POLL_SERVICE) = (struct pollfd){ sampler->has_service ? SAMPLER_FD_CONTROL : -1, POLLIN, 0 };
	recorder_wake_fds(sampler->recorder, fds->items);
	for (int i = 0; i < RECORDER_WAKE_FDS && !is_running; i++)
		fds->items[i].fd = -1;
	if (resolvers_send(sampler->resolvers, is_running && sampler->is_holding_back, fds) && !is_running)
		sampler->heard_ns = now_ns();
	wait_until(fds, next_deadline_ns(sampler));

	/* Resolvers come first: the steps below can start a new one, which would have no entry in `fds`. */
	receive_from_resolvers(sampler);
	if (fds->items[POLL_SERVICE].revents && !sampler->is_done)
		read_command(sampler);
	if (sampler->status.end == END_RUNNING)
		tick(sampler, fds->items);
	else if (!sampler->is_done && now_ns() >= next_deadline_ns(sampler))
		give_up(sampler, END_INTERRUPTED, "its resolver did not answer");
	if (!sampler->is_done && now_ns() >= sampler->measure_at_ns)
		report_progress(sampler);
}

static int start(struct sampler *sampler)
{
	int r = resolvers_new(&sampler->spec, &sampler->resolvers);
	if (r < 0)
		return fail(&sampler->status.detail, r, "cannot start hotasm-resolver: %s. Reinstall hotasm",
			    strerror(-r));
	r = recorder_start(&sampler->spec, sampler->resolvers, &sampler->status, &sampler->recorder);
	if (r < 0)
		return r;
	drain_schedule_init(&sampler->schedule, now_ns());
	profiles_init(&sampler->profiles, &sampler->spec, sampler->recorder, sampler->resolvers);
	return 0;
}

/* Whether the sampler and its resolvers can stay while the client reports; see head_start.h. They hold the target's
 * files and mounts, which matters once the target has gone. The client of a private daemon waits for their end. And
 * without root, the next trial needs the locked memory of the rings. */
static bool may_linger(const struct sampler *sampler)
{
	return sampler->status.end == END_STOPPED && !sampler->spec.is_daemon_private && geteuid() == 0;
}

int sampler_run(void)
{
	_cleanup_free_ struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	if (recv(SAMPLER_FD_CONTROL, &sampler->spec, sizeof(sampler->spec), 0) != sizeof(sampler->spec))
		return log_failure(EXIT_FAILURE, "this program is part of hotasmd, which starts it. Use hotasmctl.");
	io_raise_fd_limit();
	signal(SIGXFSZ, SIG_IGN);
	sampler->status.refused_event = sampler->status.refused_counted_event = -1;
	sampler->has_service = true;
	sampler->statm_fd = proc_open_statm(getpid());

	int r = start(sampler);
	send_status(sampler, r < 0 ? STATUS_REFUSED : STATUS_STARTED);
	while (r >= 0 && !sampler->is_done)
		run_once(sampler);
	if (sampler->resolvers)
		resolvers_discard_partial(sampler->resolvers);
	if (r >= 0)
		send_status(sampler, STATUS_ENDED);

	close(SAMPLER_FD_STORE);
	if (may_linger(sampler))
		poll(NULL, 0, CLIENT_HEAD_START_MS);

	/* Kill the resolvers now but reap them last, after the events have been released: one that is stuck in a file
	 * system may take long to die. */
	if (sampler->resolvers)
		resolvers_kill(sampler->resolvers);
	profiles_clear(&sampler->profiles);
	recorder_free(sampler->recorder);
	resolvers_free(sampler->resolvers);
	closep(&sampler->statm_fd);
	vec_free(&sampler->fds);
	return EXIT_SUCCESS;
}
