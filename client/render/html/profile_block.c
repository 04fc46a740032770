#include "client/render/html/profile_block.h"

#include "client/analysis/self_place.h"
#include "client/render/groups/containers_report.h"
#include "client/render/html/columns.h"
#include "client/render/html/packed_column.h"
#include "client/render/html/thread_tables.h"
#include "common/text.h"

struct writer {
	const struct analysis *analysis;
	const struct profile *profile;
	json_t *block;
	uint32_t *stack_numbers; /* for each node of the call tree, its row in the block's stacks */
	struct lines_block *lines;
};

static json_t *add_table(struct writer *writer, const char *name)
{
	json_t *table = json_object();
	json_object_set_new(writer->block, name, table);
	return table;
}

static void add_methods(struct writer *writer)
{
	json_t *table = add_table(writer, "methods");
	json_t *names = column_new(table, "name"), *short_names = column_new(table, "shortName");
	vec_foreach(name, &writer->profile->method_names) {
		column_add_text(names, *name);
		column_add_text(short_names, short_names_get(writer->analysis->summary->names, *name));
	}
}

static void add_codes(struct writer *writer)
{
	json_t *table = add_table(writer, "codes");
	json_t *methods = column_new(table, "method"), *sources = column_new(table, "source");
	vec_foreach(code, &writer->profile->codes) {
		column_add(methods, code->method);
		column_add_text(sources, profile_string(writer->profile, code->origin));
	}
}

/* A site is an instruction that is in some stack, with the run of call frames that it expands to. */
struct site_columns {
	struct map numbers; /* location, is_approximate -> 1 + row */
	struct packed_column codes, offsets, is_approximate, run_lengths, run_methods;
};

/* Returns the row plus 1, or 0 if it had to add the row. */
static uint64_t site_of(struct writer *writer, uint32_t id, struct site_columns *sites)
{
	const struct call_tree *tree = &writer->analysis->call_tree;
	const struct call_node *node = &tree->nodes[id];
	uint64_t known = map_get(&sites->numbers, node->location, node->is_approximate);
	if (known)
		return known;
	struct profile_location location = profile_location(tree->profile, node->location);
	call_frame_vec run = { 0 };
	call_tree_expand(tree, id, &run);
	lines_block_add_site(writer->lines, location.frame);
	packed_add(&sites->codes, location.code);
	packed_add(&sites->offsets, location.offset);
	packed_add(&sites->is_approximate, node->is_approximate);
	packed_add(&sites->run_lengths, run.count);
	while (run.count > 0)
		packed_add(&sites->run_methods, run.items[--run.count].method);
	vec_free(&run);
	map_put(&sites->numbers, node->location, node->is_approximate, sites->numbers.count + 1);
	return 0;
}

/* Writes the nodes depth first, so that a node's place needs only the number of levels to climb before it. */
static void add_call_tree(struct writer *writer)
{
	const struct call_tree *tree = &writer->analysis->call_tree;
	struct site_columns sites = { 0 };
	struct packed_column stack_sites = { 0 }, climbs = { 0 };
	uint32_t climb = 0, count = 0;
	for (uint32_t id = tree->nodes[0].first_child; id != 0;) {
		writer->stack_numbers[id] = count++;
		packed_add(&stack_sites, site_of(writer, id, &sites));
		packed_add(&climbs, climb);
		if (tree->nodes[id].first_child) {
			id = tree->nodes[id].first_child;
			climb = 0;
			continue;
		}
		for (climb = 1; id != 0 && !tree->nodes[id].next_sibling; climb++)
			id = tree->nodes[id].parent;
		id = id ? tree->nodes[id].next_sibling : 0;
	}
	map_clear(&sites.numbers);

	json_t *site_table = add_table(writer, "sites"), *stack_table = add_table(writer, "stacks");
	packed_finish(&sites.codes, site_table, "code");
	packed_finish(&sites.offsets, site_table, "offset");
	packed_finish(&sites.is_approximate, site_table, "isApproximate");
	packed_finish(&sites.run_lengths, site_table, "runLength");
	packed_finish(&sites.run_methods, writer->block, "runMethods");
	packed_finish(&stack_sites, stack_table, "site");
	packed_finish(&climbs, stack_table, "climb");
}

static void add_interpreted(struct writer *writer)
{
	json_t *table = add_table(writer, "interpreted");
	json_t *stacks = column_new(table, "stack"), *methods = column_new(table, "method");
	vec_foreach(id, &writer->analysis->call_tree.sampled_nodes) {
		struct self_place place = self_place_of(writer->profile, *id);
		if (!place.is_interpreted)
			continue;
		column_add(stacks, writer->stack_numbers[*id]);
		column_add(methods, place.method);
	}
}

