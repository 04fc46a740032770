#include "daemon/service/trials/trial.h"

#include "common/framing.h"
#include "common/os/clock.h"
#include "common/trial_names.h"
#include "daemon/service/policy/audit.h"
#include "daemon/service/policy/budget.h"
#include "daemon/service/policy/storage.h"
#include "daemon/service/trials/record.h"
#include "daemon/service/trials/retention.h"
#include "daemon/service/trials/sampler_process.h"

struct waiter {
	struct connection *connection;
	enum {
		AWAIT_START,
		AWAIT_CHECKPOINT,
		AWAIT_END,
		AWAIT_PROFILE,
		AWAIT_REMOVAL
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
	bool has_started, is_unwanted, is_of_root;
};

static void count_profile_bytes(struct trial *trial, uint64_t bytes)
{
	uint64_t before = trial->record.info.profile_bytes;
	uint64_t disk_change = storage_disk_bytes(bytes) - storage_disk_bytes(before);
	trial->account->stored_bytes += bytes - before;
	trial->account->disk_bytes += disk_change;
	trial->service->disk_bytes += disk_change;
	trial->record.info.profile_bytes = bytes;
}

/* Takes in a trial that has only its record. */
static void enlist(struct service *service, struct trial *trial)
{
	trial->service = service;
	trial->account = accounts_get(service->accounts, trial->record.stored.account);
	trial->record.info.profile_bytes = 0;
	vec_add(&trial->account->trials, trial);
	trial_table_add(&service->trials, trial);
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

static void detach(struct trial *trial)
{
	if (trial->attached)
		vec_remove_value(connection_attached_trials(trial->attached), trial);
	trial->attached = NULL;
}

void trial_free(struct trial *trial)
{
	struct service *service = trial->service;
	if (trial->sampler) {
		sampler_process_abandon(trial->sampler);
		release_sampler(trial);
	}
	detach(trial);
	count_profile_bytes(trial, 0);
	trial_vec_remove(&trial->account->trials, trial);
	trial_table_remove(&service->trials, trial);
	record_clear(&trial->record);
	vec_free(&trial->waiters);
	free(trial);
}

void trial_discard(struct trial *trial)
{
	int r = store_remove(trial->service->store, trial->record.info.id);
	if (r < 0)
		log_warning("cannot remove trial %" PRIu64
			    " from the state directory: %s. It will be back after a restart.",
			    trial->record.info.id, strerror(-r));
	trial_free(trial);
}

/* Counts the stored profile's present size. Returns its header, which is all zeroes if there is none. */
static struct profile_header measure_profile(struct trial *trial)
{
	_cleanup_(stored_profile_close) struct stored_profile profile = STORED_PROFILE_NONE;
	store_open_profile(trial->service->store, trial->record.info.id, &profile);
	count_profile_bytes(trial, profile.bytes);
	return profile.header;
}

void trial_restore(void *service, const Hotasm__StoredTrial *record)
{
	struct trial *trial = xcalloc(1, sizeof(*trial));
	Hotasm__Trial *info = &trial->record.info;
	record_copy(&trial->record, record);
	enlist(service, trial);
	trial->has_started = true;
	struct profile_header header = measure_profile(trial);
	if (record->is_transient) {
		trial_discard(trial);
	} else if (record->trial->profile_bytes > 0 && info->profile_bytes == 0) {
		info->samples = 0;
		record_end(&trial->record, END_INTERRUPTED,
			   "its profile is gone from the state directory, as after a power failure");
	} else if (!trial_has_ended(trial)) {
		/* A sampler outlives a killed service, and stores a last profile that the record knows nothing of. */
		info->samples = MAX(info->samples, header.samples);
		info->elapsed_ns = MAX(info->elapsed_ns, header.elapsed_ns);
		record_end(&trial->record, END_INTERRUPTED, "the daemon went down");
	}
}

/* `note` may be NULL. */
static void reply(struct trial *trial, struct connection *connection, bool with_profile, char *note)
{
	Hotasm__Trial *info = &trial->record.info;
	struct stored_profile profile = STORED_PROFILE_NONE;
	int r = with_profile ? store_open_profile(trial->service->store, info->id, &profile) : 0;
	if (r < 0 && r != -ENOENT) {
		connection_fail(connection, "cannot read the profile of trial %" PRIu64 ": %s. Try again", info->id,
				strerror(-r));
		return;
	}
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &info;
	reply.profile_bytes = profile.bytes;
	reply.n_notes = note != NULL;
	reply.notes = &note;
	connection_reply(connection, &reply, profile.fd);
}

static bool is_due(const struct trial *trial, const struct waiter *waiter, uint32_t checkpoint)
{
	if (waiter->what == AWAIT_REMOVAL)
		return false;
	if (waiter->what == AWAIT_CHECKPOINT && waiter->command <= checkpoint)
		return true;
	return waiter->what == AWAIT_START || trial_has_ended(trial);
}

/* Leaves those who wait for a removal to remove_unwanted(). */
static void answer_waiters(struct trial *trial, uint32_t checkpoint, char *note)
{
	size_t kept = 0;
	vec_foreach(waiter, &trial->waiters) {
		if (is_due(trial, waiter, checkpoint))
			reply(trial, waiter->connection,
			      waiter->what == AWAIT_CHECKPOINT || waiter->what == AWAIT_PROFILE, note);
		else
			trial->waiters.items[kept++] = *waiter;
	}
	trial->waiters.count = kept;
}

/* Removes an ended trial, and answers those who asked for that. If the store will not let go, the trial stays. */
static void remove_unwanted(struct trial *trial)
{
	uint64_t id = trial->record.info.id;
	int r = store_remove(trial->service->store, id);
	vec_foreach(waiter, &trial->waiters) {
		if (r < 0)
			connection_fail(
				waiter->connection,
				"cannot remove trial %" PRIu64
				" from the daemon's state directory: %s. Ask an administrator to make it writable",
				id, strerror(-r));
		else
			reply(trial, waiter->connection, false, NULL);
	}
	trial->waiters.count = 0;
	if (r < 0) {
		trial->is_unwanted = false;
		measure_profile(trial);
		return;
	}
	if (!trial->record.stored.is_transient)
		store_sync(trial->service->store, id);
	trial_free(trial);
}

/* Counts a profile that has just been stored, and works out anew how much disk its account may take. */
static void count_new_profile(struct trial *trial)
{
	struct account *account = trial->account;
	uint64_t held_bytes = account->disk_bytes;
	measure_profile(trial);
	account->allowed_disk_bytes =
		trial->is_of_root ? UINT64_MAX : storage_allowance(trial->service, account, held_bytes);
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
	trial_discard(trial);
}

static void on_refused(struct trial *trial, const struct status_message *report)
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

static void on_started(struct trial *trial, const struct status_message *report)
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
	answer_waiters(trial, 0, NULL);
	_cleanup_free_ char *settings = xasprintf("%s on %s", info->events[0], backend_name(info->backend));
	audit(trial, "start", settings);
}

static void on_ended(struct trial *trial, const struct status_message *report)
{
	struct service *service = trial->service;
	release_sampler(trial);
	record_end(&trial->record, report->end, report->detail.message);
	count_new_profile(trial);
	answer_waiters(trial, 0, NULL);
	if (!trial->record.stored.is_transient)
		detach(trial);

	_cleanup_free_ char *reason = xasprintf("%s%s%s", end_name(trial->record.info.end),
						report->detail.message[0] ? ": " : "", report->detail.message);
	audit(trial, "end", reason);
	if (trial->is_unwanted) {
		remove_unwanted(trial);
		return;
	}
	store_remove_partial(service->store, trial->record.info.id);
	int r = store_save(service->store, &trial->record.stored);
	if (r < 0)
		log_warning("cannot record the end of trial %" PRIu64
			    ": %s. After a restart it will show as interrupted.",
			    trial->record.info.id, strerror(-r));
	if (!trial->record.stored.is_transient)
		store_sync(service->store, trial->record.info.id);
	retention_make_room(service, trial);
}

static void ask_for_checkpoint(struct trial *trial);

static void on_checkpoint(struct trial *trial, const struct status_message *report)
{
	count_new_profile(trial);
	trial->checkpoints_answered = report->commands_answered;
	answer_waiters(trial, report->commands_answered, NULL);
	trial->checkpoint_timer = sd_event_source_disable_unref(trial->checkpoint_timer);
	vec_foreach(waiter, &trial->waiters)
		if (waiter->what == AWAIT_CHECKPOINT)
			ask_for_checkpoint(trial);
	retention_make_room(trial->service, trial);
	if (trial->account->disk_bytes > trial->account->allowed_disk_bytes)
		trial_end_at_limit(trial, false,
				   "its user's running trials outgrew their share of the limit \"storage\"");
}

static void on_report(void *context, const struct status_message *report)
{
	struct trial *trial = context;
	trial->record.info.samples = report->samples;
	trial->record.info.elapsed_ns = report->elapsed_ns;
	if (report->type == STATUS_REFUSED)
		on_refused(trial, report);
	else if (report->type == STATUS_STARTED)
		on_started(trial, report);
	else if (report->type == STATUS_CHECKPOINT)
		on_checkpoint(trial, report);
	else if (report->type == STATUS_ENDED)
		on_ended(trial, report);
	else
		budget_enforce(trial->service, trial);
}

void trial_start(struct connection *connection, const Hotasm__Start *request, struct trial_spec *order)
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

