#include "client/export/export.h"

#include <jansson.h>

#include "client/export/otlp.h"
#include "client/export/pyroscope.h"
#include "common/text.h"
#include "proto/otlp.pb-c.h"

#define MAX_KEY_BYTES 256
/* A reply is logged as a part of one line. */
#define MAX_REPLY_TEXT_BYTES 300
/* What decoding a reply may allocate. Its unknown fields can take many times their size. */
#define MAX_DECODED_REPLY_BYTES (1 * MIB)

static bool is_plain(const char *text, size_t max_bytes)
{
	return text[0] && strlen(text) <= max_bytes && text_is_sanitized(text);
}

static int check_label(const struct export_settings *settings, size_t index, struct failure *failure)
{
	const struct export_label *label = &settings->labels[index];
	if (!is_plain(label->key, MAX_KEY_BYTES) || !is_plain(label->value, MAX_LABEL_BYTES))
		return fail(failure, -EINVAL,
			    "cannot send the label \"%.60s\". Give --label a key of 1 to %d bytes and a value of 1 to "
			    "%d, in "
			    "UTF-8 with no control characters.",
			    label->key, MAX_KEY_BYTES, MAX_LABEL_BYTES);
	if (streq(label->key, "service.name") || streq(label->key, "service_name"))
		return fail(failure, -EINVAL, "the label \"%s\" is the service's name. Give it with --service.",
			    label->key);
	for (size_t i = 0; i < index; i++)
		if (streq(settings->labels[i].key, label->key))
			return fail(failure, -EINVAL, "--label gives \"%s\" twice. Leave one out.", label->key);
	return 0;
}

int export_settings_check(const struct export_settings *settings, struct failure *failure)
{
	if (settings->service && !is_plain(settings->service, MAX_LABEL_BYTES))
		return fail(failure, -EINVAL,
			    "cannot send the service's name. Give --service 1 to %d bytes of UTF-8 with no control "
			    "characters.",
			    MAX_LABEL_BYTES);
	for (size_t i = 0; i < settings->label_count; i++) {
		int r = check_label(settings, i, failure);
		if (r < 0)
			return r;
	}
	return settings->protocol == EXPORT_PYROSCOPE ? pyroscope_check(settings, failure) : 0;
}

void export_encode(const struct export_settings *settings, const struct profile *profile, uint64_t start_unix_ns,
		   uint64_t duration_ns, export_request_vec *requests)
{
	_cleanup_(interval_clear) struct interval interval = { 0 };
	interval_make(settings, profile, start_unix_ns, duration_ns, &interval);
	for (size_t row = 0; row < interval.rows.count;) {
		struct export_request request;
		size_t next = settings->protocol == EXPORT_OTLP ? otlp_encode(&interval, row, &request)
								: pyroscope_encode(&interval, row, &request);
		for (; row < next; row++)
			request.samples += interval_samples(&interval, row);
		vec_add(requests, request);
	}
}

void export_request_clear(struct export_request *request)
{
	free(take_ptr(request->target));
	vec_free(&request->body);
}

void export_requests_clear(export_request_vec *requests)
{
	vec_foreach(request, requests)
		export_request_clear(request);
	vec_free(requests);
}

static char *reply_text(struct cursor text)
{
	struct cursor line = cursor_of_text("");
	cursor_field(&text, '\n', &line);
	cursor_trim(&line);
	_cleanup_free_ char *copy = line.left > 0 ? cursor_dup(line) : xstrdup("");
	char *sanitized = text_sanitize(copy);
	sanitized[text_cut_length(sanitized, MAX_REPLY_TEXT_BYTES)] = '\0';
	return sanitized;
}

bool export_read_partial_success(enum export_protocol protocol, struct cursor body, struct export_partial_success *ret)
{
	if (protocol != EXPORT_OTLP)
		return false;
	_cleanup_(arena_freep) struct arena *arena = arena_new();
	const Otlp__Response *response =
		otlp__response__unpack(arena_allocator(arena, MAX_DECODED_REPLY_BYTES), body.left, body.at);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
	if (!partial || (partial->rejected_profiles <= 0 && !partial->message[0]))
		return false;
	*ret = (struct export_partial_success){ (uint64_t)MAX(partial->rejected_profiles, 0),
						reply_text(cursor_of_text(partial->message)) };
	return true;
}

/* The Collector answers with a Status, Pyroscope with JSON or text, and a proxy before either with anything. */
char *export_read_error(enum export_protocol protocol, struct cursor body)
{
	if (body.left == 0)
		return xstrdup("");
	if (protocol == EXPORT_OTLP) {
		_cleanup_(arena_freep) struct arena *arena = arena_new();
		const Otlp__Status *status =
			otlp__status__unpack(arena_allocator(arena, MAX_DECODED_REPLY_BYTES), body.left, body.at);
		if (status && status->message[0])
			return reply_text(cursor_of_text(status->message));
	}
	json_t *json = json_loadb((const char *)body.at, body.left, 0, NULL);
	const char *message = json_string_value(json_object_get(json, "message"));
	char *text = reply_text(message ? cursor_of_text(message) : body);
	json_decref(json);
	return text;
}