static uint64_t state_of(const struct profile *profile, const struct profile_count *count, struct map *numbers,
			 json_t *states)
{
	if (!map_get(numbers, count->state, count->java_state)) {
		json_array_append_new(states, json_pack("{ss ss sb}", "name", profile_state_name(count->state),
							"javaName", profile_string(profile, count->java_state),
							"isWaiting", profile_count_is_waiting(profile, count)));
		map_put(numbers, count->state, count->java_state, json_array_size(states));
	}
	return map_get(numbers, count->state, count->java_state) - 1;
}

static void add_counts(struct writer *writer)
{
	json_t *table = add_table(writer, "counts"), *states = column_new(writer->block, "states");
	static const char *const names[] = {
		"bucket", "thread", "event", "state", "stack", "samples", "weight", "phase"
	};
	struct packed_column columns[ARRAY_SIZE(names)] = { 0 };
	size_t column_count = ARRAY_SIZE(names) - !profile_time_has_phases(&writer->profile->time);
	_cleanup_(map_clear) struct map known_states = { 0 };
	for (size_t row = 0; row < writer->profile->count_rows; row++) {
		struct profile_count count = profile_count(writer->profile, row);
		if (!summary_selects(writer->analysis->summary, &count))
			continue;
		uint64_t state = state_of(writer->profile, &count, &known_states, states);
		const uint64_t values[] = { count.bucket,
					    count.thread,
					    count.event,
					    state,
					    writer->stack_numbers[count.stack],
					    count.samples,
					    count.weight,
					    writer->profile->time.epochs.items[count.epoch].phase };
		for (size_t i = 0; i < column_count; i++)
			packed_add(&columns[i], values[i]);
	}
	for (size_t i = 0; i < column_count; i++)
		packed_finish(&columns[i], table, names[i]);
}

/* NULL for a flag that was not given. */
static json_t *make_flag(const char *value)
{
	_cleanup_free_ char *text = value ? text_sanitize(value) : NULL;
	return text ? json_string(text) : NULL;
}

static json_t *make_selection(const struct summary *summary)
{
	return json_pack("{so so so* so* so* so*}", "from", json_seconds(summary->time.from_ns), "to",
			 json_seconds(summary->time.to_ns), "phase", make_flag(summary->view->phase), "container",
			 make_flag(summary->view->container), "thread", make_flag(summary->view->thread), "process",
			 make_flag(summary->view->process));
}

static json_t *make_time(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	json_t *names = json_pack("[s]", ""), *epochs = json_array();
	for (uint32_t phase = PHASE_NONE + 1; phase < profile->time.phase_names.count; phase++)
		column_add_text(names, profile_phase_name(profile, phase));
	for (size_t i = 0; i < profile->time.epochs.count; i++) {
		const struct profile_epoch *epoch = &profile->time.epochs.items[i];
		json_array_append_new(epochs, json_pack("{so so so so sb}", "phase", json_count(epoch->phase), "start",
							json_count(epoch->start_ns), "end", json_count(epoch->end_ns),
							"pauseBefore",
							json_count(i > 0 ? epoch->paused_ns - epoch[-1].paused_ns : 0),
							"isSelected", summary->time.is_epoch_selected[i]));
	}
	return json_pack("{so so so so so so}", "start", json_seconds(profile->time.start_ns), "end",
			 json_seconds(profile->time.end_ns), "firstBucket", json_seconds(profile->time.first_bucket_ns),
			 "paused", json_seconds(profile->time.paused_ns), "phases", names, "epochs", epochs);
}

static json_t *make_heading(const struct analysis *analysis)
{
	const struct profile *profile = analysis->summary->profile;
	json_t *events = json_array(), *warnings = json_array();
	for (size_t i = 0; i < profile->event_count; i++)
		json_array_append_new(events, json_pack("{ss sb}", "name", profile->trial->events[i], "isTime",
							profile->events[i].is_time));
	vec_foreach(warning, &analysis->warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			column_add_text(warnings, warning->message);
	return json_pack("{so so so so so sb sb}", "trial",
			 json_trial(profile->trial, profile->elapsed_ns, profile->trial->delay_ns), "events", events,
			 "mainEvent", json_count(analysis->summary->main_event), "warnings", warnings, "bucketSeconds",
			 json_seconds(profile->bucket_ns), "hasStacks", profile->has_stacks, "hasStates",
			 profile->has_states);
}

json_t *profile_block_make(const struct analysis *analysis, struct lines_block *lines)
{
	const struct profile *profile = analysis->summary->profile;
	_cleanup_free_ uint32_t *stack_numbers = xcalloc(profile->stack_count + 1, sizeof(uint32_t));
	struct writer writer = { analysis, profile, make_heading(analysis), stack_numbers, lines };
	json_object_set_new(writer.block, "selection", make_selection(analysis->summary));
	json_object_set_new(writer.block, "time", make_time(analysis->summary));
	_cleanup_free_ char *target = target_text(profile);
	json_object_set_new(writer.block, "target", json_string(target));
	add_methods(&writer);
	add_codes(&writer);
	add_call_tree(&writer);
	add_interpreted(&writer);
	add_counts(&writer);
	thread_tables_add(writer.block, analysis, stack_numbers);
	return writer.block;
}
