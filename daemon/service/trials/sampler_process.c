#include "daemon/service/trials/sampler_process.h"

#include <signal.h>

#include "common/os/pidfd.h"

struct sampler_process {
	struct sampler_launcher *launcher;
	sampler_handler *handler; /* NULL after the last status message */
	void *context;
	int control_fd, pidfd;
	sd_event_source *control_source, *exit_source, *timer;
	bool has_started, is_ending;
	struct status_message last;
};

static void sampler_process_free(struct sampler_process *sampler)
{
	sd_event_source_disable_unref(sampler->control_source);
	sd_event_source_disable_unref(sampler->exit_source);
	sd_event_source_disable_unref(sampler->timer);
	closep(&sampler->control_fd);
	if (sampler->pidfd >= 0) {
		spawn_reap(sampler->pidfd);
		sampler->launcher->alive_count--;
	}
	closep(&sampler->pidfd);
	free(sampler);
}

static void deliver(struct sampler_process *sampler)
{
	sampler_handler *handler = sampler->handler;
	if (sampler->last.type == STATUS_REFUSED || sampler->last.type == STATUS_ENDED)
		sampler->handler = NULL;
	if (handler)
		handler(sampler->context, &sampler->last);
}

static void synthesize_last_status(struct sampler_process *sampler, const char *reason)
{
	sampler->last.type = sampler->has_started ? STATUS_ENDED : STATUS_REFUSED;
	sampler->last.end = END_INTERRUPTED;
	sampler->last.refused_event = sampler->last.refused_counted_event = -1;
	failure_describe(&sampler->last.detail,
			 sampler->has_started ? "its sampler %s; this is its last checkpoint"
					      : "the sampler %s. See the daemon's log",
			 reason);
	deliver(sampler);
}

static int on_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct sampler_process *sampler = context;
	pidfd_kill(sampler->pidfd, SIGKILL);
	synthesize_last_status(sampler, "did not answer in time");
	return 0;
}

static void expect_exit(struct sampler_process *sampler)
{
	if (!sampler->is_ending)
		loop_set_timer(sampler->launcher->loop, &sampler->timer, MAX_SAMPLER_WAIT_NS, on_deadline, sampler);
	sampler->is_ending = true;
}

/* Reads one status message. Returns whether more may be waiting. */
static bool read_status(struct sampler_process *sampler)
{
	struct status_message status;
	ssize_t got = recv(sampler->control_fd, &status, sizeof(status), MSG_DONTWAIT);
	/* ECONNRESET only means that the sampler exited with a command unread. Its messages are still queued. */
	if (got < 0 && errno == ECONNRESET)
		return true;
	if (got != sizeof(status)) {
		if (got >= 0 || errno != EAGAIN)
			sd_event_source_set_enabled(sampler->control_source, SD_EVENT_OFF);
		return false;
	}
	/* Exactly one of these two comes, and comes first. A message out of order or out of range is dropped. */
	bool is_first = status.type == STATUS_STARTED || status.type == STATUS_REFUSED;
	if (is_first == sampler->has_started || status.type > STATUS_ENDED || status.end > END_INTERRUPTED)
		return true;
	status.command[sizeof(status.command) - 1] = '\0';
	status.detail.message[sizeof(status.detail.message) - 1] = '\0';

	if (status.type == STATUS_STARTED && !sampler->is_ending)
		sampler->timer = sd_event_source_disable_unref(sampler->timer);
	if (status.end != END_RUNNING)
		expect_exit(sampler);
	sampler->has_started = true;
	sampler->last = status;
	deliver(sampler);
	return true;
}

static int on_control(sd_event_source *source, int fd, uint32_t events, void *context)
{
	read_status(context);
	return 0;
}

static int on_exit_event(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct sampler_process *sampler = context;
	struct sampler_launcher *launcher = sampler->launcher;
	while (read_status(sampler))
		continue;
	synthesize_last_status(sampler, "died");
	sampler_process_free(sampler);
	launcher->on_exit(launcher->context);
	return 0;
}

static int start(struct sampler_process *sampler, const struct trial_spec *spec, const struct caller *caller)
{
	struct sampler_launcher *launcher = sampler->launcher;
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return negative_errno();
	sampler->control_fd = sockets[0];
	_cleanup_close_ int theirs = sockets[1];
	if (send(sampler->control_fd, spec, sizeof(*spec), MSG_DONTWAIT) < 0)
		return negative_errno();

	char id[32];
	snprintf(id, sizeof(id), "%" PRIu64, spec->id);
	char *argv[] = { "hotasm-sampler", id, NULL };
	/* In the order of the SAMPLER_FD_* constants. */
	int fds[] = { theirs,
		      launcher->store_fd,
		      launcher->resolver_program_fd,
		      caller->pid_namespace_fd,
		      caller->user_namespace_fd,
		      launcher->descriptor_store_fds[0],
		      launcher->descriptor_store_fds[1] };
	pid_t pid = spawn(launcher->sampler_program_fd, argv, fds, ARRAY_SIZE(fds), &sampler->pidfd);
	if (pid < 0)
		return pid;
	launcher->alive_count++;
	loop_set_timer(launcher->loop, &sampler->timer, MAX_START_WAIT_NS, on_deadline, sampler);
	int r = sd_event_add_io(launcher->loop, &sampler->control_source, sampler->control_fd, EPOLLIN, on_control,
				sampler);
	if (r < 0)
		return r;
	return sd_event_add_io(launcher->loop, &sampler->exit_source, sampler->pidfd, EPOLLIN, on_exit_event, sampler);
}

int sampler_process_start(struct sampler_launcher *launcher, const struct trial_spec *spec, const struct caller *caller,
			  sampler_handler *handler, void *context, struct sampler_process **ret)
{
	struct sampler_process *sampler = xcalloc(1, sizeof(*sampler));
	*sampler = (struct sampler_process){ launcher, handler, context, .control_fd = -1, .pidfd = -1 };
	int r = start(sampler, spec, caller);
	if (r < 0) {
		sampler_process_free(sampler);
		return r;
	}
	*ret = sampler;
	return 0;
}

void sampler_process_command(struct sampler_process *sampler, struct sampler_command command)
{
	if (sampler->is_ending && command.type != COMMAND_CUT_SHORT)
		return;
	send(sampler->control_fd, &command, sizeof(command), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (command.type >= COMMAND_STOP)
		expect_exit(sampler);
}

uint64_t sampler_process_usage(const struct sampler_process *sampler, enum resource resource)
{
	return sampler->is_ending && resource != RESOURCE_HELD ? 0 : sampler->last.usage[resource];
}

void sampler_process_abandon(struct sampler_process *sampler)
{
	sampler->handler = NULL;
	pidfd_kill(sampler->pidfd, SIGKILL);
}
