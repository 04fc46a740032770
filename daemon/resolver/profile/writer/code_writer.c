#include "daemon/resolver/profile/writer/code_writer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/profile_check.h"

#define WINDOW_DETAIL "cold, so kept only near its samples " COLD_DETAIL
#define BARE_DETAIL "cold, so kept without its instructions " COLD_DETAIL

/* Two columns of a Code message. */
struct column_pair {
	u32_vec keys, values;
};

/* The columns are those of the code that is being written. */
struct code_writer {
	struct reached_rows *rows;
	struct compressor *compressor;
	uint32_t row_count; /* without windows */
	byte_vec packed_windows;
	uint32_t window_count;
	uint32_t cold_caveat; /* the profile's id, or 0 until it is needed */
	struct column_pair lines, comments, notes, allocations, traps;
	VEC(int64_t) target_offsets;
	u32_vec target_names;
	VEC(const struct annotation *) sorted_notes;
};

#define WRITER_PAIRS(w) \
	{ \
		&(w)->lines, &(w)->comments, &(w)->notes, &(w)->allocations, &(w)->traps \
	}

#define set_column(message, name, vec) ((message)->n_##name = (vec)->count, (message)->name = (vec)->items)

struct code_writer *code_writer_new(struct reached_rows *rows, struct compressor *compressor)
{
	return xcopy(&(struct code_writer){ rows, compressor }, sizeof(struct code_writer));
}

void code_writer_free(struct code_writer *writer)
{
	if (!writer)
		return;
	struct column_pair *pairs[] = WRITER_PAIRS(writer);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		vec_free(&pairs[i]->keys);
		vec_free(&pairs[i]->values);
	}
	vec_free(&writer->target_offsets);
	vec_free(&writer->target_names);
	vec_free(&writer->sorted_notes);
	vec_free(&writer->packed_windows);
	free(writer);
}

static void add_pair(struct column_pair *pair, int64_t key, uint32_t value)
{
	vec_add(&pair->keys, (uint32_t)key);
	vec_add(&pair->values, value);
}

/* Packs a code with the columns that have been filled, and empties them. It goes to `held` unless that is NULL. */
static void pack_message(struct code_writer *writer, Hotasm__Code *out, byte_vec *held)
{
	set_column(out, line_offsets, &writer->lines.keys);
	set_column(out, line_frames, &writer->lines.values);
	set_column(out, comment_offsets, &writer->comments.keys);
	set_column(out, comment_texts, &writer->comments.values);
	set_column(out, note_offsets, &writer->notes.keys);
	set_column(out, note_texts, &writer->notes.values);
	set_column(out, allocation_offsets, &writer->allocations.keys);
	set_column(out, allocation_classes, &writer->allocations.values);
	set_column(out, trap_reasons, &writer->traps.keys);
	set_column(out, trap_counts, &writer->traps.values);
	set_column(out, target_offsets, &writer->target_offsets);
	set_column(out, target_names, &writer->target_names);
	if (held)
		compressor_pack_element("codes", &out->base, held);
	else
		compressor_add_element(writer->compressor, "codes", &out->base);

	struct column_pair *pairs[] = WRITER_PAIRS(writer);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i]->keys.count = pairs[i]->values.count = 0;
	writer->target_offsets.count = writer->target_names.count = 0;
}

/* Returns its row. */
static uint32_t write_message(struct code_writer *writer, Hotasm__Code *out)
{
	pack_message(writer, out, NULL);
	return writer->row_count++;
}

static Hotasm__Code describe(struct reached_rows *rows, const struct code *code)
{
	Hotasm__Code out = HOTASM__CODE__INIT;
	out.source = reached_string(rows, code->origin);
	out.method = reached_method(rows, code->method);
	out.address = code->address;
	out.size = code->size;
	out.path = reached_string(rows, code->path);
	out.build_id = reached_string(rows, code->build_id);
	out.file_address = code->file_address;
	out.file_offset = code->file_offset;
	out.layout = code->layout;
	out.machine = isa_profile_machine(code->isa);
	out.is_32_bit = code->isa->pointer_bytes == 4;
	out.has_approximate_lines = code->has_approximate_lines;
	out.caveat = reached_caveat(rows, code->caveat);
	out.entry_distance = code->entry_distance;
	return out;
}

