/* --format collapsed: the folded stacks that Brendan Gregg's flamegraph.pl and similar tools read. Each line is
 * "outer;inner COUNT", for the main event only. The format has no place for lines, threads or warnings. An
 * approximate inlined frame begins with "~". */

#include "client/render/render.h"
#include "common/string_table.h"

/* Escapes ";", which separates frames. */
static void append_name(byte_vec *line, const char *name)
{
	for (size_t length; *name; name += length + (name[length] == ';')) {
		length = strcspn(name, ";");
		vec_append(line, name, length);
		vec_append(line, "\\x3b", name[length] == ';' ? strlen("\\x3b") : 0);
	}
}

/* A weight as the nearest whole number of samples of the mean weight. */
static uint64_t in_mean_samples(const struct summary *summary, uint64_t weight)
{
	uint64_t total = MAX(summary->total.weight[summary->main_event], 1);
	unsigned __int128 scaled = (unsigned __int128)weight * summary->total.samples[summary->main_event];
	return (uint64_t)((scaled + total / 2) / total);
}

/* The format's counts are whole numbers. Rounding the running sum of the weights, and not each line's, keeps the share
 * of many light stacks that would each round to 0. */
static void print_lines(const struct summary *summary, const struct string_table *lines, const u64_vec *weights,
			FILE *out)
{
	uint64_t weight = 0, printed = 0;
	for (uint32_t id = 1; id < weights->count; id++) {
		weight += weights->items[id];
		uint64_t count = in_mean_samples(summary, weight) - printed;
		if (count > 0)
			fprintf(out, "%s %" PRIu64 "\n", string_table_get(lines, id), count);
		printed += count;
	}
}

void collapsed_report_print(const struct analysis *analysis, FILE *out)
{
	const struct summary *summary = analysis->summary;
	_cleanup_(string_table_clear) struct string_table lines = { 0 };
	_cleanup_vec_ call_frame_vec frames = { 0 };
	_cleanup_vec_ byte_vec line = { 0 };
	_cleanup_vec_ u64_vec weights = { 0 };
	const struct call_tree *tree = &analysis->call_tree;
	vec_foreach(node, &tree->sampled_nodes) {
		call_tree_path(tree, *node, &frames);
		line.count = 0;
		for (size_t i = frames.count; i-- > 0;) {
			append_name(&line, call_frame_doubt(&frames.items[i]));
			append_name(&line, profile_method(summary->profile, frames.items[i].method));
			vec_append(&line, ";", i > 0);
		}
		vec_add(&line, 0);
		*vec_at(&weights, string_table_add(&lines, (const char *)line.items)) +=
			call_tree_self(tree, *node)[summary->main_event].weight;
	}
	print_lines(summary, &lines, &weights, out);
	/* Warnings go to stderr, since tools would take any other line for a stack. */
	vec_foreach(warning, &analysis->warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			log_warning("%s", warning->message);
}
