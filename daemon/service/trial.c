#include "daemon/service/trial.h"

#include "common/framing.h"
#include "common/trial_names.h"
#include "daemon/service/audit.h"
#include "daemon/service/budget.h"
#include "daemon/service/record.h"
#include "daemon/service/retention.h"
#include "daemon/service/sampler_process.h"

struct waiter {
	struct connection *connection;
	enum {
		AWAIT_START,
		AWAIT_CHECKPOINT,
		AWAIT_END,
		AWAIT_PROFILE
	} what;
	uint32_t command; /* the checkpoint that it needs */
};

struct trial {
	struct service *service;
	struct account *account;
	struct record record;
	struct sampler_process *sampler; /* NULL once the trial has ended */
	struct connection *attached;
	VEC(struct waiter) waiters;
	uint32_t checkpoints_asked, checkpoints_answered;
	sd_event_source *checkpoint_timer;
	uint64_t samples_per_second; /* that the sampler was last allowed */
	bool has_started, is_unwanted;
};

/* Takes in a trial that has only its record. */
static void enlist(struct service *service, struct trial *trial)
{
	trial->service = service;
	trial->account = accounts_get(service->accounts, trial->record.stored.account);
	trial->account->stored_trials++;
	trial->account->stored_bytes += trial->record.info.profile_bytes;
	vec_add(&service->trials, trial);
}

static void command(struct trial *trial, int type)
{
	if (trial->sampler)
		sampler_process_command(trial->sampler, (struct sampler_command){ .type = type });
}

static void release_sampler(struct trial *trial)
{
	trial->sampler = NULL;
	trial->account->running_trials--;
	vec_remove_value(&trial->service->running, trial);
	trial->checkpoint_timer = sd_event_source_disable_unref(trial->checkpoint_timer);
}

void trial_free(struct trial *trial)
{
	struct service *service = trial->service;
	if (trial->sampler) {
		sampler_process_abandon(trial->sampler);
		release_sampler(trial);
	}
	vec_remove(&service->trials,
		   vec_partition_point(&service->trials, (*it)->record.info.id < trial->record.info.id), 1);
	trial->account->stored_trials--;
	trial->account->stored_bytes -= trial->record.info.profile_bytes;
	record_clear(&trial->record);
	vec_free(&trial->waiters);
	free(trial);
}

void trial_remove(struct trial *trial)
{
	store_remove(trial->service->store, trial->record.info.id);
	trial_free(trial);
}

static void measure_profile(struct trial *trial)
{
	uint64_t bytes = 0;
	int fd = store_open_profile(trial->service->store, trial->record.info.id, &bytes);
	closep(&fd);
	trial->account->stored_bytes += bytes - trial->record.info.profile_bytes;
	trial->record.info.profile_bytes = bytes;
}

void trial_restore(void *service, const Hotasm__StoredTrial *record)
{
	struct trial *trial = xcalloc(1, sizeof(*trial));
	record_copy(&trial->record, record);
	enlist(service, trial);
	trial->has_started = true;
	measure_profile(trial);
	if (record->is_transient)
		trial_remove(trial);
	else if (!trial_has_ended(trial))
		record_end(&trial->record, END_INTERRUPTED, "the daemon went down");
}

static void reply(struct trial *trial, struct connection *connection, bool with_profile)
{
	Hotasm__Trial *info = &trial->record.info;
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &info;
	int fd = with_profile ? store_open_profile(trial->service->store, info->id, &reply.profile_bytes) : -ENOENT;
	if (fd < 0 && fd != -ENOENT)
		connection_fail(connection, "cannot read the profile of trial %" PRIu64 ": %s. Try again", info->id,
				strerror(-fd));
	else
		connection_reply(connection, &reply, fd < 0 ? -1 : fd);
}

static void answer_waiters(struct trial *trial, uint32_t checkpoint)
{
	size_t kept = 0;
	vec_foreach(waiter, &trial->waiters) {
		if (trial_has_ended(trial) || waiter->what == AWAIT_START ||
		    (waiter->what == AWAIT_CHECKPOINT && waiter->command <= checkpoint))
			reply(trial, waiter->connection,
			      waiter->what == AWAIT_CHECKPOINT || waiter->what == AWAIT_PROFILE);
		else
			trial->waiters.items[kept++] = *waiter;
	}
	trial->waiters.count = kept;
}

