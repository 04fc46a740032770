#include "daemon/service/requests.h"

#include "common/framing.h"
#include "daemon/service/trials/lifecycle.h"
#include "daemon/service/trials/quotas.h"
#include "daemon/service/trials/ranges.h"
#include "daemon/service/trials/selection.h"
#include "daemon/service/trials/switches.h"
#include "daemon/service/trials/trial_spec.h"

/* One connection, in its role as a client of the trials. */
struct peer {
	struct trial_client client; /* first, so that its callbacks can cast it back */
	struct connection *connection;
	struct registry *registry;
};

enum access_rule {
	ACCESS_ANYONE,       /* the reply has only the caller's own trials, unless root asks */
	ACCESS_TARGET_OWNER, /* the sampler asks the kernel whether the caller may inspect the target */
	ACCESS_TRIAL_OWNER,  /* or root; see selection.h */
};

/* `trial` is the one that the request names under ACCESS_TRIAL_OWNER, and NULL under the other rules. */
typedef void request_handler(struct peer *peer, const Hotasm__Request *request, struct trial *trial);

static int admit_trial(const struct peer *peer, const Hotasm__Start *start, struct trial_spec *ret,
		       struct failure *failure)
{
	const struct registry *registry = peer->registry;
	const struct caller *caller = connection_caller(peer->connection);
	const struct account *account = connection_account(peer->connection);
	int r = trial_spec_from_request(start, caller, config_user(registry->config, account->uid), ret, failure);
	if (r < 0)
		return r;
	if (registry->is_going_down)
		return fail(failure, -ESHUTDOWN, "the daemon is going down. Try again when it is back");
	r = selection_check_name(registry, caller, start->name, failure);
	if (r < 0)
		return r;
	return quotas_admit(registry, account, caller, ret, failure);
}

static void handle_start(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	const Hotasm__Start *start = request->start;
	_cleanup_free_ struct trial_spec *spec = xcalloc(1, sizeof(*spec));
	struct failure failure;
	if (admit_trial(peer, start, spec, &failure) < 0) {
		connection_refuse(peer->connection, start->n_pids ? start->pids[0] : 0, failure.message);
		return;
	}
	spec->is_daemon_private = connection_is_private(peer->connection);
	lifecycle_start(peer->registry, &peer->client, connection_caller(peer->connection),
			connection_account(peer->connection), start, spec);
}

static void handle_stop(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	lifecycle_stop(trial, &peer->client, request->stop->want_profile);
}

static void handle_fetch(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	lifecycle_fetch(trial, &peer->client);
}

static void handle_fetch_since(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	ranges_fetch(trial, &peer->client, request->fetch_since->since_ns);
}

static void handle_remove(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	lifecycle_stop_and_remove(trial, &peer->client);
}

static void handle_pause(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	switches_add(trial, &peer->client, COMMAND_PAUSE, "");
}

static void handle_resume(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	switches_add(trial, &peer->client, COMMAND_RESUME, "");
}

static void handle_mark(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	switches_add(trial, &peer->client, COMMAND_MARK, request->mark->phase);
}

static void handle_status(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	Hotasm__Trial *info = trial_stored(trial)->trial;
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &info;
	connection_reply(peer->connection, &reply, -1);
}

static void handle_list(struct peer *peer, const Hotasm__Request *request, struct trial *trial)
{
	const struct caller *caller = connection_caller(peer->connection);
	if (request->list->everyone && !caller->is_root) {
		connection_refuse(peer->connection, 0, "only root may list everyone's trials. Leave out --all");
		return;
	}
	_cleanup_vec_ trial_vec all = { 0 };
	if (request->list->everyone)
		trial_table_list(&peer->registry->table, &all);
	const trial_vec *trials = request->list->everyone ? &all : selection_own(peer->registry, caller);
	_cleanup_vec_ VEC(Hotasm__Trial *) listed = { 0 };
	vec_foreach(entry, trials)
		if ((*entry)->has_started && !(*entry)->is_unwanted && !selection_is_hidden(*entry, caller))
			vec_add(&listed, trial_stored(*entry)->trial);

	uint64_t evicted = connection_account(peer->connection)->evicted_trials;
	_cleanup_free_ char *note = xasprintf(
		"%" PRIu64 " of your oldest trials were removed to keep within \"storage-per-user\", "
		"\"stored-trials-per-user\", \"storage-age\" and \"storage\". Keep a profile with \"stop -o FILE\"",
		evicted);
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = listed.count;
	reply.trials = listed.items;
	reply.n_notes = evicted > 0;
	reply.notes = &note;
	connection_reply(peer->connection, &reply, -1);
}

