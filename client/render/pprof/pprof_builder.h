/* Builds the tables of a pprof message from a call tree: its strings, mappings, functions, locations and samples. Each
 * is added when a stack first needs it. Ids count from 1, in the order of the tables. */
#pragma once

#include "client/analysis/call_tree.h"
#include "client/profile/arena.h"
#include "common/string_table.h"
#include "proto/pprof.pb-c.h"

#define PPROF_MAX_LABELS 8

#define arena_array(arena, type, count) ((type *)arena_adopt(arena, xcalloc(count, sizeof(type))))
/* The last argument is the message's __INIT macro. */
#define arena_message(arena, type, ...) ((type *)arena_adopt(arena, xcopy(&(type)__VA_ARGS__, sizeof(type))))

struct pprof_builder {
	const struct profile *profile;
	const struct call_tree *tree;
	bool omits_addresses; /* set it before the first stack */
	size_t bytes;         /* no less than what the tables take when they are packed */

	struct arena *arena; /* has the tables' messages, and any that the caller adds */
	struct string_table strings;
	struct map mapping_ids, function_ids, location_ids;
	VEC(Pprof__Mapping *) mappings;
	VEC(Pprof__Function *) functions;
	VEC(Pprof__Location *) locations;
	u32_vec location_nodes; /* for each location, a node of the call tree that is there */
	VEC(Pprof__Sample *) samples;
};

/* Adds up the samples that a summary selects, by the keys stack, thread and thread state. */
void pprof_rows_sum(const struct summary *summary, struct totals_table *ret);

/* An event's name as Pyroscope takes it for a sample type. The caller frees it. */
char *pprof_pyroscope_name(const char *event);

/* Appends a message, packed and gzipped. */
void pprof_gzip(const ProtobufCMessage *message, int level, byte_vec *out);

struct pprof_builder pprof_builder_make(const struct call_tree *tree);
void pprof_builder_clear(struct pprof_builder *builder);

int64_t pprof_builder_add_text(struct pprof_builder *builder, const char *text);

/* pprof takes the first mapping for the main binary: it names the profile after it, and gives it the file from
 * "pprof BINARY PROFILE". So call this before the first stack. */
void pprof_builder_add_program(struct pprof_builder *builder);

/* Appends the ids of a stack's locations, innermost first. Returns whether any has approximate lines. */
bool pprof_builder_add_stack(struct pprof_builder *builder, uint32_t node, u64_vec *ids);

/* Adds a row of pprof_rows_sum(), which must outlive the builder, with its weights as values. The sample has the labels
 * "state" and "lines" where they apply. */
Pprof__Sample *pprof_builder_add_sample(struct pprof_builder *builder, const struct totals_row *row);
void pprof_builder_add_label(struct pprof_builder *builder, Pprof__Sample *sample, const char *key, const char *text);

/* Sets a message's sample types, one for each event, and its period, which is the main event's mean weight. */
void pprof_builder_set_types(struct pprof_builder *builder, const struct summary *summary, enum pprof_names names,
			     Pprof__Profile *message);

/* The strings by their ids. There are string_table_count() of them. */
char **pprof_builder_list_strings(struct pprof_builder *builder);

/* Points a message at the tables. Add nothing after this. */
void pprof_builder_finish(struct pprof_builder *builder, Pprof__Profile *message);
