#include "client/render/jobs/command_text.h"

#include "client/render/text_fit.h"
#include "common/text.h"

#define GAP " …"
#define GAP_WIDTH 2
#define TITLE_WIDTH 80
/* An argument that does not fit is shown in part if there are so many columns for it. */
#define MIN_PART_WIDTH 16

static bool is_among(const char *word, const char *const *list)
{
	while (*list && !streq(word, *list))
		list++;
	return *list != NULL;
}

/* `index` is not 0, which is the program's. */
static bool is_source_file(const argument_vec *arguments, size_t index)
{
	static const char *const extensions[] = { ".c",     ".cc",  ".cpp", ".cxx", ".c++", ".C",     ".cppm", ".i",
						  ".ii",    ".m",   ".mm",  ".cu",  ".s",   ".S",     ".asm",  ".f",
						  ".F",     ".f90", ".F90", ".rs",  ".go",  ".java",  ".kt",   ".scala",
						  ".swift", ".zig", ".adb", ".hs",  ".ml",  ".cs",    ".ts",   ".js",
						  ".mjs",   ".py",  ".rb",  ".pl",  ".sh",  ".proto", NULL };
	/* The options of gcc and clang whose value is named like a source file, but is not what the job compiles. */
	static const char *const options[] = { "-o",  "-dumpbase", "-dumpbase-ext", "-main-file-name",  "-include",
					       "-MF", "-MT",       "-MQ",           "-dependency-file", NULL };
	const char *argument = arguments->items[index], *extension = strrchr(argument, '.');
	bool is_script = ends_with(arguments->items[0], "sh") && strchr(argument, ' ');
	if (argument[0] == '-' || is_script)
		return false;
	return extension && is_among(extension, extensions) && !is_among(arguments->items[index - 1], options);
}

/* Quotes show where an argument with spaces begins and ends. */
static char *quoted(const char *argument)
{
	return xasprintf(argument[0] && !strchr(argument, ' ') ? "%s" : "'%s'", argument);
}

/* A command line that is being shortened. */
struct choice {
	argument_vec words; /* NULL for an argument that is left out */
	size_t width;       /* of the words, the spaces between them and the gaps */
};

static bool is_left_out(const struct choice *choice, size_t index)
{
	return index < choice->words.count && !choice->words.items[index];
}

/* Shows an argument other than the first. Returns false if it does not fit whole. */
static bool try_to_show(struct choice *choice, size_t index, const char *argument, size_t width, bool may_cut)
{
	/* The word replaces its gap, which stays on each side that has more left out. */
	size_t gaps = (size_t)is_left_out(choice, index - 1) + is_left_out(choice, index + 1);
	size_t others = choice->width - GAP_WIDTH + gaps * GAP_WIDTH + strlen(" ");
	size_t room = width - MIN(width, others);
	_cleanup_free_ char *word = quoted(argument);
	bool fits = text_width(word) <= room;
	if (fits || (may_cut && room >= MIN_PART_WIDTH)) {
		choice->words.items[index] = text_fit(word, room);
		choice->width = others + text_width(choice->words.items[index]);
	}
	return fits;
}

static char *join(const struct choice *choice)
{
	byte_vec text = { 0 };
	for (size_t i = 0; i < choice->words.count; i++) {
		const char *word = choice->words.items[i];
		if (word && i > 0)
			vec_add(&text, ' ');
		if (word)
			vec_append(&text, word, strlen(word));
		else if (!is_left_out(choice, i - 1))
			vec_append(&text, GAP, strlen(GAP));
	}
	vec_add(&text, '\0');
	return (char *)text.items;
}

/* Gives the room first to the program, without its directory, then to the source files, then to the other arguments
 * in their order. */
static char *shorten(const argument_vec *arguments, size_t width)
{
	struct choice choice = { 0 };
	vec_at(&choice.words, arguments->count - 1);
	/* A program that has rewritten its command line has no path there, whatever slashes it has. */
	const char *program = arguments->items[0];
	choice.words.items[0] =
		text_fit(strchr(program, ' ') ? program : base_name(program), arguments->count > 1 ? width / 2 : width);
	choice.width = text_width(choice.words.items[0]) + (arguments->count > 1 ? GAP_WIDTH : 0);

	bool is_first_source = true, fits = true;
	for (size_t i = 1; i < arguments->count && fits; i++) {
		if (is_source_file(arguments, i)) {
			fits = try_to_show(&choice, i, arguments->items[i], width, is_first_source);
			is_first_source = false;
		}
	}
	for (size_t i = 1; i < arguments->count && fits; i++)
		if (is_left_out(&choice, i))
			fits = try_to_show(&choice, i, arguments->items[i], width, is_first_source);
	char *text = join(&choice);
	argument_vec_clear(&choice.words);
	return text;
}

