/* Parses the command line after the command's name. One table of flags in options.c drives the parsing, --help and
 * shell completion. */
#pragma once

#include "client/analysis/view.h"
#include "proto/control.pb-c.h"

#define EXIT_USAGE 2

/* Every flag belongs to one group, and each command names the groups that it accepts. */
enum option_group {
	OPTIONS_SOCKET = 1 << 0,
	OPTIONS_PID = 1 << 1,
	OPTIONS_TID = 1 << 2,
	OPTIONS_START = 1 << 3,
	OPTIONS_RECORD = 1 << 4,
	OPTIONS_REPORT = 1 << 5,
	OPTIONS_SAVE = 1 << 6,
	OPTIONS_FORMAT = 1 << 7,
	OPTIONS_VIEW = 1 << 8,
	OPTIONS_LIST = 1 << 9,
	OPTIONS_DIFF = 1 << 10,
	OPTIONS_SECTIONS = 1 << 11,
	OPTIONS_NAMES = 1 << 12,
	OPTIONS_GATE = 1 << 13,
	OPTIONS_SIDES = 1 << 14,
	OPTIONS_RUNS = 1 << 15,
	/* This group has no flags. It makes the first argument end the flags, since that begins the command line of
	 * another program. */
	OPTIONS_COMMAND_LINE = 1 << 16,
	/* A mark on flags of other groups, which name a trial or choose a part of one. A command with OPTIONS_RUNS does
	 * not offer them. It still parses them, so that it can say why. */
	OPTIONS_ONE_TRIAL = 1 << 17,
	/* A mark on view flags that change nothing in a diff. It accepts them, but does not offer them. */
	OPTIONS_NO_DIFF = 1 << 18,
	OPTIONS_KEEP = 1 << 24,
	OPTIONS_PAUSED = 1 << 25,
	OPTIONS_PUSH = 1 << 26,
	OPTIONS_SYSTEM_WIDE = 1 << 28,
};

/* Each is 0 if it was not given. */
struct push_options {
	const char *url, *service, *header_path, *ca_path;
	unsigned protocol; /* an enum export_protocol */
	uint64_t interval_ns, timeout_ns, queue_bytes;
	word_vec labels, headers;
};

struct options {
	unsigned given; /* the groups of the flags that were given */
	bool wants_help;
	word_vec arguments; /* followed by a NULL */
	const char *socket_path;

	word_vec pids, tids, events; /* each may be a list with commas */
	bool is_whole_machine;
	const char *cgroup_path;
	const char *name;
	uint64_t frequency_hz, period, delay_ns, duration_ns, keep_ns, stack_bytes;
	unsigned backend;
	bool with_stacks, keeps_whole_code, include_children, is_attached, is_dry_run, omits_command_lines;

	bool is_paused, takes_control;

	word_vec counted_events; /* each may be a list with commas */

	double fail_above, fail_slower; /* each counts only if its group was given */
	word_vec before, after;
	uint64_t operations[2]; /* of each side; the second is 0 unless two were given */
	uint64_t runs, warmups;
	bool wants_report, everyone, may_page;
	const char *save_path, *report_path;
	word_vec symbol_paths;
	word_vec phases; /* one, or in a diff one for each side. The first is view.phase too */
	struct push_options push;
	struct view view;
};

/* Logs what is wrong and returns -EINVAL. `formats` has a bit for each enum report_format that the command has.
 * *options must be cleared afterwards in any case. */
int options_parse(const char *command, unsigned groups, unsigned formats, char **words, struct options *options);
void options_clear(struct options *options);

/* Prints a line of help for each flag, or only their names. */
void options_print(unsigned groups, unsigned formats, bool names_only, FILE *out);

/* Prints the words that can be a flag's value. Returns false if there is no such flag, or it takes none. */
bool options_print_values(const char *name, unsigned formats, FILE *out);
