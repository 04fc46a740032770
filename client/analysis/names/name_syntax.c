#include "client/analysis/names/name_syntax.h"

#include "client/analysis/names/script_place.h"

#define HEX_DIGITS "0123456789abcdef"
#define RUST_HASH_DIGITS 16

typedef VEC(char) char_vec;

/* A pair of brackets that is being copied. Copying stops at `stop`, which may be before the closing bracket. */
struct group {
	size_t stop, close;
	bool has_brackets; /* false for Rust's <Type as Trait>, of which only the type is kept */
};

struct writer {
	const char *text;
	uint32_t *closes; /* for each opening bracket, where its partner is; otherwise 0 */
	struct name_detail detail;
	VEC(struct group) groups;
	size_t at, word_start; /* in `text`, and in `out` */
	char_vec out;
};

static size_t prefix_length(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text[0] == prefixes[i][0] && starts_with(text, prefixes[i]))
			return strlen(prefixes[i]);
	return 0;
}

/* The length of the name of a C++ operator at text[at], or 0, if it has brackets that are not to be paired. */
static size_t operator_length(const char *text, size_t at)
{
	static const char *const names[] = { "operator<=>", "operator<<=", "operator>>=", "operator->*", "operator<< ",
					     "operator<<",  "operator>>",  "operator<=",  "operator>=",  "operator->",
					     "operator()",  "operator[]",  "operator< ",  "operator<",   "operator>" };
	if (text[at] != 'o' || (at > 0 && name_is_word_byte(text[at - 1])))
		return 0;
	return prefix_length(text + at, names, ARRAY_SIZE(names));
}

/* Angle brackets are also comparisons and arrows, so one without a partner is only text. */
static bool pair_brackets(const char *text, uint32_t *closes)
{
	static const char openers[] = "([{", closers[] = ")]}";
	_cleanup_vec_ u32_vec open = { 0 };
	for (size_t at = 0; text[at]; at += MAX(operator_length(text, at), 1)) {
		if (name_is_word_byte(text[at]))
			continue;
		const char *closer = strchr(closers, text[at]);
		if (text[at] == '<' || strchr(openers, text[at])) {
			vec_add(&open, (uint32_t)at);
		} else if (text[at] == '>' && open.count > 0) {
			if (text[open.items[open.count - 1]] == '<' && text[at - 1] != '-')
				closes[open.items[--open.count]] = (uint32_t)at;
		} else if (closer) {
			while (open.count > 0 && text[open.items[open.count - 1]] == '<')
				open.count--;
			if (open.count == 0 || text[open.items[open.count - 1]] != openers[closer - closers])
				return false;
			closes[open.items[--open.count]] = (uint32_t)at;
		}
	}
	return open.count == 0;
}

size_t name_hash_length(const char *text)
{
	if (text[0] == ':' && starts_with(text, "::h") && strspn(text + 3, HEX_DIGITS) == RUST_HASH_DIGITS)
		return text[3 + RUST_HASH_DIGITS] ? 0 : 3 + RUST_HASH_DIGITS;
	if (text[0] == '[') {
		size_t digits = strspn(text + 1, HEX_DIGITS);
		return digits >= RUST_HASH_DIGITS / 2 && starts_with(text + 1 + digits, "]::") ? digits + 2 : 0;
	}
	if (strchr("/.+", text[0]) && starts_with(text + 1, "0x")) {
		size_t length = 3 + strspn(text + 3, HEX_DIGITS);
		return starts_with(text + length, "::") ? length : 0;
	}
	return 0;
}

/* The length of what says nothing to a reader, at the writer's position. */
static size_t noise_length(const struct writer *writer)
{
	static const char *const scopes[] = { "__cxx11::", "__1::", "__ndk1::", "(anonymous namespace)::",
					      "go.shape." };
	static const char *const defaults[] = { "allocator<", "char_traits<", "default_delete<",
						"equal_to<",  "hash<",        "less<" };
	const char *text = writer->text + writer->at;
	if (text[0] == '[' && starts_with(text, "[abi:"))
		return writer->closes[writer->at] + 1 - writer->at;
	if (text[0] == ' ' && text[1] == '>')
		return 1;
	if (text[0] == ',' && starts_with(text, ", alloc::alloc::Global"))
		return strlen(", alloc::alloc::Global");
	if (text[0] == ',' && starts_with(text, ", std::")) {
		size_t length = strlen(", std::");
		length += prefix_length(text + length, scopes, ARRAY_SIZE(scopes));
		size_t name = prefix_length(text + length, defaults, ARRAY_SIZE(defaults));
		size_t close = name ? writer->closes[writer->at + length + name - 1] : 0;
		return close ? close + 1 - writer->at : 0;
	}
	bool starts_word = writer->at == 0 || !name_is_word_byte(text[-1]);
	size_t scope = starts_word ? prefix_length(text, scopes, ARRAY_SIZE(scopes)) : 0;
	return scope ? scope : name_hash_length(text);
}