uint64_t code_writer_digest_name(const struct code *code)
{
	uint64_t place = hash_pair(code->path ? code->file_address : code->address, code->size);
	return hash_pair(place, (uint64_t)code->origin << 32 | code->method);
}

#define digest_array(digest, vec) XXH3_64bits_withSeed((vec)->items, (vec)->count *vec_item_size(vec), digest)

static uint64_t digest_annotations(uint64_t digest, const annotation_vec *annotations)
{
	vec_foreach(annotation, annotations)
		digest = hash_pair(digest + (uint64_t)annotation->offset, annotation->text);
	return digest;
}

uint64_t code_writer_digest_content(const struct code *code, bool is_cut)
{
	const uint64_t fields[] = { code->detail,
				    code->path,
				    code->build_id,
				    code->caveat,
				    code->address,
				    code->file_address,
				    code->file_offset,
				    code->entry_distance,
				    code->layout,
				    code->has_approximate_lines,
				    code->decompiles,
				    code->recompiles,
				    code->data.count,
				    code->line_offsets.count,
				    code->comments.count,
				    code->branch_targets.count,
				    code->operand_notes.count,
				    code->allocations.count };
	uint64_t digest = digest_array(XXH3_64bits(fields, sizeof(fields)), &code->traps);
	if (is_cut || !code->is_sampled)
		return digest;
	digest = digest_array(digest, &code->data);
	digest = digest_array(digest, &code->line_offsets);
	digest = digest_array(digest, &code->line_frames);
	digest = digest_annotations(digest, &code->comments);
	digest = digest_annotations(digest, &code->branch_targets);
	digest = digest_annotations(digest, &code->operand_notes);
	return digest_annotations(digest, &code->allocations);
}

/* Orders pointers into one array of notes by offset, and then by their place in it. */
static int compare_notes(const void *a, const void *b)
{
	const struct annotation *x = *(const struct annotation *const *)a, *y = *(const struct annotation *const *)b;
	if (x->offset != y->offset)
		return x->offset < y->offset ? -1 : 1;
	return (x > y) - (x < y);
}

static void add_notes(struct code_writer *writer, const struct code *code, struct cold_window part)
{
	writer->sorted_notes.count = 0;
	vec_foreach(note, &code->operand_notes)
		if (note->offset >= part.start && note->offset < part.end)
			vec_add(&writer->sorted_notes, note);
	vec_sort(&writer->sorted_notes, compare_notes);
	vec_foreach(note, &writer->sorted_notes)
		add_pair(&writer->notes, (*note)->offset - part.start, reached_string(writer->rows, (*note)->text));
}

/* Adds the bytes of a part of a code, and what a listing shows beside them. */
static void add_instructions(struct code_writer *writer, const struct code *code, struct cold_window part,
			     Hotasm__Code *out)
{
	/* The last part also gets the bytes that finish the last instruction. */
	size_t end = part.end >= code->size ? code->data.count : part.end;
	if (end > 0)
		out->data = (ProtobufCBinaryData){ end - part.start, code->data.items + part.start };
	const u32_vec *lines = &code->line_offsets;
	size_t below = vec_partition_point(lines, *it <= part.start);
	for (size_t i = below ? below - 1 : 0; i < lines->count && lines->items[i] < part.end; i++)
		add_pair(&writer->lines, MAX(lines->items[i], part.start) - part.start,
			 reached_frame(writer->rows, code->line_frames.items[i]));
	vec_foreach(comment, &code->comments)
		if (comment->offset >= part.start && comment->offset < part.end)
			add_pair(&writer->comments, comment->offset - part.start,
				 reached_string(writer->rows, comment->text));
	add_notes(writer, code, part);
}