static void audit(const struct trial *trial, const char *action, const char *reason)
{
	const Hotasm__Trial *info = &trial->record.info;
	audit_log(&(struct audit_entry){ action, info->uid, info->id, info->pid, info->command, reason });
}

static void refuse(struct trial *trial, const char *reason)
{
	vec_foreach(waiter, &trial->waiters)
		connection_refuse(waiter->connection, trial->record.info.pid, reason);
	if (!trial->sampler)
		store_return_id(trial->service->store, trial->record.info.id);
	trial_remove(trial);
}

static void on_refused(struct trial *trial, const struct sampler_report *report)
{
	struct failure failure = report->detail;
	if (report->refused_event >= 0 && (size_t)report->refused_event < trial->record.info.n_events)
		failure_describe(&failure, "cannot sample the event \"%s\": %s",
				 trial->record.info.events[report->refused_event], report->detail.message);
	release_sampler(trial);
	refuse(trial, failure.message);
}

static void describe_full_store(int error, struct failure *failure)
{
	failure_describe(
		failure,
		"cannot write to the daemon's state directory: %s. Make room there, with \"hotasmctl rm\" or as root",
		strerror(-error));
}

static void on_started(struct trial *trial, const struct sampler_report *report)
{
	const Hotasm__Trial *info = &trial->record.info;
	record_start(&trial->record, report);

	struct failure failure;
	int r = budget_check_threads(trial->service, trial->account, &failure);
	if (r == 0 && (r = store_save(trial->service->store, &trial->record.stored)) < 0)
		describe_full_store(r, &failure);
	if (r < 0) {
		refuse(trial, failure.message);
		return;
	}
	trial->has_started = true;
	answer_waiters(trial, 0);
	_cleanup_free_ char *settings = xasprintf("%s on %s", info->events[0], backend_name(info->backend));
	audit(trial, "start", settings);
}

static void on_ended(struct trial *trial, const struct sampler_report *report)
{
	struct service *service = trial->service;
	release_sampler(trial);
	record_end(&trial->record, report->end, report->detail.message);
	measure_profile(trial);
	answer_waiters(trial, 0);

	_cleanup_free_ char *reason = xasprintf("%s%s%s", end_name(trial->record.info.end),
						report->detail.message[0] ? ": " : "", report->detail.message);
	audit(trial, "end", reason);
	if (trial->is_unwanted) {
		trial_remove(trial);
		return;
	}
	store_remove_partial(service->store, trial->record.info.id);
	int r = store_save(service->store, &trial->record.stored);
	if (r < 0)
		log_warning("cannot record the end of trial %" PRIu64
			    ": %s. After a restart it will show as interrupted.",
			    trial->record.info.id, strerror(-r));
	retention_enforce(service);
}

static void ask_for_checkpoint(struct trial *trial);

static void on_checkpoint(struct trial *trial, const struct sampler_report *report)
{
	measure_profile(trial);
	trial->checkpoints_answered = report->commands_answered;
	answer_waiters(trial, report->commands_answered);
	vec_foreach(waiter, &trial->waiters)
		if (waiter->what == AWAIT_CHECKPOINT)
			ask_for_checkpoint(trial);
	if (!trial->record.stored.is_transient)
		store_save(trial->service->store, &trial->record.stored);
	if (trial->account->stored_bytes > config_user(trial->service->config, trial->account->uid)->storage_bytes)
		retention_enforce(trial->service);
}

static void on_report(void *context, const struct sampler_report *report)
{
	struct trial *trial = context;
	trial->record.info.samples = report->samples;
	trial->record.info.elapsed_ns = report->elapsed_ns;
	if (report->type == REPORT_REFUSED)
		on_refused(trial, report);
	else if (report->type == REPORT_STARTED)
		on_started(trial, report);
	else if (report->type == REPORT_CHECKPOINT)
		on_checkpoint(trial, report);
	else if (report->type == REPORT_ENDED)
		on_ended(trial, report);
	else
		budget_enforce(trial->service, trial);
}

