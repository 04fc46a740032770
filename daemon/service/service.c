#include "daemon/service/service.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <systemd/sd-daemon.h>

#include "common/os/install.h"
#include "common/os/io.h"
#include "daemon/service/connection.h"
#include "daemon/service/listener.h"
#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/audit.h"
#include "daemon/service/policy/refusals.h"
#include "daemon/service/trials/retention.h"
#include "daemon/service/trials/trial.h"

#define TIMER_ACCURACY_US 10000

void service_set_timer(struct service *service, sd_event_source **timer, uint64_t delay_ns,
		       sd_event_time_handler_t handler, void *context)
{
	*timer = sd_event_source_disable_unref(*timer);
	sd_event_add_time_relative(service->loop, timer, CLOCK_MONOTONIC, delay_ns / NS_PER_US, TIMER_ACCURACY_US,
				   handler, context);
}

static int on_shutdown_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct service *service = context;
	log_warning("gave up waiting for %zu trials to end; they keep their last checkpoints.", service->sampler_count);
	return sd_event_exit(service->loop, EXIT_SUCCESS);
}

static void go_down(struct service *service)
{
	if (service->is_going_down)
		return;
	service->is_going_down = true;
	sd_notify(0, "STOPPING=1");
	listener_free(take_ptr(service->listener));
	vec_foreach(trial, &service->running)
		trial_interrupt(*trial);
	service_set_timer(service, &service->expiry_timer, MAX_SHUTDOWN_WAIT_NS, on_shutdown_deadline, service);
}

void service_check_exit(struct service *service)
{
	if (service->options->is_private && service->connections.count == 0)
		go_down(service);
	if (service->is_going_down && service->sampler_count == 0)
		sd_event_exit(service->loop, EXIT_SUCCESS);
}

static int read_config(const struct service_options *options, struct config **ret, struct failure *failure)
{
	/* A link to nowhere, or a file out of reach, is not absent: the defaults might remove what it says to keep. */
	struct stat status;
	bool is_absent = options->is_config_optional && lstat(options->config_path, &status) < 0 &&
			 (errno == ENOENT || options->is_private);
	return config_load(is_absent ? NULL : options->config_path, ret, failure);
}

static int read_unambiguous_config(const struct service_options *options, struct config **ret, struct failure *failure)
{
	_cleanup_(config_freep) struct config *config = NULL;
	int r = read_config(options, &config, failure);
	if (r < 0)
		return r;
	if (config_ambiguity(config))
		return fail(failure, -EINVAL, "%s", config_ambiguity(config));
	*ret = take_ptr(config);
	return 0;
}

int service_check_config(const struct service_options *options)
{
	struct failure failure;
	_cleanup_(config_freep) struct config *config = NULL;
	return read_unambiguous_config(options, &config, &failure) < 0
		       ? log_failure(EXIT_FAILURE, "%s.", failure.message)
		       : EXIT_SUCCESS;
}

/* Older releases took ambiguous values, and an upgrade must not leave the daemon down, so only a reload refuses them.
 */
static int load_config(struct service *service, struct failure *failure)
{
	struct config *config;
	bool is_reload = service->config != NULL;
	int r = is_reload ? read_unambiguous_config(service->options, &config, failure)
			  : read_config(service->options, &config, failure);
	if (r < 0)
		return r;
	config_free(service->config);
	service->config = config;
	if (config_ambiguity(config) && !service->options->is_private)
		log_warning("%s. No stored trial is removed until that is corrected and the daemon is reloaded.",
			    config_ambiguity(config));
	accounts_read_subordinates(service->accounts, "/etc/subuid");
	return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct service *service = context;
	struct failure failure;
	if (info->ssi_signo != SIGHUP) {
		go_down(service);
		service_check_exit(service);
	} else if (load_config(service, &failure) < 0) {
		log_error("%s. The old settings stay in force.", failure.message);
	} else {
		log_info("read the configuration again.");
		retention_enforce(service);
	}
	return 0;
}

