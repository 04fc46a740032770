/* The JSON's "regions". With --method they can hold a million instructions, each with a chain of frames, so they are
 * written one at a time and not built as one value. The text of each frame is made once. */

#include "client/analysis/callers.h"
#include "client/analysis/code/listing.h"
#include "client/analysis/inlining/inline_tree.h"
#include "client/render/code/code_sections.h"
#include "client/render/code/json_frame.h"

/* The texts of frames are made afresh past this many bytes, since a crafted profile's can all share one long name. */
#define MAX_KEPT_FRAME_BYTES (64 * MIB)

struct writer {
	const struct analysis *analysis;
	const struct summary *summary;
	FILE *out;
	VEC(char *) frame_texts; /* two for each frame: exact, and approximate */
	size_t kept_bytes;
};

static void write_raw(const struct writer *writer, const char *text)
{
	fputs_unlocked(text, writer->out);
}

/* `text` is sanitized, so only a quote or a backslash would need an escape. */
static void write_string(const struct writer *writer, const char *text)
{
	if (strpbrk(text, "\"\\")) {
		json_write(json_string(text), 0, writer->out);
		return;
	}
	write_raw(writer, "\"");
	write_raw(writer, text);
	write_raw(writer, "\"");
}

static void write_frame(struct writer *writer, uint32_t frame, bool is_approximate)
{
	char **text = vec_at(&writer->frame_texts, 2 * (size_t)frame + is_approximate);
	if (!*text) {
		json_t *object = json_frame(writer->summary->profile, frame, is_approximate);
		if (writer->kept_bytes > MAX_KEPT_FRAME_BYTES) {
			json_write(object, 0, writer->out);
			return;
		}
		*text = json_dumps(object, JSON_DUMP_FLAGS);
		json_decref(object);
		if (!*text)
			_exit(EXIT_NO_MEMORY);
		writer->kept_bytes += strlen(*text);
	}
	write_raw(writer, *text);
}

static void write_frames(struct writer *writer, uint32_t innermost, bool is_approximate)
{
	write_raw(writer, ",\"frames\":[");
	for (uint32_t id = innermost; id != 0; id = profile_frame(writer->summary->profile, id).parent) {
		write_raw(writer, id == innermost ? "" : ",");
		write_frame(writer, id, is_approximate);
	}
	write_raw(writer, "]");
}

static void write_numbers(const struct writer *writer, const uint64_t *numbers)
{
	for (size_t i = 0; i < writer->summary->profile->event_count; i++) {
		write_raw(writer, i ? "," : "[");
		if (numbers && numbers[i])
			fprintf(writer->out, "%" PRIu64, MIN(numbers[i], INT64_MAX));
		else
			write_raw(writer, "0");
	}
	write_raw(writer, "]");
}

/* Writes the members "samples" and "weight". NULL totals count as zeroes. */
static void write_totals(const struct writer *writer, const struct totals *totals)
{
	write_raw(writer, "\"samples\":");
	write_numbers(writer, totals ? totals->samples : NULL);
	write_raw(writer, ",\"weight\":");
	write_numbers(writer, totals ? totals->weight : NULL);
}

static void write_instruction(struct writer *writer, const struct profile_code *code,
			      const struct instruction *instruction)
{
	static const char digits[] = "0123456789abcdef";
	fprintf(writer->out, "{\"address\":\"0x%" PRIx64 "\",\"bytes\":\"", instruction->address);
	for (size_t i = 0; i < instruction->bytes.left; i++) {
		putc_unlocked(digits[instruction->bytes.at[i] >> 4], writer->out);
		putc_unlocked(digits[instruction->bytes.at[i] & 15], writer->out);
	}
	write_raw(writer, "\",\"text\":");
	write_string(writer, instruction->text);
	_cleanup_free_ char *comment = instruction_comment(instruction);
	write_raw(writer, ",\"comment\":");
	write_string(writer, comment);
	write_frames(writer, instruction->frame, code->has_approximate_lines);
	if (code->path)
		fprintf(writer->out, ",\"file_address\":\"0x%" PRIx64 "\"",
			instruction->address - code->address + code->file_address);
	write_raw(writer, ",");
	write_totals(writer, instruction->totals);
	write_raw(writer, "}");
}

