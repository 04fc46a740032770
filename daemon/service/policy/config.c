#include "daemon/service/policy/config.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <strings.h>

#include "common/os/io.h"
#include "common/suggest.h"
#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/settings.h"

/* The settings for everyone, or for one user. */
struct section {
	uid_t uid;
	struct values values;
	uint64_t given; /* a bit for each setting */
};

struct config {
	struct section everyone;
	VEC(struct section) users;
	struct failure ambiguity; /* empty if there is none */
};

struct parser {
	struct config *config;
	const char *path;
	struct cursor input;
	int line;
	struct failure *failure;
	bool has_failed;
};

/* Fails the parse. Returns 0, which is how a handler reports an error to inih. */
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

/* Whether a line is like "[limits] trials = 4". inih would silently drop the text after the title. */
static bool has_text_after_title(struct cursor line)
{
	struct cursor title;
	if (!cursor_accept(&line, "[") || cursor_until(&line, ']', &title) < 0)
		return false;
	cursor_skip_blanks(&line);
	return line.left > 0 && line.at[0] != ';';
}

/* Notes an ambiguous value. Only the first is kept, as only the first mistake is reported. */
_printf_(2) static void note_ambiguity(struct parser *parser, const char *format, ...)
{
	if (config_ambiguity(parser->config))
		return;
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);
	failure_describe(&parser->config->ambiguity, "%s:%d: %s", parser->path, parser->line, message);
}

/* inih's reader callback. Hands over one line without its comment, and without its indentation, which inih would
 * take for a continuation line. */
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
	if (has_text_after_title(line))
		note_ambiguity(parser, "there is text after the section's title. Give a setting a line of its own");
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
	for (const struct setting *setting = settings; setting < settings + setting_count; setting++) {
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
	if (section != &parser->config->everyone && setting_is_for_machine(setting))
		return mistake(parser, "\"%s\" is for the whole machine. Move it above the first [user] section", name);

	size_t length = strlen(quoted);
	bool has_quotes = length >= 2 && strchr("\"'", quoted[0]) && quoted[length - 1] == quoted[0];
	_cleanup_free_ char *text = has_quotes ? xstrndup(quoted + 1, length - 2) : xstrdup(quoted);
	uint64_t value = 0, bit = 1ULL << (setting - settings);
	int r = setting->kind->parse(text, &value);
	if (r == -EINVAL)
		return mistake(parser, "\"%s\" must be %s, not \"%s\"", name, setting->kind->expected, text);
	const char *ambiguity = setting->kind->find_ambiguity ? setting->kind->find_ambiguity(text) : NULL;
	if (ambiguity)
		note_ambiguity(parser, "\"%s = %s\" is ambiguous: %s", name, text, ambiguity);
	if (r < 0 || value < setting->least || value > setting->most)
		return mistake(parser, "\"%s\" is too %s for \"%s\". See \"man hotasmd.conf\"", text,
			       r == 0 && value < setting->least ? "small" : "large", name);
	if (section->given & bit && *setting_value(setting, &section->values) != value)
		return mistake(parser, "\"%s\" was set to something else above. Keep one of the two", name);
	section->given |= bit;
	*setting_value(setting, &section->values) = value;
	return 1;
}

/* Gives each setting that the file left out its default, or in a [user] section the value for everyone. */
static void fill_in(struct config *config)
{
	for (size_t i = 0; i < setting_count; i++) {
		uint64_t *shared = setting_value(&settings[i], &config->everyone.values);
		if (!(config->everyone.given & 1ULL << i))
			*shared = setting_default(&settings[i]);
		vec_foreach(section, &config->users)
			if (!(section->given & 1ULL << i))
				*setting_value(&settings[i], &section->values) = *shared;
	}
}

/* Drops a byte order mark, turns CR LF and CR into LF, and turns no-break spaces, which text copied from a web page
 * has, into spaces. */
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

const char *config_ambiguity(const struct config *config)
{
	return config->ambiguity.message[0] ? config->ambiguity.message : NULL;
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