	trial->is_of_root = order->is_caller_root;
	if (request->is_attached || request->is_transient) {
		trial->attached = connection;
		vec_add(connection_attached_trials(connection), trial);
	}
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
		answer_waiters(trial, 0, NULL);
}

void trial_stop(struct trial *trial, struct connection *connection, bool want_profile)
{
	command(trial, COMMAND_STOP);
	await(trial, connection, want_profile ? AWAIT_PROFILE : AWAIT_END);
}

static char *describe_stale_profile(const struct trial *trial)
{
	_cleanup_(stored_profile_close) struct stored_profile profile = STORED_PROFILE_NONE;
	uint64_t id = trial->record.info.id, now = clock_ns(CLOCK_REALTIME);
	if (store_open_profile(trial->service->store, id, &profile) < 0)
		return xasprintf("trial %" PRIu64
				 " has no checkpoint yet, and its resolver did not answer in time. Try again later",
				 id);
	return xasprintf("this profile is a checkpoint from %.0f s ago: the resolver of trial %" PRIu64
			 " did not answer in time. Try again later",
			 (double)(now - MIN(profile.stored_unix_ns, now)) / NS_PER_S, id);
}

/* The resolver is stuck, so the last checkpoint has to do. */
static int on_checkpoint_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct trial *trial = context;
	trial->checkpoint_timer = sd_event_source_disable_unref(trial->checkpoint_timer);
	_cleanup_free_ char *note = describe_stale_profile(trial);
	answer_waiters(trial, UINT32_MAX, note);
	return 0;
}

