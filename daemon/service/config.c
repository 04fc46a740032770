#include "daemon/service/config.h"

#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <ini.h>
#include <strings.h>
#include <unistd.h>

#include "common/io.h"
#include "common/quantity.h"
#include "common/suggest.h"
#include "daemon/service/accounts.h"

struct values {
	struct user_limits user;
	struct machine_limits machine;
};

/* The settings for everyone, or for one user. */
struct section {
	uid_t uid;
	struct values values;
	uint64_t given; /* a bit for each setting */
};

struct config {
	struct section everyone;
	VEC(struct section) users;
};

struct kind {
	int (*parse)(const char *text, uint64_t *ret);
	const char *expected;
};

struct setting {
	const char *name;
	size_t offset;
	const struct kind *kind;
	uint64_t fallback; /* for memory, what the RAM is divided by */
	uint64_t least, most;
};

static int parse_word(const char *text, const char *const *words, size_t count, uint64_t *ret)
{
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*ret = i;
			return 0;
		}
	}
	return -EINVAL;
}

static int parse_kernel(const char *text, uint64_t *ret)
{
	static const char *const words[] = { [KERNEL_TIME] = "time", [KERNEL_NAMES] = "names", [KERNEL_OFF] = "off" };
	return parse_word(text, words, ARRAY_SIZE(words), ret);
}

static int parse_switch(const char *text, uint64_t *ret)
{
	static const char *const words[] = { "auto", "on", "off", "yes", "no", "true", "false", "1", "0" };
	int r = parse_word(text, words, ARRAY_SIZE(words), ret);
	if (r == 0 && *ret != READ_MEMORY_AUTO)
		*ret = *ret % 2 ? READ_MEMORY_ON : READ_MEMORY_OFF;
	return r;
}

static uint64_t ram_bytes(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static int parse_memory(const char *text, uint64_t *ret)
{
	double share;
	if (!strchr(text, '%'))
		return quantity_parse_bytes(text, ret);
	int r = quantity_parse_share(text, &share);
	if (r == 0)
		*ret = (uint64_t)(share * (double)ram_bytes());
	return r;
}

static int parse_group(const char *text, uint64_t *ret)
{
	if (!text[0]) {
		*ret = ANY_GROUP;
		return 0;
	}
	if (quantity_parse_count(text, ret) == 0)
		return *ret < ANY_GROUP ? 0 : -ERANGE;
	const struct group *group = getgrnam(text);
	if (!group)
		return -EINVAL;
	*ret = group->gr_gid;
	return 0;
}

static const struct kind count = { quantity_parse_count, "a whole number" };
static const struct kind bytes = { quantity_parse_bytes, "a size such as 64K, 512M or 2G" };
static const struct kind duration = { quantity_parse_ns, "a time such as 30s, 15m, 1h or 7d" };
static const struct kind memory = { parse_memory, "a size such as 512M or 2G, or a share of the RAM such as 25%" };
static const struct kind group = { parse_group, "the name of a group that exists, or a gid" };
static const struct kind kernel = { parse_kernel, "time, names or off" };
static const struct kind on_off = { parse_switch, "on, off or auto" };

#define AT(field) offsetof(struct values, field)
#define ANY INT64_MAX

static const struct setting settings[] = {
	{ "kernel", AT(user.trial.kernel), &kernel, KERNEL_TIME, 0, ANY },
	{ "read-memory", AT(user.trial.read_memory), &on_off, READ_MEMORY_AUTO, 0, ANY },
	{ "trial-length", AT(user.trial.trial_ns), &duration, DEFAULT_TRIAL_NS, NS_PER_MS, ANY / 2 },
	{ "events", AT(user.events), &count, MAX_EVENTS, 1, MAX_EVENTS },
	{ "frequency", AT(user.trial.frequency_hz), &count, DEFAULT_MAX_FREQUENCY_HZ, 1, 100000 },
	{ "threads", AT(user.trial.threads), &count, DEFAULT_THREADS, 1, INT32_MAX },
	{ "processes", AT(user.trial.processes), &count, DEFAULT_PROCESSES, 1, INT32_MAX },
	{ "mappings", AT(user.trial.mappings), &count, DEFAULT_MAPPINGS, 1, INT32_MAX },
	{ "resolver-memory", AT(user.trial.resolver_bytes), &bytes, DEFAULT_RESOLVER_BYTES, 8 * MIB, ANY / 4 },
	{ "perf-map-entries", AT(user.trial.jit_entries), &count, DEFAULT_JIT_ENTRIES, 1, INT32_MAX },
	{ "name-length", AT(user.trial.name_bytes), &bytes, DEFAULT_NAME_BYTES, 16, MIB },
	{ "stack-bytes", AT(user.trial.stack_bytes), &bytes, MAX_STACK_BYTES, 8, MAX_STACK_BYTES },
	{ "frames", AT(user.trial.frames), &count, MAX_FRAMES, 2, MAX_FRAMES },
	{ "connections-per-user", AT(user.connections), &count, DEFAULT_CONNECTIONS_PER_USER, 1, INT32_MAX },
	{ "requests-per-second", AT(user.requests_per_second), &count, DEFAULT_REQUESTS_PER_SECOND, 1, 1000000 },
	{ "threads-per-user", AT(user.threads), &count, DEFAULT_THREADS_PER_USER, 1, INT32_MAX },
	{ "memory-per-user", AT(user.memory_bytes), &memory, DEFAULT_RAM_DIVISOR_PER_USER, 2 * MIN_TRIAL_BYTES, ANY },
	{ "trials-per-user", AT(user.running_trials), &count, DEFAULT_TRIALS_PER_USER, 0, INT32_MAX },
	{ "storage-per-user", AT(user.storage_bytes), &bytes, DEFAULT_STORAGE_BYTES_PER_USER, KIB, ANY },
	{ "stored-trials-per-user", AT(user.stored_trials), &count, DEFAULT_STORED_TRIALS_PER_USER, 1, INT32_MAX },
	{ "storage-age", AT(user.storage_age_ns), &duration, DEFAULT_STORAGE_AGE_NS, NS_PER_S, ANY / 2 },
	{ "request-size", AT(machine.request_bytes), &bytes, DEFAULT_REQUEST_BYTES, 256, MIB },
	{ "trials", AT(machine.running_trials), &count, DEFAULT_TRIALS, 1, INT32_MAX },
	{ "memory", AT(machine.memory_bytes), &memory, DEFAULT_RAM_DIVISOR, 2 * MIN_TRIAL_BYTES, ANY },
	{ "samples-per-second", AT(machine.samples_per_second), &count, DEFAULT_SAMPLES_PER_SECOND, 100, INT32_MAX },
	{ "group", AT(machine.group), &group, ANY_GROUP, 0, ANY },
};

struct parser {
	struct config *config;
	const char *path;
	struct cursor input;
	int line;
	struct failure *failure;
	bool has_failed;
};

_printf_(2) static int mistake(struct parser *parser, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);
	failure_describe(parser->failure, "%s:%d: %s", parser->path, parser->line, message);
	parser->has_failed = true;
	return 0;
}

