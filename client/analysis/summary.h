/* The samples that a view selects, added up in each of the ways that reports show. */
#pragma once

#include "client/analysis/tally.h"
#include "client/analysis/view.h"
#include "client/profile/profile.h"

/* A sampled address. */
struct spot {
	uint32_t code, offset;
	const struct tally *tally;
};

struct region {
	struct tally tally;
	uint32_t code, start, end; /* offsets */
	size_t first_spot, spot_count;
	bool is_listed, is_whole;
	bool is_sparse; /* list only the instructions that have samples */
};

struct report_warning {
	const char *code;
	char *message;
};

struct summary {
	const struct profile *profile;
	const struct view *view;
	uint64_t from_ns, to_ns; /* the window, rounded to the profile's time buckets */
	bool *is_thread_selected;
	size_t main_event; /* the first that has samples */
	struct tally total;

	struct tally_table stacks;    /* stack */
	struct tally_table addresses; /* code, offset */
	struct tally_table methods;   /* source, method */
	struct tally_table sources;   /* source */
	struct tally_table threads, processes;
	struct tally_table states, thread_states; /* state; thread, state. Empty but for the wall event */
	struct tally_table totals;                /* method, anywhere in the stack. Empty without stacks */
	struct tally_table lines;                 /* method, file, line */
	struct tally_table inlined;               /* the innermost method */
	bool has_lines, has_inlining;

	VEC(struct spot) spots; /* in the order of code and offset */
	VEC(struct region) regions;
	VEC(struct report_warning) warnings;
};

/* The profile and the view must outlive the summary. Every table comes hottest first. */
struct summary *summary_new(const struct profile *profile, const struct view *view);
void summary_free(struct summary *summary);
DEFINE_CLEANUP(struct summary *, summary_free)

/* Whether the view selects a row of the profile's counts. */
bool summary_selects(const struct summary *summary, size_t row);

uint64_t summary_samples(const struct summary *summary);
uint64_t summary_lost(const struct summary *summary, size_t event);