static const struct request_row {
	Hotasm__Request__BodyCase type;
	enum access_rule access;
	request_handler *handle;
} rows[] = {
	{ HOTASM__REQUEST__BODY_START, ACCESS_TARGET_OWNER, handle_start },
	{ HOTASM__REQUEST__BODY_STOP, ACCESS_TRIAL_OWNER, handle_stop },
	{ HOTASM__REQUEST__BODY_FETCH, ACCESS_TRIAL_OWNER, handle_fetch },
	{ HOTASM__REQUEST__BODY_STATUS, ACCESS_TRIAL_OWNER, handle_status },
	{ HOTASM__REQUEST__BODY_REMOVE, ACCESS_TRIAL_OWNER, handle_remove },
	{ HOTASM__REQUEST__BODY_LIST, ACCESS_ANYONE, handle_list },
	{ HOTASM__REQUEST__BODY_PAUSE, ACCESS_TRIAL_OWNER, handle_pause },
	{ HOTASM__REQUEST__BODY_RESUME, ACCESS_TRIAL_OWNER, handle_resume },
	{ HOTASM__REQUEST__BODY_MARK, ACCESS_TRIAL_OWNER, handle_mark },
	{ HOTASM__REQUEST__BODY_FETCH_SINCE, ACCESS_TRIAL_OWNER, handle_fetch_since },
};

/* For a request under ACCESS_TRIAL_OWNER. The result may be NULL. */
static const Hotasm__Selector *selector_of(const Hotasm__Request *request)
{
	switch (request->body_case) {
	case HOTASM__REQUEST__BODY_STOP:
		return request->stop->selector;
	case HOTASM__REQUEST__BODY_MARK:
		return request->mark->selector;
	case HOTASM__REQUEST__BODY_FETCH_SINCE:
		return request->fetch_since->selector;
	default:
		/* The other bodies are each a Selector, and share one union, so this reads any of them. */
		return request->fetch;
	}
}

static void dispatch(struct peer *peer, const Hotasm__Request *request, const struct request_row *row)
{
	struct trial *trial = NULL;
	struct failure failure;
	if (row->access == ACCESS_TRIAL_OWNER) {
		const Hotasm__Selector *selector = selector_of(request);
		if (selection_find(peer->registry, connection_caller(peer->connection), selector, &trial, &failure) <
		    0) {
			connection_refuse(peer->connection, 0, failure.message);
			return;
		}
	}
	row->handle(peer, request, trial);
}

/* Returns the first message, this one or one nested in it, that has a field which this release does not know. Such a
 * request is refused, since ignoring the field would do something other than what was asked. */
// NOLINTNEXTLINE(misc-no-recursion): no message of control.proto contains its own type
static const ProtobufCMessage *find_unknown_field(const ProtobufCMessage *message)
{
	if (message->n_unknown_fields > 0)
		return message;
	for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
		const void *member = (const char *)message + field->offset;
		const void *quantifier = (const char *)message + field->quantifier_offset;
		if (field->type != PROTOBUF_C_TYPE_MESSAGE)
			continue;
		if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
			continue;
		bool is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
		ProtobufCMessage *const *children = is_repeated ? *(ProtobufCMessage * *const *)member : member;
		size_t count = is_repeated ? *(const size_t *)quantifier : 1;
		for (size_t j = 0; j < count; j++) {
			const ProtobufCMessage *found = children[j] ? find_unknown_field(children[j]) : NULL;
			if (found)
				return found;
		}
	}
	return NULL;
}

static void on_request(void *context, struct cursor message)
{
	struct peer *peer = context;
	struct connection *connection = peer->connection;
	_cleanup_(message_freep) Hotasm__Request *request = hotasm__request__unpack(NULL, message.left, message.at);
	if (!request || request->version == 0) {
		connection_refuse(connection, 0, "the request is malformed. Is this a hotasm client?");
		return;
	}
	const ProtobufCMessage *newer = find_unknown_field(&request->base);
	if (newer) {
		_cleanup_free_ char *reason = xasprintf(
			"hotasmd " PACKAGE_VERSION
			" does not know this request: %s has no field %u here. Upgrade and restart the daemon",
			newer->descriptor->short_name, newer->unknown_fields[0].tag);
		connection_refuse(connection, 0, reason);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rows) && request->version <= LATEST_PROTOCOL_VERSION; i++) {
		if (rows[i].type == request->body_case) {
			dispatch(peer, request, &rows[i]);
			return;
		}
	}
	connection_refuse(connection, 0,
			  "hotasmd " PACKAGE_VERSION
			  " does not know this request or its protocol version. Upgrade and restart the daemon");
}

static void client_reply(struct trial_client *client, Hotasm__Reply *reply, int profile_fd)
{
	connection_reply(((struct peer *)client)->connection, reply, profile_fd);
}

static void client_reply_error(struct trial_client *client, const char *message)
{
	connection_fail(((struct peer *)client)->connection, message);
}

static void client_refuse(struct trial_client *client, uint32_t pid, const char *reason)
{
	connection_refuse(((struct peer *)client)->connection, pid, reason);
}

static void *on_open(void *registry, struct connection *connection)
{
	struct peer peer = { { client_reply, client_reply_error, client_refuse }, connection, registry };
	return xcopy(&peer, sizeof(peer));
}

static void on_close(void *context)
{
	struct peer *peer = context;
	lifecycle_forget_client(peer->registry, &peer->client);
	vec_free(&peer->client.attached);
	free(peer);
}

struct connection_handlers requests_handlers(struct registry *registry)
{
	return (struct connection_handlers){ on_open, on_request, on_close, registry };
}
