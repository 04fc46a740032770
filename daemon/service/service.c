#include "daemon/service/service.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <systemd/sd-daemon.h>

#include "common/os/install.h"
#include "common/os/io.h"
#include "daemon/service/listener.h"
#include "daemon/service/policy/audit.h"
#include "daemon/service/requests.h"
#include "daemon/service/trials/eviction.h"
#include "daemon/service/trials/lifecycle.h"

struct service {
	const struct service_options *options;
	sd_event *loop;
	struct config *config;
	struct store *store;
	struct accounts *accounts;
	struct refusals refusals;
	struct registry registry;
	struct connection_pool connections;
	struct listener *listener;
	char *private_socket_path;
	const struct connection *starter; /* of a private daemon; only to compare with */
	sd_event_source *shutdown_timer;
};

static int on_shutdown_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct service *service = context;
	log_warning("gave up waiting for %zu trials to end; they keep their last checkpoints.",
		    service->registry.launcher.alive_count);
	return sd_event_exit(service->loop, EXIT_SUCCESS);
}

static void go_down(struct service *service)
{
	if (service->registry.is_going_down)
		return;
	sd_notify(0, "STOPPING=1");
	listener_free(take_ptr(service->listener));
	lifecycle_shut_down(&service->registry);
	loop_set_timer(service->loop, &service->shutdown_timer, MAX_SHUTDOWN_WAIT_NS, on_shutdown_deadline, service);
}

static bool is_starter_connected(const struct service *service)
{
	vec_foreach(connection, &service->connections.open)
		if (*connection == service->starter)
			return true;
	return false;
}

/* Runs after a connection has closed or a sampler has exited, since either may be the last that the service waits for.
 */
static void check_exit(void *context)
{
	struct service *service = context;
	if (service->options->is_private && !is_starter_connected(service))
		go_down(service);
	if (service->registry.is_going_down && service->registry.launcher.alive_count == 0)
		sd_event_exit(service->loop, EXIT_SUCCESS);
}

static int read_config(const struct service_options *options, struct config **ret, struct failure *failure)
{
	/* Only a file that does not exist means the defaults. A dangling link or an unreachable file is an error,
	 * since the default limits might evict trials that the file says to keep. A private daemon has no stored
	 * trials, so it may ignore a file that it cannot reach. */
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
	if (read_unambiguous_config(options, &config, &failure) < 0)
		return log_failure(EXIT_FAILURE, "%s.", failure.message);
	return EXIT_SUCCESS;
}

/* Loads the configuration, at the start or for a reload. Only a reload refuses an ambiguous value: older releases
 * accepted those, and an upgrade must not leave the daemon down. */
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
	service->registry.config = service->connections.config = config;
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
		check_exit(service);
	} else if (load_config(service, &failure) < 0) {
		log_error("%s. The old settings stay in force.", failure.message);
	} else {
		log_info("read the configuration again.");
		eviction_enforce(&service->registry);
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

/* Opening a per-task perf event while the machine has no other waits for an RCU grace period, which takes longer
 * than all the rest of a trial's start. So the service keeps a disabled dummy event open on itself. */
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

/* Lends each part the loop, the store and the accounts, and sets the callbacks between them. */
static void join_parts(struct service *service)
{
	service->refusals.loop = service->loop;

	struct registry *registry = &service->registry;
	registry->loop = service->loop;
	registry->store = service->store;
	registry->accounts = service->accounts;
	registry->launcher.loop = service->loop;
	registry->launcher.store_fd = store_fd(service->store);
	registry->launcher.on_exit = check_exit;
	registry->launcher.context = service;

	struct connection_pool *pool = &service->connections;
	pool->loop = service->loop;
	pool->accounts = service->accounts;
	pool->refusals = &service->refusals;
	pool->is_private = service->options->is_private;
	pool->handlers = requests_handlers(registry);
	pool->on_hang_up = check_exit;
	pool->context = service;
}

/* For the commands that the client runs, to mark and pause their trial. Only this user can enter the directory. If the
 * socket cannot be made, as under a very long TMPDIR, all else still works. */
static void listen_privately(struct service *service)
{
	_cleanup_free_ char *directory = realpath(service->options->state_path, NULL);
	if (!directory)
		return;
	service->private_socket_path = xasprintf("%s/socket", directory);
	struct failure failure;
	if (listener_new(&service->connections, service->private_socket_path, &service->listener, &failure) == 0)
		service->connections.socket_path = service->private_socket_path;
}

static int start(struct service *service, struct failure *failure)
{
	struct sampler_launcher *launcher = &service->registry.launcher;
	io_raise_fd_limit();
	int r = make_loop(service);
	if (r >= 0 && socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, launcher->descriptor_store_fds) < 0)
		r = negative_errno();
	if (r < 0)
		return fail(failure, r, "cannot set up the event loop: %s", strerror(-r));
	r = load_config(service, failure);
	if (r >= 0)
		r = open_program("hotasm-sampler", &launcher->sampler_program_fd, failure);
	if (r >= 0)
		r = open_program("hotasm-resolver", &launcher->resolver_program_fd, failure);
	if (r >= 0)
		r = store_open(service->options->state_path, &service->store, failure);
	if (r >= 0 && !service->options->is_private)
		r = store_start_syncing(service->store, failure);
	if (r < 0)
		return r;
	join_parts(service);
	store_load(service->store, registry_restore, &service->registry);
	eviction_enforce(&service->registry);

	if (!service->options->is_private)
		return listener_new(&service->connections, service->options->socket_path, &service->listener, failure);
	audit_silence();
	listen_privately(service);
	connection_accept(&service->connections, SPAWN_FIRST_FD);
	service->starter = service->connections.open.count ? service->connections.open.items[0] : NULL;
	check_exit(service);
	return 0;
}

static void clear(struct service *service)
{
	struct sampler_launcher *launcher = &service->registry.launcher;
	listener_free(take_ptr(service->listener));
	connection_pool_clear(&service->connections);
	free(service->private_socket_path);
	registry_clear(&service->registry, service->options->is_private);
	if (service->options->is_private && service->store)
		unlinkat(store_fd(service->store), "next-id", 0);
	refusals_clear(&service->refusals);
	sd_event_source_disable_unref(service->shutdown_timer);
	sd_event_unref(service->loop);
	store_free(service->store);
	accounts_free(service->accounts);
	config_free(service->config);
	closep(&launcher->sampler_program_fd);
	closep(&launcher->resolver_program_fd);
	closep(&launcher->descriptor_store_fds[0]);
	closep(&launcher->descriptor_store_fds[1]);
}

int service_run(const struct service_options *options)
{
	_cleanup_(clear) struct service service = {
		.options = options,
		.accounts = accounts_new(),
		.registry.launcher = { .sampler_program_fd = -1, .resolver_program_fd = -1, .descriptor_store_fds = { -1, -1 }, },
	};
	struct failure failure;
	int standing_fd = options->is_private ? -1 : open_standing_event();
	if (start(&service, &failure) < 0)
		return log_failure(EXIT_FAILURE, "%s.", failure.message);
	sd_notify(0, "READY=1");
	int r = sd_event_loop(service.loop);
	closep(&standing_fd);
	return r < 0 ? log_failure(EXIT_FAILURE, "the event loop failed: %s.", strerror(-r)) : EXIT_SUCCESS;
}
