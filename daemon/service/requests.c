#include "daemon/service/requests.h"

#include "common/framing.h"
#include "daemon/service/policy/admission.h"
#include "daemon/service/trials/selection.h"
#include "daemon/service/trials/trial_spec.h"

enum access_rule {
	ACCESS_ANYONE,       /* about the caller's own things */
	ACCESS_TARGET_OWNER, /* the sampler asks the kernel */
	ACCESS_TRIAL_OWNER,
};

/* `trial` is set under ACCESS_TRIAL_OWNER. */
typedef void request_handler(struct connection *connection, const Hotasm__Request *request, struct trial *trial);

static void handle_start(struct connection *connection, const Hotasm__Request *request, struct trial *trial)
{
	const Hotasm__Start *start = request->start;
	const struct user_limits *limits =
		config_user(connection_service(connection)->config, connection_account(connection)->uid);
	_cleanup_free_ struct trial_spec *order = xcalloc(1, sizeof(*order));
	struct failure failure;
	if (order_make(start, connection_caller(connection), limits, order, &failure) < 0 ||
	    admission_check(connection, start, order, &failure) < 0)
		connection_refuse(connection, start->n_pids ? start->pids[0] : 0, failure.message);
	else
		trial_start(connection, start, order);
}

static void handle_stop(struct connection *connection, const Hotasm__Request *request, struct trial *trial)
{
	trial_stop(trial, connection, request->stop->want_profile);
}

static void handle_fetch(struct connection *connection, const Hotasm__Request *request, struct trial *trial)
{
	trial_fetch(trial, connection);
}

static void handle_remove(struct connection *connection, const Hotasm__Request *request, struct trial *trial)
{
	trial_stop_and_remove(trial, connection);
}

static void handle_status(struct connection *connection, const Hotasm__Request *request, struct trial *trial)
{
	Hotasm__Trial *info = trial_record(trial)->trial;
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &info;
	connection_reply(connection, &reply, -1);
}

static void handle_list(struct connection *connection, const Hotasm__Request *request, struct trial *trial)
{
	const struct caller *caller = connection_caller(connection);
	if (request->list->everyone && !caller->is_root) {
		connection_refuse(connection, 0, "only root may list everyone's trials. Leave out --all");
		return;
	}
	const struct service *service = connection_service(connection);
	_cleanup_vec_ trial_vec all = { 0 };
	if (request->list->everyone)
		trial_table_list(&service->trials, &all);
	const trial_vec *trials = request->list->everyone ? &all : selection_own(service, caller);
	_cleanup_vec_ VEC(Hotasm__Trial *) listed = { 0 };
	vec_foreach(entry, trials)
		if (trial_has_started(*entry))
			vec_add(&listed, trial_record(*entry)->trial);

	uint64_t evicted = connection_account(connection)->evicted_trials;
	_cleanup_free_ char *note = xasprintf(
		"%" PRIu64 " of your oldest trials were removed to keep within \"storage-per-user\", "
		"\"stored-trials-per-user\", \"storage-age\" and \"storage\". Keep a profile with \"stop -o FILE\"",
		evicted);
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = listed.count;
	reply.trials = listed.items;
	reply.n_notes = evicted > 0;
	reply.notes = &note;
	connection_reply(connection, &reply, -1);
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
};

static void dispatch(struct connection *connection, const Hotasm__Request *request, const struct request_row *row)
{
	struct trial *trial = NULL;
	struct failure failure;
	if (row->access == ACCESS_TRIAL_OWNER) {
		/* Every other request about a trial is nothing but a selector, so any member of the union will do. */
		const Hotasm__Selector *selector =
			row->type == HOTASM__REQUEST__BODY_STOP ? request->stop->selector : request->fetch;
		if (selection_find(connection_service(connection), connection_caller(connection), selector, &trial,
				   &failure) < 0) {
			connection_refuse(connection, 0, failure.message);
			return;
		}
	}
	row->handle(connection, request, trial);
}

/* Returns the first message, this or one inside it, that has a field from a later release. Ignoring that field would
 * do something other than what was asked. */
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

void requests_handle(struct connection *connection, struct cursor message)
{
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
	for (size_t i = 0; i < ARRAY_SIZE(rows) && request->version <= PROTOCOL_VERSION; i++) {
		if (rows[i].type == request->body_case) {
			dispatch(connection, request, &rows[i]);
			return;
		}
	}
	connection_refuse(connection, 0,
			  "hotasmd " PACKAGE_VERSION
			  " does not know this request or its protocol version. Upgrade and restart the daemon");
}