/* Where `word` is between two positions, outside brackets; or `end`. */
static size_t find_unnested(const struct writer *writer, size_t at, size_t end, const char *word)
{
	while (at < end && !starts_with(writer->text + at, word))
		at = MAX(writer->closes[at], at) + 1;
	return MIN(at, end);
}

static void copy(struct writer *writer, size_t length)
{
	vec_append(&writer->out, writer->text + writer->at, length);
	writer->at += length;
	if (!name_is_word_byte(writer->text[writer->at - 1]))
		writer->word_start = writer->out.count;
}

static void enter_group(struct writer *writer)
{
	size_t close = writer->closes[writer->at];
	vec_add(&writer->groups, { close, close, true });
	copy(writer, 1);
}

/* Of Rust's <Type>, <Type as Trait> and <impl Trait for Type>, keeps the type. */
static void enter_self_type(struct writer *writer)
{
	size_t start = writer->at + 1, close = writer->closes[writer->at];
	if (starts_with(writer->text + start, "impl ")) {
		size_t target = find_unnested(writer, start, close, " for ");
		start = target < close ? target + strlen(" for ") : start + strlen("impl ");
	}
	size_t stop = find_unnested(writer, start, close, " as ");
	/* A type parameter such as T says less than the trait does. */
	if (stop == start + 1 && stop < close) {
		start = stop + strlen(" as ");
		stop = close;
	}
	vec_add(&writer->groups, { stop, close, false });
	writer->at = start;
}

static void leave_group(struct writer *writer)
{
	struct group group = writer->groups.items[--writer->groups.count];
	writer->at = group.close;
	if (group.has_brackets)
		copy(writer, 1);
	else
		writer->at++;
}

static void write_arguments(struct writer *writer)
{
	size_t depth = writer->groups.count;
	if (depth > 0 && !writer->groups.items[0].has_brackets)
		depth--;
	if (depth < writer->detail.argument_depth)
		enter_group(writer);
	else
		writer->at = writer->closes[writer->at] + 1;
}

static void write_parameters(struct writer *writer)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };
	bool is_last = !starts_with(writer->text + writer->closes[writer->at], ")::") && writer->groups.count == 0;
	if (writer->detail.has_paths || (writer->detail.has_parameters && is_last)) {
		enter_group(writer);
		return;
	}
	writer->at = writer->closes[writer->at] + 1;
	if (writer->detail.has_qualifiers && is_last) {
		vec_append(&writer->out, "(…)", strlen("(…)"));
		return;
	}
	for (size_t length; (length = prefix_length(writer->text + writer->at, qualifiers, ARRAY_SIZE(qualifiers)));)
		writer->at += length;
}

/* Whether the bracket at a position belongs to the name before it, as arguments and parameters do. */
static bool follows_name(const char *text, size_t at)
{
	if (at == 0)
		return false;
	if (text[at - 1] == ' ')
		return at > 1 && text[at - 2] == '<' && text[at] == '<';
	return name_is_word_byte(text[at - 1]) || strchr(">])=+-*/%^&|!~<", text[at - 1]);
}

static void write_bracket(struct writer *writer)
{
	const char *text = writer->text + writer->at, *after = writer->text + writer->closes[writer->at] + 1;
	bool is_attached = follows_name(writer->text, writer->at);
	bool is_go_arguments = text[0] == '[' && (starts_with(text, "[go.shape.") || starts_with(text, "[...]"));
	/* Such as the file in "step (a.c)", which tells static functions of one name apart. */
	bool is_remark = text[0] == '(' && writer->at > 0 && text[-1] == ' ' && writer->groups.count == 0;
	if (is_attached && (text[0] == '<' || is_go_arguments))
		write_arguments(writer);
	else if (is_attached && text[0] == '(')
		write_parameters(writer);
	else if (is_remark)
		copy(writer, (size_t)(after - text));
	else if (text[0] == '<' && starts_with(after, "::") && !writer->detail.has_paths && !writer->detail.has_traits)
		enter_self_type(writer);
	else
		enter_group(writer);
}

/* Whether the writer is at the "::" of Rust's function::<Arguments>. Other runtimes have names in angle brackets, such
 * as Java's <init> and Python's <module>:file. */
static bool is_at_turbofish(const struct writer *writer)
{
	const char *text = writer->text + writer->at;
	if (text[0] != ':' || !starts_with(text, "::<") || !writer->closes[writer->at + 2])
		return false;
	if (starts_with(text, "::<init>") || starts_with(text, "::<clinit>") || starts_with(text, "::<impl "))
		return false;
	const char *after = writer->text + writer->closes[writer->at + 2] + 1;
	return !after[0] || starts_with(after, "::");
}

