/* The rules are those of Pyroscope 2's source: api/model/labelset for the query, and pkg/validation for the rest.
 *
 * Pyroscope keeps a series for each set of labels, and by default no more than 5,000. So samples have no label for a
 * pid or a tid, and the threads of a pool share one name. */
#include "client/export/pyroscope.h"

#include <ctype.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define KEY_CHARACTERS LETTERS_AND_DIGITS "_."
#define SERVICE_CHARACTERS KEY_CHARACTERS "-/"
/* The query has the form SERVICE{KEY=VALUE,KEY=VALUE}, with no way to quote. */
#define VALUE_ENDS ",}"

/* Pyroscope allows a series 30 labels, among which are its own and ours. */
#define MAX_USER_LABELS 16

static bool has_only(const char *text, const char *characters)
{
	return text[strspn(text, characters)] == '\0';
}

int pyroscope_check(const struct export_settings *settings, struct failure *failure)
{
	if (settings->service && !has_only(settings->service, SERVICE_CHARACTERS))
		return fail(
			failure, -EINVAL,
			"Pyroscope refuses the service's name \"%s\". Give --service only letters, digits and _ . - /",
			settings->service);
	if (settings->label_count > MAX_USER_LABELS)
		return fail(failure, -EINVAL, "Pyroscope has room for %d labels of yours. Give --label fewer times.",
			    MAX_USER_LABELS);
	for (size_t i = 0; i < settings->label_count; i++) {
		const struct export_label *label = &settings->labels[i];
		if (!has_only(label->key, KEY_CHARACTERS) || starts_with(label->key, "__"))
			return fail(
				failure, -EINVAL,
				"Pyroscope refuses the label \"%s\". Give --label a key of letters, digits, _ and . "
				"that does not start with __.",
				label->key);
		if (strpbrk(label->value, VALUE_ENDS))
			return fail(
				failure, -EINVAL,
				"Pyroscope cannot take a comma or a } in the label \"%s\". Give --label another value.",
				label->key);
	}
	return 0;
}

static void print_escaped(FILE *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (strchr(LETTERS_AND_DIGITS "_.-", *at))
			fputc(*at, out);
		else
			fprintf(out, "%%%02X", (unsigned char)*at);
	}
}

/* For names that the user did not choose, and that were therefore not checked. */
static char *to_service_characters(const char *text)
{
	char *copy = xstrdup(text);
	for (char *at = copy; *at; at++)
		if (!strchr(SERVICE_CHARACTERS, *at))
			*at = '_';
	return copy;
}

static char *make_target(const struct interval *interval, size_t row)
{
	_cleanup_free_ char *service = to_service_characters(interval_service(interval, row));
	_cleanup_free_ char *host = to_service_characters(interval->host);
	_cleanup_vec_ VEC(struct export_label) labels = { 0 };
	vec_append(&labels, interval->settings->labels, interval->settings->label_count);
	if (host[0] && !interval_has_label(interval, "hostname"))
		vec_add(&labels, { "hostname", host });

	char *target = NULL;
	size_t size;
	FILE *out = open_memstream(&target, &size);
	if (!out)
		_exit(EXIT_NO_MEMORY);
	fprintf(out, "/ingest?format=pprof&spyName=hotasm&from=%" PRIu64 "&until=%" PRIu64 "&name=",
		(uint64_t)(interval->start_unix_ns / NS_PER_S),
		(uint64_t)((interval->start_unix_ns + interval->duration_ns) / NS_PER_S));
	print_escaped(out, service);
	print_escaped(out, "{");
	vec_foreach(label, &labels) {
		_cleanup_free_ char *pair =
			xasprintf("%s%s=%s", label == labels.items ? "" : ",", label->key, label->value);
		print_escaped(out, pair);
	}
	print_escaped(out, "}");
	if (fclose(out) != 0)
		_exit(EXIT_NO_MEMORY);
	return target;
}

/* A name with * for each number. A digit after a first letter is part of a word, as in "C2 CompilerThread0". */
static char *pool_name(const char *name)
{
	char *pool = xstrdup(name), *out = pool;
	for (const char *at = name; *at;) {
		size_t digits = strspn(at, "0123456789");
		bool is_number = digits > 0 && !(digits == 1 && at == name + 1 && isupper((unsigned char)name[0]));
		*out++ = (char)(is_number ? '*' : *at);
		at += is_number ? digits : 1;
	}
	*out = '\0';
	return pool;
}

/* Adds a label of ours, if its value is known and the user has not given it. */
static void add_label(struct pprof_builder *builder, const struct interval *interval, Pprof__Sample *sample,
		      const char *key, const char *text)
{
	if (!text || !text[0] || interval_has_label(interval, key))
		return;
	_cleanup_free_ char *value = interval_label_text(text);
	pprof_builder_add_label(builder, sample, key, value);
}

static void add_row(struct pprof_builder *builder, const struct interval *interval, size_t row)
{
	const struct profile_thread *thread = interval_thread(interval, row);
	const struct profile_process *process = profile_process(interval->profile, thread->process);
	Pprof__Sample *sample = pprof_builder_add_sample(builder, interval->rows.items[row]);
	_cleanup_free_ char *pool = pool_name(thread->name);
	add_label(builder, interval, sample, "thread_pool", pool);
	const struct container *container = interval_container(interval, process);
	if (!container || !streq(container->kind, "kernel"))
		add_label(builder, interval, sample, "process", process->name);
	if (container) {
		add_label(builder, interval, sample, "container_id", container->id);
		add_label(builder, interval, sample, "unit", interval_unit(interval, process));
	}
}

/* A request has one service: the label of that name in a sample would not replace the query's. */
static bool has_room_for(const struct pprof_builder *builder, const struct interval *interval, size_t first, size_t row)
{
	return row < interval->rows.count && !interval_request_is_full(row - first, builder) &&
	       streq(interval_service(interval, row), interval_service(interval, first));
}

size_t pyroscope_encode(const struct interval *interval, size_t first, struct export_request *ret)
{
	_cleanup_(pprof_builder_clear) struct pprof_builder builder = pprof_builder_make(&interval->tree);
	/* Pyroscope discards the addresses of a profile that has names. */
	builder.omits_addresses = true;
	size_t row = first;
	do
		add_row(&builder, interval, row++);
	while (has_room_for(&builder, interval, first, row));

	Pprof__Profile message = PPROF__PROFILE__INIT;
	pprof_builder_set_types(&builder, interval->summary, PPROF_NAMES_PYROSCOPE, &message);
	/* The period's type is part of a series' name, so it must not depend on which events have samples. */
	message.period_type = message.sample_types[0];
	message.period = (int64_t)(interval->summary->total.weight[0] / MAX(interval->summary->total.samples[0], 1));
	message.time_ns = (int64_t)interval->start_unix_ns;
	message.duration_ns = (int64_t)interval->duration_ns;
	pprof_builder_finish(&builder, &message);
	*ret = (struct export_request){ .target = make_target(interval, first),
					.content_type = "application/octet-stream" };
	pprof_gzip(&message.base, REQUEST_GZIP_LEVEL, &ret->body);
	return row;
}