const char *command_text_state(const struct profile_process *process)
{
	static const char *const words[] = {
		[HOTASM__PROCESS__COMMAND_LINE__UNKNOWN] = "unknown",
		[HOTASM__PROCESS__COMMAND_LINE__WHOLE] = "whole",
		[HOTASM__PROCESS__COMMAND_LINE__CUT] = "cut",
		[HOTASM__PROCESS__COMMAND_LINE__OMITTED] = "omitted",
		[HOTASM__PROCESS__COMMAND_LINE__FORBIDDEN] = "forbidden",
		[HOTASM__PROCESS__COMMAND_LINE__DENIED] = "denied",
		[HOTASM__PROCESS__COMMAND_LINE__NO_ROOM] = "over-limit",
	};
	return words[process->command_line];
}

char *command_text_explain(Hotasm__Process__CommandLine state)
{
	switch (state) {
	case HOTASM__PROCESS__COMMAND_LINE__UNKNOWN:
		return xstrdup("unknown: the process ended too soon, or its command line could not be read.");
	case HOTASM__PROCESS__COMMAND_LINE__CUT:
		return xasprintf("cut: a profile keeps the first %llu KiB of a command line.",
				 MAX_COMMAND_LINE_BYTES / KIB);
	case HOTASM__PROCESS__COMMAND_LINE__OMITTED:
		return xstrdup(
			"omitted: record with this hotasmctl, and without --no-command-lines, to see command lines.");
	case HOTASM__PROCESS__COMMAND_LINE__FORBIDDEN:
		return xstrdup("forbidden: hotasmd.conf has \"read-memory = off\". An administrator can change it.");
	case HOTASM__PROCESS__COMMAND_LINE__DENIED:
		return xstrdup("denied: the process went on as a setuid, privileged or non-dumpable program, which "
			       "only root may profile. Its name and CPU time are from before that.");
	case HOTASM__PROCESS__COMMAND_LINE__NO_ROOM:
		return xasprintf("over-limit: the trial had reached %llu MiB of command lines, or the limit "
				 "\"resolver-memory\". Profile a smaller part of the tree.",
				 MAX_ALL_COMMAND_LINES_BYTES / MIB);
	default:
		return NULL;
	}
}

char *command_text_whole(const struct profile_process *process)
{
	_cleanup_(argument_vec_clear) argument_vec arguments = { 0 };
	profile_process_arguments(process, &arguments);
	if (arguments.count == 0)
		return xstrdup(process->name);
	struct choice choice = { 0 };
	vec_foreach(argument, &arguments)
		vec_add(&choice.words, quoted(*argument));
	char *text = join(&choice);
	argument_vec_clear(&choice.words);
	return text;
}

char *command_text_fit(const struct profile_process *process, size_t width)
{
	_cleanup_(argument_vec_clear) argument_vec arguments = { 0 };
	profile_process_arguments(process, &arguments);
	if (arguments.count == 0) {
		_cleanup_free_ char *text =
			xasprintf("%s [command line %s]", process->name, command_text_state(process));
		return text_fit(text, width);
	}
	const char *mark = process->command_line == HOTASM__PROCESS__COMMAND_LINE__CUT ? " [cut]" : "";
	_cleanup_free_ char *text = shorten(&arguments, width - MIN(width, strlen(mark)));
	return xasprintf("%s%s", text, mark);
}

char *command_text_title(const struct profile_process *process)
{
	_cleanup_(argument_vec_clear) argument_vec arguments = { 0 };
	profile_process_arguments(process, &arguments);
	for (size_t i = 1; i < arguments.count; i++)
		if (is_source_file(&arguments, i))
			return xasprintf("%s %s", base_name(arguments.items[0]), arguments.items[i]);
	return arguments.count > 0 ? shorten(&arguments, TITLE_WIDTH) : xstrdup(process->name);
}