static uint64_t *value_of(struct section *section, const struct setting *setting)
{
	return (uint64_t *)&section->values + setting->offset / sizeof(uint64_t);
}

/* Hands inih one line at a time, without the indentation that it would take for a continuation. */
static char *read_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	struct cursor line, comment;
	if (parser->has_failed || !cursor_field(&parser->input, '\n', &line))
		return NULL;
	parser->line++;
	bool has_nul = line.left > 0 && memchr(line.at, '\0', line.left);
	comment = line;
	cursor_until(&comment, '#', &line);
	cursor_trim(&line);
	if (line.left > 0 && line.at[0] == ';')
		line.left = 0;
	if (has_nul)
		mistake(parser, "this is not UTF-8 text; it looks like UTF-16. Save it as UTF-8");
	else if (line.left + 2 > (size_t)size)
		mistake(parser, "the line is longer than %d bytes", size - 2);
	else
		snprintf(buffer, (size_t)size, "%.*s\n", (int)line.left, (const char *)line.at);
	return parser->has_failed ? NULL : buffer;
}

static struct section *find_section(struct parser *parser, const char *title)
{
	struct cursor input = cursor_of_text(title), word = { 0 };
	cursor_trim(&input);
	cursor_field(&input, ' ', &word);
	cursor_trim(&input);
	_cleanup_free_ char *kind = cursor_dup(word), *name = cursor_dup(input);
	if (!name[0] && (!kind[0] || strcasecmp(kind, "limits") == 0 || strcasecmp(kind, "hotasmd") == 0))
		return &parser->config->everyone;
	if (strcasecmp(kind, "user") != 0 || !name[0]) {
		mistake(parser, "this setting is in the unknown section [%s]. Sections are [limits] and [user NAME]",
			title);
		return NULL;
	}

	uid_t uid;
	if (accounts_find_uid(name, &uid) < 0) {
		mistake(parser, "this setting is for the user \"%s\", who does not exist. Give a name or a uid", name);
		return NULL;
	}
	vec_foreach(section, &parser->config->users)
		if (section->uid == uid)
			return section;
	return vec_add(&parser->config->users, { .uid = uid });
}