/* The length of the separator after a scope that is to be left out, or 0. A closure is known only by its scope. */
static size_t dropped_scope_length(const struct writer *writer)
{
	const char *text = writer->text + writer->at;
	if (writer->detail.has_paths || writer->groups.count == 0 || writer->word_start == writer->out.count)
		return 0;
	size_t length = text[0] == ':' && text[1] == ':' ? 2 : text[0] == '.' || text[0] == '/';
	bool is_number = text[length] >= '0' && text[length] <= '9';
	return name_is_word_byte(text[length]) && !is_number ? length : 0;
}

static void write_next(struct writer *writer)
{
	const char *text = writer->text + writer->at;
	size_t length;
	if (writer->groups.count > 0 && writer->at >= writer->groups.items[writer->groups.count - 1].stop) {
		leave_group(writer);
	} else if ((length = noise_length(writer))) {
		writer->at += length;
	} else if ((length = operator_length(writer->text, writer->at))) {
		bool needs_no_space = text[length - 1] == ' ' && writer->detail.argument_depth == 0;
		copy(writer, length - needs_no_space);
		writer->at += needs_no_space;
	} else if (text[0] == 'b' && starts_with(text, "basic_string<char,") && writer->closes[writer->at + 12]) {
		vec_append(&writer->out, "string", strlen("string"));
		writer->at = writer->closes[writer->at + 12] + 1;
	} else if (writer->closes[writer->at]) {
		write_bracket(writer);
	} else if (!writer->detail.has_paths && is_at_turbofish(writer)) {
		writer->at += strlen("::");
		write_arguments(writer);
	} else if ((length = dropped_scope_length(writer))) {
		writer->out.count = writer->word_start;
		writer->at += length;
	} else {
		copy(writer, 1);
	}
}

/* Only a C++ function template has a return type in its name. It ends at the last space before the function's name. */
static size_t return_type_length(const struct writer *writer)
{
	const char *text = writer->text;
	size_t length = 0;
	bool is_in_operator = false;
	for (size_t at = 0; text[at]; at = MAX(writer->closes[at], at + MAX(operator_length(text, at), 1) - 1) + 1) {
		if (text[at] == 'o' && starts_with(text + at, "operator") && !name_is_word_byte(text[at + 8]))
			is_in_operator = true;
		if (text[at] == ' ' && !is_in_operator && !starts_with(text + at, " const::"))
			length = at + 1;
		if (text[at] == '<' && writer->closes[at] && text[writer->closes[at] + 1] == '(')
			return length;
	}
	return 0;
}

/* The length of the directories of a Go package, as in "github.com/user/" of "github.com/user/package.Function". */
static size_t go_path_length(const char *text)
{
	size_t end = strcspn(text, " :<([");
	const char *slash = memrchr(text, '/', end);
	if (!slash || !name_is_word_byte(text[0]) || strchr(text, ':') || text[end] == ' ')
		return 0;
	return memchr(slash, '.', (size_t)(text + end - slash)) ? (size_t)(slash + 1 - text) : 0;
}

/* Writes "java.util.Map::get" as "j.u.Map::get", as Java's loggers do. */
static void write_java_package(struct writer *writer)
{
	if (!strstr(writer->text, "::"))
		return;
	for (;;) {
		const char *part = writer->text + writer->at;
		size_t length = strspn(part, "abcdefghijklmnopqrstuvwxyz0123456789_");
		if (length == 0 || part[length] != '.')
			return;
		copy(writer, 1);
		writer->at += length - 1;
		copy(writer, 1);
	}
}

char *name_rewrite(const char *name, struct name_detail detail)
{
	_cleanup_free_ char *in_script = script_name_without_directories(name);
	if (in_script)
		return detail.has_paths ? xstrdup(name) : take_ptr(in_script);
	size_t length = strlen(name);
	_cleanup_free_ uint32_t *closes = xcalloc(length + 1, sizeof(*closes));
	if (!pair_brackets(name, closes))
		return xstrdup(name);

	struct writer writer = { name, closes, detail };
	if (!detail.has_paths) {
		write_java_package(&writer);
		if (writer.at == 0)
			writer.at = go_path_length(name);
		if (writer.at == 0)
			writer.at = return_type_length(&writer);
	}
	while (writer.at < length)
		write_next(&writer);
	if (writer.out.count == 0)
		vec_append(&writer.out, name, length);
	vec_add(&writer.out, '\0');
	vec_free(&writer.groups);
	return writer.out.items;
}