/* Adds what a JVM has told of a part of a code: its allocations, and its method's history. */
static void add_jvm_facts(struct code_writer *writer, const struct code *code, struct cold_window part,
			  Hotasm__Code *out)
{
	const annotation_vec *all = &code->allocations;
	size_t below = vec_partition_point(all, it->offset <= part.start);
	for (size_t i = below ? below - 1 : 0; i < all->count && all->items[i].offset < part.end; i++)
		add_pair(&writer->allocations, MAX(all->items[i].offset, part.start) - part.start,
			 reached_string(writer->rows, all->items[i].text));
	vec_foreach(trap, &code->traps)
		add_pair(&writer->traps, reached_string(writer->rows, trap->reason), trap->count);
	out->decompiles = code->decompiles;
	out->recompiles = code->recompiles;
}

static void add_targets(struct code_writer *writer, const struct code *code)
{
	vec_foreach(target, &code->branch_targets) {
		vec_add(&writer->target_offsets, target->offset);
		vec_add(&writer->target_names, reached_string(writer->rows, target->text));
	}
}

static struct cold_window all_of(const struct code *code)
{
	return (struct cold_window){ code->id, 0, UINT32_MAX };
}

uint32_t code_writer_add_whole(struct code_writer *writer, const struct code *code, uint32_t cut_from)
{
	Hotasm__Code out = describe(writer->rows, code);
	out.detail = reached_string(writer->rows, code->detail);
	out.cut_from = cut_from;
	if (code->is_sampled && !writer->rows->catalog->omits_instructions) {
		add_instructions(writer, code, all_of(code), &out);
		add_jvm_facts(writer, code, all_of(code), &out);
		add_targets(writer, code);
	}
	return write_message(writer, &out);
}

/* The text goes through the catalog, so that codes with the same detail share it. */
static uint32_t add_detail(struct code_writer *writer, const struct code *code, const char *ending)
{
	const char *own = catalog_text(writer->rows->catalog, code->detail);
	_cleanup_free_ char *text = xasprintf("%s%s%s", own, own[0] ? ", " : "", ending);
	return reached_string(writer->rows, string_table_add(&writer->rows->catalog->strings, text));
}

static uint32_t window_detail(struct code_writer *writer, const struct code *code, struct cut_row *whole)
{
	if (whole->window_detail == 0)
		whole->window_detail = add_detail(writer, code, WINDOW_DETAIL);
	return whole->window_detail;
}

static uint32_t cold_caveat(struct code_writer *writer)
{
	if (writer->cold_caveat == 0)
		writer->cold_caveat = reached_caveat(
			writer->rows, catalog_caveat(writer->rows->catalog, "cold-code",
						     "are in code so cold that its instructions were not "
						     "kept. Record with --whole-code to keep all."));
	return writer->cold_caveat;
}

struct cut_row code_writer_add_cut(struct code_writer *writer, const struct code *code, bool has_windows,
				   bool has_samples)
{
	struct cut_row whole = { 0 };
	Hotasm__Code out = describe(writer->rows, code);
	out.detail = has_windows && !has_samples ? window_detail(writer, code, &whole)
						 : add_detail(writer, code, BARE_DETAIL);
	if (out.caveat == 0)
		out.caveat = cold_caveat(writer);
	add_jvm_facts(writer, code, all_of(code), &out);
	/* It names the targets of all its windows, since only decoding could tell which of them refers to which. */
	if (has_windows)
		add_targets(writer, code);
	whole.row = write_message(writer, &out);
	return whole;
}

uint32_t code_writer_add_window(struct code_writer *writer, const struct code *code, struct cut_row *whole,
				struct cold_window window)
{
	Hotasm__Code out = describe(writer->rows, code);
	out.detail = window_detail(writer, code, whole);
	out.cut_from = whole->row + 1;
	out.layout = HOTASM__CODE__LAYOUT__FRAGMENT;
	out.address += window.start;
	out.size = window.end - window.start;
	out.entry_distance += window.start;
	if (code->path) {
		out.file_address += window.start;
		out.file_offset += window.start;
	}
	add_instructions(writer, code, window, &out);
	add_jvm_facts(writer, code, window, &out);
	pack_message(writer, &out, &writer->packed_windows);
	return writer->window_count++;
}

uint32_t code_writer_write_windows(struct code_writer *writer)
{
	compressor_add_packed(writer->compressor, &writer->packed_windows);
	vec_free(&writer->packed_windows);
	writer->window_count = 0;
	return writer->row_count;
}
