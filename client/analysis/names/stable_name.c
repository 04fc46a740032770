#include "client/analysis/names/stable_name.h"

#include "client/analysis/names/name_syntax.h"
#include "client/analysis/names/script_place.h"
#include "common/clone_suffix.h"
#include "common/script_names.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define JAVA_LAMBDA "$$Lambda"
#define V8_PREFIX "JS:"
#define PYTHON_PREFIX "py::"
/* More digits than this are no line or column, and might not fit. */
#define MAX_POSITION_DIGITS 9

static bool follows(const char *text, size_t at, const char *word)
{
	return at >= strlen(word) && memcmp(text + at - strlen(word), word, strlen(word)) == 0;
}

static bool follows_any(const char *text, size_t at, const char *const *words)
{
	for (; *words; words++)
		if (follows(text, at, *words))
			return true;
	return false;
}

/* Copies a name without the parts whose length `unwanted` gives. */
static char *copy_without(const char *name, size_t (*unwanted)(const char *name, size_t at))
{
	char *copy = xstrdup(name), *end = copy;
	for (size_t at = 0; name[at];) {
		size_t length = unwanted(name, at);
		if (length == 0)
			*end++ = name[at++];
		at += length;
	}
	*end = '\0';
	return copy;
}

/* Of "$14+0x00007f01" or "$14/1831932724". Each JDK from 8 to 25 has some of these parts. */
static size_t lambda_serial_length(const char *text)
{
	size_t length = text[0] == '$' && strspn(text + 1, DIGITS) ? 1 + strspn(text + 1, DIGITS) : 0;
	if (text[length] && strchr("/+.", text[length]) && strspn(text + length + 1, DIGITS))
		length += 1 + strspn(text + length + 1, HEX_DIGITS "x");
	return length;
}

/* The length of what changes without any change to the source. */
static size_t accident_length(const char *name, size_t at)
{
	static const char *const generated[] = { "$Proxy", "jdk.proxy", "GeneratedMethodAccessor",
						 "GeneratedConstructorAccessor", NULL };
	const char *text = name + at;
	if (text[0] == ' ' && starts_with(text, " [clone .")) {
		size_t start = strlen(" [clone "), length = clone_suffix_length(text + start);
		return length && text[start + length] == ']' ? start + length + 1 : 0;
	}
	if (follows(name, at, JAVA_LAMBDA))
		return lambda_serial_length(text);
	if (follows_any(name, at, generated))
		return strspn(text, DIGITS);
	if (follows(name, at, "CGLIB$$"))
		return strspn(text, HEX_DIGITS);
	return at > 0 ? name_hash_length(text) : 0;
}

/* The length of a number that a compiler counts out in the order of the source, or that is a place in it. */
static size_t number_length(const char *name, size_t at)
{
	static const char *const markers[] = { "#", "$", "$_", "$lambda-", ".func", ".lto_priv.", " (line ", NULL };
	/* The address by which the resolver tells apart static functions of two files of one name. */
	if (follows(name, at, ", 0x"))
		return strspn(name + at, HEX_DIGITS);
	return follows_any(name, at, markers) ? strspn(name + at, DIGITS) : 0;
}

/* The first release kept a C symbol as it was. */
static char *without_symbol_additions(const char *name, bool is_go)
{
	if (starts_with(name, "__GI_") && name[strlen("__GI_")])
		name += strlen("__GI_");
	size_t length = clone_suffix_start(name);
	const char *suffixes = name + length;
	bool is_clone = strpbrk(suffixes, DIGITS) || streq(suffixes, ".cold") || streq(suffixes, ".localalias");
	return is_clone && !is_go && !strchr(name, '/') ? xstrndup(name, length) : xstrdup(name);
}