void trial_start(struct connection *connection, const Hotasm__Start *request, struct trial_order *order)
{
	struct service *service = connection_service(connection);
	struct failure failure;
	int r = store_take_id(service->store, &order->id);
	if (r < 0) {
		describe_full_store(r, &failure);
		connection_refuse(connection, request->pids[0], failure.message);
		return;
	}

	struct trial *trial = xcalloc(1, sizeof(*trial));
	record_from_request(&trial->record, request, connection_caller(connection), connection_account(connection)->uid,
			    order->id);
	enlist(service, trial);

	trial->attached = request->is_attached || request->is_transient ? connection : NULL;
	vec_add(&trial->waiters, { connection, AWAIT_START, 0 });
	r = sampler_process_start(service, order, connection_caller(connection), on_report, trial, &trial->sampler);
	if (r < 0) {
		failure_describe(&failure, "cannot start hotasm-sampler: %s. Try again, or see the daemon's log",
				 strerror(-r));
		refuse(trial, failure.message);
		return;
	}
	trial->account->running_trials++;
	trial->samples_per_second = order->samples_per_second;
	vec_add(&service->running, trial);
}

static void await(struct trial *trial, struct connection *connection, int what)
{
	vec_add(&trial->waiters, { connection, what, trial->checkpoints_asked + 1 });
	if (trial_has_ended(trial))
		answer_waiters(trial, 0);
}

void trial_stop(struct trial *trial, struct connection *connection, bool want_profile)
{
	command(trial, COMMAND_STOP);
	await(trial, connection, want_profile ? AWAIT_PROFILE : AWAIT_END);
}

/* The resolver is stuck, so the last checkpoint has to do. */
static int on_checkpoint_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	answer_waiters(context, UINT32_MAX);
	return 0;
}

/* One at a time, however many clients ask. */
static void ask_for_checkpoint(struct trial *trial)
{
	if (trial->checkpoints_asked == trial->checkpoints_answered) {
		trial->checkpoints_asked++;
		command(trial, COMMAND_CHECKPOINT);
	}
	service_set_timer(trial->service, &trial->checkpoint_timer, MAX_CHECKPOINT_WAIT_NS, on_checkpoint_deadline,
			  trial);
}

void trial_fetch(struct trial *trial, struct connection *connection)
{
	await(trial, connection, AWAIT_CHECKPOINT);
	if (trial->sampler)
		ask_for_checkpoint(trial);
}

void trial_stop_and_remove(struct trial *trial, struct connection *connection)
{
	trial->is_unwanted = true;
	trial_stop(trial, connection, false);
	if (trial_has_ended(trial))
		trial_remove(trial);
}

void trial_interrupt(struct trial *trial)
{
	command(trial, COMMAND_INTERRUPT);
}

void trial_end_at_limit(struct trial *trial, bool is_urgent, const char *detail)
{
	struct sampler_command limit = { .type = is_urgent ? COMMAND_CUT_SHORT : COMMAND_LIMIT };
	copy_text(limit.detail, sizeof(limit.detail), detail);
	sampler_process_command(trial->sampler, limit);
}

void trial_allow(struct trial *trial, uint64_t samples_per_second)
{
	uint64_t last = trial->samples_per_second;
	if (MAX(samples_per_second, last) - MIN(samples_per_second, last) <= last / 16)
		return;
	trial->samples_per_second = samples_per_second;
	sampler_process_command(trial->sampler, (struct sampler_command){ COMMAND_ALLOW, samples_per_second });
}

uint64_t trial_usage(const struct trial *trial, enum resource resource)
{
	return sampler_process_usage(trial->sampler, resource);
}

void trial_forget_connection(struct service *service, struct connection *connection)
{
	for (size_t i = service->trials.count; i-- > 0;) {
		struct trial *trial = service->trials.items[i];
		for (size_t j = trial->waiters.count; j-- > 0;)
			if (trial->waiters.items[j].connection == connection)
				vec_remove(&trial->waiters, j, 1);
		if (trial->attached != connection)
			continue;
		trial->attached = NULL;
		trial->is_unwanted |= trial->record.stored.is_transient;
		if (trial->sampler)
			command(trial, COMMAND_STOP);
		else if (trial->is_unwanted)
			trial_remove(trial);
	}
}

const Hotasm__StoredTrial *trial_record(const struct trial *trial)
{
	return &trial->record.stored;
}

struct account *trial_account(const struct trial *trial)
{
	return trial->account;
}

bool trial_has_started(const struct trial *trial)
{
	return trial->has_started;
}

bool trial_has_ended(const struct trial *trial)
{
	return trial->record.info.end != HOTASM__END__RUNNING;
}