static void write_instructions(struct writer *writer, const struct region *region)
{
	_cleanup_(listing_clear) struct listing listing = { 0 };
	if (region->is_listed)
		listing_make(writer->summary, region, &listing);
	write_raw(writer, ",\"instructions\":[");
	vec_foreach(instruction, &listing.instructions) {
		write_raw(writer, instruction == listing.instructions.items ? "" : ",");
		write_instruction(writer, listing.code, instruction);
	}
	write_raw(writer, "]");
}

static void write_callers(struct writer *writer, const struct region *region)
{
	const struct profile *profile = writer->summary->profile;
	_cleanup_(totals_table_clear) struct totals_table callers = { 0 };
	callers_find(writer->summary, &writer->analysis->call_tree, region, &callers);
	write_raw(writer, ",\"callers\":[");
	vec_foreach(row, &callers.rows) {
		const struct profile_code *code = profile_code_at(profile, row->key[0]);
		write_raw(writer, row == callers.rows.items ? "{\"source\":" : ",{\"source\":");
		write_string(writer, profile_string(profile, code->origin));
		write_raw(writer, ",\"method\":");
		write_string(writer, profile_method(profile, code->method));
		write_frames(writer, profile_location(profile, row->key[0]).frame, row->key[1]);
		write_raw(writer, ",");
		write_totals(writer, &row->totals);
		write_raw(writer, "}");
	}
	write_raw(writer, "]");
}

static void write_inline_tree(struct writer *writer, uint32_t code)
{
	const struct profile *profile = writer->summary->profile;
	_cleanup_vec_ inline_row_vec rows = { 0 };
	inline_tree_make(writer->summary, code, &rows);
	write_raw(writer, ",\"inline_tree\":[");
	vec_foreach(row, &rows) {
		write_raw(writer, row == rows.items ? "{\"method\":" : ",{\"method\":");
		write_string(writer, profile_method(profile, row->method));
		fprintf(writer->out, ",\"depth\":%u,\"bytes\":%u,", row->depth, row->bytes);
		struct profile_frame call = profile_frame(profile, row->call);
		if (call.line)
			fprintf(writer->out, "\"call_line\":%u,", call.line);
		if (call.bytecode_index >= 0)
			fprintf(writer->out, "\"call_bci\":%d,", call.bytecode_index);
		if (profile_code(profile, code)->has_approximate_lines)
			write_raw(writer, "\"approximate\":true,");
		write_totals(writer, &row->self);
		write_raw(writer, ",\"total\":{");
		write_totals(writer, &row->total);
		write_raw(writer, "}}");
	}
	write_raw(writer, "]");
}

static void write_regions(struct writer *writer, json_t *(*make_region)(const struct summary *, const struct region *))
{
	write_raw(writer, "[");
	vec_foreach(region, &writer->analysis->regions) {
		write_raw(writer, region == writer->analysis->regions.items ? "{" : ",{");
		json_write(make_region(writer->summary, region), JSON_EMBED, writer->out);
		write_instructions(writer, region);
		if (region->is_listed && writer->summary->profile->has_stacks)
			write_callers(writer, region);
		if (region->has_inline_tree)
			write_inline_tree(writer, region->code);
		write_raw(writer, "}");
	}
	write_raw(writer, "]");
}

void json_print_with_regions(json_t *report, const struct analysis *analysis,
			     json_t *(*make_region)(const struct summary *, const struct region *), FILE *out)
{
	struct writer writer = { analysis, analysis->summary, out };
	const char *key, *separator = "{";
	json_t *value;
	json_object_foreach(report, key, value) {
		fprintf(out, "%s\"%s\":", separator, key);
		separator = ",";
		if (streq(key, "regions"))
			write_regions(&writer, make_region);
		else
			json_write(json_incref(value), 0, out);
	}
	write_raw(&writer, "}\n");
	json_decref(report);
	vec_foreach(text, &writer.frame_texts)
		free(*text);
	vec_free(&writer.frame_texts);
}