/* One at a time, however many clients ask. */
static void ask_for_checkpoint(struct trial *trial)
{
	if (trial->checkpoints_asked == trial->checkpoints_answered) {
		trial->checkpoints_asked++;
		command(trial, COMMAND_CHECKPOINT);
	}
	/* A later client must not put off the deadline of an earlier one. */
	if (!trial->checkpoint_timer)
		service_set_timer(trial->service, &trial->checkpoint_timer, MAX_CHECKPOINT_WAIT_NS,
				  on_checkpoint_deadline, trial);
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
	command(trial, COMMAND_STOP);
	await(trial, connection, AWAIT_REMOVAL);
	if (trial_has_ended(trial))
		remove_unwanted(trial);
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

static void forget_waiter(struct trial *trial, const struct connection *connection)
{
	for (size_t i = trial->waiters.count; i-- > 0;) {
		if (trial->waiters.items[i].connection != connection)
			continue;
		/* Its client never learned the trial's id, and takes the start to have failed. */
		if (trial->waiters.items[i].what == AWAIT_START) {
			trial->is_unwanted = true;
			command(trial, COMMAND_STOP);
		}
		vec_remove(&trial->waiters, i, 1);
	}
}

void trial_forget_connection(struct service *service, struct connection *connection)
{
	vec_foreach(trial, &service->running)
		forget_waiter(*trial, connection);

	trial_vec *attached = connection_attached_trials(connection);
	while (attached->count > 0) {
		struct trial *trial = attached->items[attached->count - 1];
		detach(trial);
		trial->is_unwanted |= trial->record.stored.is_transient;
		if (trial->sampler)
			command(trial, COMMAND_STOP);
		else if (trial->is_unwanted)
			trial_discard(trial);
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

bool trial_is_of_root(const struct trial *trial)
{
	return trial->is_of_root;
}

bool trial_has_started(const struct trial *trial)
{
	return trial->has_started;
}

bool trial_has_ended(const struct trial *trial)
{
	return trial->record.info.end != HOTASM__END__RUNNING;
}
