/* One line for each stack, as flame graph tools read them. */

#include "client/analysis/stacks.h"
#include "client/analysis/warnings.h"
#include "client/render/render.h"
#include "common/string_table.h"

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

/* What is rounded is the running sum, so that many light stacks keep their share though each is below one sample. */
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

void collapsed_report_print(const struct summary *summary, FILE *out)
{
	_cleanup_(string_table_clear) struct string_table lines = { 0 };
	_cleanup_vec_ stack_frame_vec frames = { 0 };
	_cleanup_vec_ byte_vec line = { 0 };
	_cleanup_vec_ u64_vec weights = { 0 };
	vec_foreach(row, &summary->stacks.rows) {
		stacks_expand(summary->profile, row->key[0], &frames);
		line.count = 0;
		for (size_t i = frames.count; i-- > 0;) {
			append_name(&line, profile_method(summary->profile, frames.items[i].method));
			vec_append(&line, ";", i > 0);
		}
		vec_add(&line, 0);
		*vec_at(&weights, string_table_add(&lines, (const char *)line.items)) +=
			row->tally.weight[summary->main_event];
	}
	print_lines(summary, &lines, &weights, out);
	/* The format has no place for these. */
	vec_foreach(warning, &summary->warnings)
		if (warning_applies(warning, OUTPUT_EXPORT))
			log_warning("%s", warning->message);
}
