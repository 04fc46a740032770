#include "client/analysis/source/source_evidence.h"

#include <ctype.h>

/* Enough of a file's functions to tell it from its namesakes. Each costs a search of the text. */
#define MAX_WITNESSES 16

struct file_evidence {
	u32_vec methods;
	uint32_t last_line;
};

struct source_evidence {
	const struct profile *profile;
	struct file_evidence *files; /* by string id */
};

static void add_witness(struct file_evidence *file, uint32_t method)
{
	vec_foreach(known, &file->methods)
		if (*known == method)
			return;
	vec_add(&file->methods, method);
}

struct source_evidence *source_evidence_new(const struct profile *profile)
{
	struct source_evidence *evidence = xcalloc(1, sizeof(*evidence));
	evidence->profile = profile;
	evidence->files = xcalloc(profile->strings.count, sizeof(*evidence->files));
	for (uint32_t id = 1; id < profile->frame_count; id++) {
		struct profile_frame frame = profile_frame(profile, id);
		struct file_evidence *file = &evidence->files[frame.file];
		file->last_line = MAX(file->last_line, frame.line);
		if (file->methods.count < MAX_WITNESSES)
			add_witness(file, frame.method);
	}
	return evidence;
}

void source_evidence_free(struct source_evidence *evidence)
{
	if (!evidence)
		return;
	for (size_t i = 0; i < evidence->profile->strings.count; i++)
		vec_free(&evidence->files[i].methods);
	free(evidence->files);
	free(evidence);
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

/* Words that compilers put after a function's name: qualifiers, GCC's clones and Go's closures. */
static bool is_suffix(const char *word)
{
	static const char *const suffixes[] = { "const", "operator",  "cold", "part",
						"isra",  "constprop", "llvm", "lto_priv" };
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (streq(word, suffixes[i]))
			return true;
	return isdigit((unsigned char)word[0]) || (starts_with(word, "func") && isdigit((unsigned char)word[4]));
}

/* The last word of a name that is outside all brackets: "find" for "ns::Map<K>::find(K) const". NULL if it has none. */
static char *identifier_of(const char *name)
{
	char *identifier = NULL;
	size_t depth = 0;
	while (*name) {
		size_t length = 0;
		while (is_word_byte(name[length]))
			length++;
		if (strchr("<([{", *name))
			depth++;
		if (strchr(">)]}", *name) && depth > 0)
			depth--;
		_cleanup_free_ char *word = length > 0 && depth == 0 ? xstrndup(name, length) : NULL;
		if (word && !is_suffix(word)) {
			free(identifier);
			identifier = take_ptr(word);
		}
		name += MAX(length, 1);
	}
	return identifier;
}

static bool has_word(const char *text, const char *word)
{
	size_t length = strlen(word);
	for (const char *at = text; (at = strstr(at, word)); at += length)
		if ((at == text || !is_word_byte(at[-1])) && !is_word_byte(at[length]))
			return true;
	return false;
}

static size_t count_lines(const char *text)
{
	char line_end = strchr(text, '\n') ? '\n' : '\r';
	size_t count = 1;
	for (const char *at = text; (at = strchr(at, line_end)); at++)
		count++;
	return count;
}

bool source_evidence_fits(const struct source_evidence *evidence, uint32_t file, const char *text, bool is_strict)
{
	size_t named = 0, absent = 0;
	vec_foreach(method, &evidence->files[file].methods) {
		_cleanup_free_ char *identifier = identifier_of(profile_method(evidence->profile, *method));
		if (identifier && has_word(text, identifier))
			named++;
		else if (identifier)
			absent++;
	}
	if (!is_strict)
		return named > 0 || absent == 0;
	return named >= absent && evidence->files[file].last_line <= count_lines(text);
}

bool source_evidence_declares_package(const char *text, const char *package)
{
	struct cursor input = cursor_of_text(text), line;
	cursor_accept(&input, "\xef\xbb\xbf");
	while (cursor_field(&input, '\n', &line)) {
		cursor_trim(&line);
		if (!cursor_accept(&line, "package") || !cursor_skip_blanks(&line))
			continue;
		_cleanup_free_ char *rest = cursor_dup(line);
		_cleanup_free_ char *declared = xasprintf("%.*s.", (int)strcspn(rest, "; \t\r/"), rest);
		if (streq(declared, package))
			return true;
	}
	return package[0] == '\0';
}