static const struct setting *find_setting(struct parser *parser, const char *typed)
{
	_cleanup_free_ char *name = xstrdup(typed);
	for (char *c = name; *c; c++)
		*c = (char)(*c == '_' || *c == ' ' ? '-' : tolower((unsigned char)*c));
	struct suggestion suggestion = { .typed = name };
	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		if (streq(setting->name, name))
			return setting;
		suggestion_consider(&suggestion, setting->name);
	}
	_cleanup_free_ char *hint = suggestion_text(&suggestion);
	mistake(parser, "unknown setting \"%s\". %sSee \"man hotasmd.conf\"", typed, hint);
	return NULL;
}

static int on_setting(void *context, const char *title, const char *name, const char *quoted)
{
	struct parser *parser = context;
	struct section *section = find_section(parser, title);
	const struct setting *setting = section ? find_setting(parser, name) : NULL;
	if (!setting)
		return 0;
	if (section != &parser->config->everyone && setting->offset >= AT(machine))
		return mistake(parser, "\"%s\" is for the whole machine. Move it above the first [user] section", name);

	size_t length = strlen(quoted);
	bool has_quotes = length >= 2 && strchr("\"'", quoted[0]) && quoted[length - 1] == quoted[0];
	_cleanup_free_ char *text = has_quotes ? xstrndup(quoted + 1, length - 2) : xstrdup(quoted);
	uint64_t value = 0, bit = 1ULL << (setting - settings);
	int r = setting->kind->parse(text, &value);
	if (r == -EINVAL)
		return mistake(parser, "\"%s\" must be %s, not \"%s\"", name, setting->kind->expected, text);
	if (r < 0 || value < setting->least || value > setting->most)
		return mistake(parser, "\"%s\" is too %s for \"%s\". See \"man hotasmd.conf\"", text,
			       r == 0 && value < setting->least ? "small" : "large", name);
	if (section->given & bit && *value_of(section, setting) != value)
		return mistake(parser, "\"%s\" was set to something else above. Keep one of the two", name);
	section->given |= bit;
	*value_of(section, setting) = value;
	return 1;
}

static void fill_in(struct config *config)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		uint64_t *shared = value_of(&config->everyone, &settings[i]);
		if (!(config->everyone.given & 1ULL << i))
			*shared =
				settings[i].kind == &memory ? ram_bytes() / settings[i].fallback : settings[i].fallback;
		vec_foreach(section, &config->users)
			if (!(section->given & 1ULL << i))
				*value_of(section, &settings[i]) = *shared;
	}
}

/* Makes every line end a newline, and a no-break space, as text copied from a page has, a plain one. */
static void normalise(struct cursor text, byte_vec *ret)
{
	cursor_accept(&text, "\xef\xbb\xbf");
	for (uint8_t byte = 0; text.left > 0; vec_add(ret, byte)) {
		if (cursor_accept(&text, "\r\n") || cursor_accept(&text, "\r"))
			byte = '\n';
		else if (cursor_accept(&text, "\xc2\xa0"))
			byte = ' ';
		else
			cursor_read(&text, &byte);
	}
}

int config_parse(const char *path, struct cursor text, struct config **ret, struct failure *failure)
{
	_cleanup_(config_freep) struct config *config = xcalloc(1, sizeof(*config));
	_cleanup_vec_ byte_vec plain = { 0 };
	normalise(text, &plain);
	struct parser parser = {
		.config = config, .path = path, .input = cursor_of(plain.items, plain.count), .failure = failure
	};
	int bad_line = ini_parse_stream(read_line, &parser, on_setting, &parser);
	if (bad_line != 0 && (!parser.has_failed || bad_line < parser.line)) {
		parser.line = bad_line;
		mistake(&parser, "expected \"name = value\", \"[section]\" or \"# comment\"");
	}
	if (parser.has_failed)
		return -EINVAL;
	fill_in(config);
	*ret = take_ptr(config);
	return 0;
}

int config_load(const char *path, struct config **ret, struct failure *failure)
{
	_cleanup_vec_ byte_vec text = { 0 };
	int r = path ? io_read_file(AT_FDCWD, path, MAX_CONFIG_BYTES, &text) : 0;
	if (r == -EFBIG)
		return fail(failure, r, "%s is past the limit of 1 MiB. Check that it is the configuration", path);
	if (r < 0)
		return fail(failure, r, "cannot read %s: %s. Check the path given with --config", path, strerror(-r));
	return config_parse(path, cursor_of(text.items ? (const char *)text.items : "", text.count), ret, failure);
}

void config_free(struct config *config)
{
	if (config)
		vec_free(&config->users);
	free(config);
}

const struct machine_limits *config_machine(const struct config *config)
{
	return &config->everyone.values.machine;
}

const struct user_limits *config_user(const struct config *config, uid_t account)
{
	vec_foreach(section, &config->users)
		if (section->uid == account)
			return &section->values.user;
	return &config->everyone.values.user;
}
