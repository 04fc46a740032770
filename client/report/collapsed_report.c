/* One line for each stack, as flame graph tools read them. */

#include "client/report/render.h"
#include "client/report/stacks.h"
#include "common/string_table.h"

static void append_name(byte_vec *line, const char *name)
{
	for (size_t length; *name; name += length + (name[length] == ';')) {
		length = strcspn(name, ";");
		vec_append(line, name, length);
		vec_append(line, "\\x3b", name[length] == ';' ? strlen("\\x3b") : 0);
	}
}

void collapsed_report_print(const struct summary *summary, FILE *out)
{
	_cleanup_(string_table_clear) struct string_table lines = { 0 };
	_cleanup_vec_ stack_frame_vec frames = { 0 };
	_cleanup_vec_ byte_vec line = { 0 };
	_cleanup_vec_ u64_vec counts = { 0 };
	vec_foreach(row, &summary->stacks.rows) {
		stacks_expand(summary->profile, row->key[0], &frames);
		line.count = 0;
		for (size_t i = frames.count; i-- > 0;) {
			append_name(&line, profile_method(summary->profile, frames.items[i].method));
			vec_append(&line, ";", i > 0);
		}
		vec_add(&line, 0);
		*vec_at(&counts, string_table_add(&lines, (const char *)line.items)) +=
			row->tally.samples[summary->main_event];
	}
	for (uint32_t id = 1; id < counts.count; id++)
		if (counts.items[id] > 0)
			fprintf(out, "%s %" PRIu64 "\n", string_table_get(&lines, id), counts.items[id]);
	/* The format has no place for these. */
	vec_foreach(warning, &summary->warnings)
		if (!streq(warning->code, "no-hot-region"))
			log_warning("%s", warning->message);
}
