#include "client/commands/push/push_settings.h"

#include <fcntl.h>

#include "common/os/io.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_S)
#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS (600 * NS_PER_S)
#define DEFAULT_TIMEOUT_NS (10 * NS_PER_S)
#define MAX_TIMEOUT_NS (3600 * NS_PER_S)
#define DEFAULT_QUEUE_BYTES (16 * MIB)
#define MAX_HEADER_FILE_BYTES MIB

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && value[0] ? value : NULL;
}

/* These variables describe a collector, whose credentials must not go to another kind of store. */
static const char *otlp_variable(const struct push_options *flags, const char *name)
{
	return flags->protocol == EXPORT_OTLP ? variable(name) : NULL;
}

static int read_header_file(const char *path, header_vec *headers, struct failure *failure)
{
	_cleanup_vec_ byte_vec file = { 0 };
	struct failure cause;
	int r = io_read_file(AT_FDCWD, path, MAX_HEADER_FILE_BYTES, &file);
	if (r < 0)
		return fail(failure, -EINVAL, "cannot read --header-file %s: %s. Check the path", path, strerror(-r));
	if (headers_parse_file(headers, cursor_of(file.items, file.count), &cause) < 0)
		return fail(failure, -EINVAL, "cannot use --header-file %s: %s", path, cause.message);
	return 0;
}

static int read_headers(const struct push_options *flags, header_vec *headers, struct failure *failure)
{
	struct failure cause;
	const char *list = otlp_variable(flags, "OTEL_EXPORTER_OTLP_HEADERS");
	if (list && headers_parse_list(headers, cursor_of_text(list), &cause) < 0)
		return fail(failure, -EINVAL, "cannot use OTEL_EXPORTER_OTLP_HEADERS: %s", cause.message);
	if (flags->header_path && read_header_file(flags->header_path, headers, failure) < 0)
		return -EINVAL;
	vec_foreach(line, &flags->headers)
		if (headers_parse_line(headers, cursor_of_text(*line), &cause) < 0)
			return fail(failure, -EINVAL, "cannot use --header: %s", cause.message);
	return 0;
}

static int read_http(const struct push_options *flags, struct push_settings *settings, struct failure *failure)
{
	struct http_settings *http = &settings->http;
	http->url = flags->url ? flags->url : otlp_variable(flags, "OTEL_EXPORTER_OTLP_ENDPOINT");
	http->ca_path = flags->ca_path ? flags->ca_path : otlp_variable(flags, "OTEL_EXPORTER_OTLP_CERTIFICATE");
	http->timeout_ns = flags->timeout_ns ? flags->timeout_ns : DEFAULT_TIMEOUT_NS;
	http->headers = &settings->headers;
	if (!http->url)
		return fail(failure, -EINVAL, "where to? Give --to URL%s",
			    flags->protocol == EXPORT_OTLP ? ", or set OTEL_EXPORTER_OTLP_ENDPOINT" : "");
	if (http->timeout_ns < NS_PER_MS || http->timeout_ns > MAX_TIMEOUT_NS)
		return fail(failure, -EINVAL, "--timeout needs a time from 1ms to 1h");
	if (http->ca_path && access(http->ca_path, R_OK) < 0)
		return fail(failure, -EINVAL, "cannot read the certificates in %s: %s. Check %s", http->ca_path,
			    strerror(errno), flags->ca_path ? "--ca-file" : "OTEL_EXPORTER_OTLP_CERTIFICATE");
	return read_headers(flags, &settings->headers, failure);
}

static int read_export(const struct push_options *flags, struct push_settings *settings, struct failure *failure)
{
	vec_foreach(label, &flags->labels) {
		const char *equals = strchr(*label, '=');
		if (!equals)
			return fail(failure, -EINVAL, "--label needs KEY=VALUE, not \"%s\"", *label);
		vec_add(&settings->labels,
			(struct export_label){ xstrndup(*label, (size_t)(equals - *label)), equals + 1 });
	}
	settings->export = (struct export_settings){
		.protocol = (enum export_protocol)flags->protocol,
		.service = flags->service ? flags->service : variable("OTEL_SERVICE_NAME"),
		.labels = settings->labels.items,
		.label_count = settings->labels.count,
	};
	return export_settings_check(&settings->export, failure);
}

int push_settings_read(const struct options *options, struct push_settings *settings, struct failure *failure)
{
	const struct push_options *flags = &options->push;
	*settings = (struct push_settings){
		.interval_ns = flags->interval_ns ? flags->interval_ns : DEFAULT_INTERVAL_NS,
		.queue_bytes = flags->queue_bytes ? flags->queue_bytes : DEFAULT_QUEUE_BYTES,
	};
	if (options->counted_events.count > 0)
		return fail(failure, -EINVAL, "push sends no counters. Give --count to start or run");
	if (settings->interval_ns < MIN_INTERVAL_NS || settings->interval_ns > MAX_INTERVAL_NS)
		return fail(failure, -EINVAL, "--every needs a time from 100ms to 10m");
	int r = read_http(flags, settings, failure);
	return r < 0 ? r : read_export(flags, settings, failure);
}

void push_settings_clear(struct push_settings *settings)
{
	vec_foreach(label, &settings->labels)
		free((char *)label->key);
	vec_free(&settings->labels);
	headers_clear(&settings->headers);
}