static int open_program(const char *name, int *ret_fd, struct failure *failure)
{
	_cleanup_free_ char *path = install_find(name, "libexec/hotasm", PKGLIBEXECDIR);
	*ret_fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	if (*ret_fd < 0)
		return fail(failure, -ENOENT, "cannot find %s beside hotasmd or in %s. Reinstall hotasm", name,
			    PKGLIBEXECDIR);
	return 0;
}

/* The kernel has whoever opens the machine's only event on a task wait for an RCU grace period, which takes longer than
 * all the rest of a start. So the service keeps one on itself, which is disabled and counts nothing. */
static int open_standing_event(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_DUMMY, .disabled = 1,
					.exclude_kernel = 1 };
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int make_loop(struct service *service)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP };
	int r = sd_event_new(&service->loop);
	for (size_t i = 0; i < ARRAY_SIZE(signals) && r >= 0; i++) {
		sigset_t set;
		sigemptyset(&set);
		sigaddset(&set, signals[i]);
		sigprocmask(SIG_BLOCK, &set, NULL);
		r = sd_event_add_signal(service->loop, NULL, signals[i], on_signal, service);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	return r < 0 ? r : sd_event_set_watchdog(service->loop, true);
}

static int start(struct service *service, struct failure *failure)
{
	io_raise_fd_limit();
	int r = make_loop(service);
	if (r >= 0 && socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, service->shelf_fds) < 0)
		r = negative_errno();
	if (r < 0)
		return fail(failure, r, "cannot set up the event loop: %s", strerror(-r));
	r = load_config(service, failure);
	if (r >= 0)
		r = open_program("hotasm-sampler", &service->sampler_program_fd, failure);
	if (r >= 0)
		r = open_program("hotasm-resolver", &service->resolver_program_fd, failure);
	if (r >= 0)
		r = store_open(service->options->state_path, &service->store, failure);
	if (r >= 0 && !service->options->is_private)
		r = store_start_syncing(service->store, failure);
	if (r < 0)
		return r;
	store_load(service->store, trial_restore, service);
	retention_enforce(service);

	if (!service->options->is_private)
		return listener_new(service, service->options->socket_path, &service->listener, failure);
	audit_silence();
	connection_accept(service, SPAWN_FIRST_FD);
	service_check_exit(service);
	return 0;
}

static void clear(struct service *service)
{
	service->is_going_down = true;
	listener_free(take_ptr(service->listener));
	while (service->connections.count > 0)
		connection_close(service->connections.items[service->connections.count - 1]);
	_cleanup_vec_ trial_vec trials = { 0 };
	trial_table_list(&service->trials, &trials);
	for (size_t i = trials.count; i-- > 0;) {
		if (service->options->is_private)
			trial_discard(trials.items[i]);
		else
			trial_free(trials.items[i]);
	}
	if (service->options->is_private && service->store)
		unlinkat(store_fd(service->store), "next-id", 0);
	vec_free(&service->connections);
	trial_table_clear(&service->trials);
	vec_free(&service->running);
	refusals_flush(service);
	sd_event_source_disable_unref(service->flooding_timer);
	sd_event_source_disable_unref(service->expiry_timer);
	sd_event_unref(service->loop);
	store_free(service->store);
	accounts_free(service->accounts);
	config_free(service->config);
	closep(&service->sampler_program_fd);
	closep(&service->resolver_program_fd);
	closep(&service->shelf_fds[0]);
	closep(&service->shelf_fds[1]);
}

int service_run(const struct service_options *options)
{
	_cleanup_(clear) struct service service = { .options = options,
						    .accounts = accounts_new(),
						    .sampler_program_fd = -1,
						    .resolver_program_fd = -1,
						    .shelf_fds = { -1, -1 } };
	struct failure failure;
	int standing_fd = options->is_private ? -1 : open_standing_event();
	if (start(&service, &failure) < 0)
		return log_failure(EXIT_FAILURE, "%s.", failure.message);
	sd_notify(0, "READY=1");
	int r = sd_event_loop(service.loop);
	closep(&standing_fd);
	return r < 0 ? log_failure(EXIT_FAILURE, "the event loop failed: %s.", strerror(-r)) : EXIT_SUCCESS;
}