/* Cuts ":NUMBER" off the end of a text, and returns the number; or 0 if there is none. */
static uint32_t cut_position(char *text)
{
	char *colon = strrchr(text, ':');
	size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;
	if (digits == 0 || digits > MAX_POSITION_DIGITS || colon[1 + digits])
		return 0;
	*colon = '\0';
	return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* What follows the kind of code and the mark of its tier in one of V8's names, or NULL for any other name. */
static const char *v8_function(const char *name)
{
	static const char *const kinds[] = { V8_PREFIX, "LazyCompile:", "Function:", "InterpretedFunction:",
					     "Script:", "Eval:" };
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t length = strlen(kinds[i]);
		if (starts_with(name, kinds[i]) && name[length] != ':')
			return name + length + strspn(name + length, "~^+*'");
	}
	return NULL;
}

/* `function` is "NAME PATH:LINE:COLUMN". Both the name and the path may have spaces, and the name may be empty. */
static struct stable_name parse_v8(const char *function)
{
	struct stable_name name = { STABLE_NAME_SCRIPT, xasprintf(V8_PREFIX "%s", function) };
	if (ends_with(name.text, "-liftoff") || ends_with(name.text, "-turbofan"))
		*strrchr(name.text, '-') = '\0';
	_cleanup_free_ char *place = xstrdup(name.text);
	uint32_t last = cut_position(place), first = cut_position(place);
	name.line = first ? first : last;
	name.column = first ? last : 0;

	char *slash = strchrnul(place, '/'), *space = memrchr(place, ' ', (size_t)(slash - place));
	if (space)
		*space = '\0';
	if (streq(place, V8_PREFIX))
		name.kind = STABLE_NAME_ANONYMOUS_SCRIPT;
	name.family = space ? xasprintf("%s %s", place, base_name(space + 1)) : xstrdup(place);
	return name;
}

/* "py::NAME:PATH" */
static struct stable_name parse_python(const char *name)
{
	const char *path = strchr(name + strlen(PYTHON_PREFIX), ':') + 1;
	return (struct stable_name){ STABLE_NAME_SCRIPT, xstrdup(name),
				     xasprintf("%.*s%s", (int)(path - name), name, base_name(path)) };
}

struct stable_name stable_name_parse(const char *name, bool is_go)
{
	const char *function = v8_function(name);
	if (function)
		return parse_v8(function);
	if (starts_with(name, PYTHON_PREFIX) && strstr(name + strlen(PYTHON_PREFIX), ":/"))
		return parse_python(name);

	_cleanup_free_ char *symbol = without_symbol_additions(name, is_go);
	struct stable_name stable = { .text = copy_without(symbol, accident_length) };
	if (!stable.text[0]) {
		free(stable.text);
		stable.text = xstrdup(name);
	}
	stable.family = copy_without(stable.text, number_length);
	if (strstr(stable.text, JAVA_LAMBDA "::"))
		stable.kind = STABLE_NAME_LAMBDA_PROXY;
	else if (!streq(stable.family, stable.text))
		stable.kind = STABLE_NAME_NUMBERED;
	return stable;
}

bool stable_name_of_script(const char *name, const char *signature, struct stable_name *ret)
{
	struct script_place place;
	if (!script_place_parse(signature, &place))
		return false;
	_cleanup_free_ char *path = cursor_dup(place.path);
	bool has_no_name = streq(name, ANONYMOUS_FUNCTION);
	bool is_anonymous = has_no_name && !script_is_top_level(name, signature);
	/* The family is that which the function has in a perf map, so a run with one compares with a run without. */
	char *family = place.column ? xasprintf(V8_PREFIX "%s %s", has_no_name ? "" : name, base_name(path))
				    : xasprintf(PYTHON_PREFIX "%s:%s", name, base_name(path));
	*ret = (struct stable_name){ is_anonymous ? STABLE_NAME_ANONYMOUS_SCRIPT : STABLE_NAME_SCRIPT,
				     xasprintf("%s%s", name, signature), family, place.line, place.column };
	return true;
}

void stable_name_clear(struct stable_name *name)
{
	free(name->text);
	free(name->family);
}

char *stable_name(const char *name)
{
	struct stable_name parsed = stable_name_parse(name, false);
	free(parsed.family);
	return parsed.text;
}
