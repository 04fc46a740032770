#include "daemon/resolver/profile/writer/location_writer.h"

#include "common/prefetch.h"
#include "daemon/resolver/profile/varint.h"
#include "daemon/resolver/profile/writer/key_sort.h"

/* Marks a location's code as the number of a window, until the windows have rows. */
#define IN_WINDOW (1U << 31)

enum form {
	FORM_UNWRITTEN,
	FORM_WHOLE,
	FORM_CUT,          /* with samples outside its windows, or without windows */
	FORM_ONLY_WINDOWS, /* cut, and its row says that all its samples are in windows */
};

struct written_code {
	enum form form;
	bool is_sampled, has_targets;
	struct cut_row whole; /* of code that is not cut, only the row */
	uint64_t name_digest, content_digest;
};

struct location_writer {
	const struct catalog *catalog;
	struct reached_rows *names;
	struct compressor *compressor;
	struct code_writer *code_writer;
	struct cold_code cold;
	VEC(struct written_code) codes; /* by id */
	u32_vec rows;
	uint32_t row_count;
	byte_vec had_places;    /* by code, at the last addition */
	struct location *table; /* by row, with the profile's ids; from an addition until the columns are written */
};

struct location_writer *location_writer_new(struct reached_rows *names, struct compressor *compressor)
{
	struct location_writer writer = { names->catalog, names, compressor, code_writer_new(names, compressor) };
	return xcopy(&writer, sizeof(writer));
}

void location_writer_free(struct location_writer *writer)
{
	if (!writer)
		return;
	code_writer_free(writer->code_writer);
	vec_free(&writer->cold.is_cut);
	vec_free(&writer->codes);
	vec_free(&writer->rows);
	vec_free(&writer->had_places);
	free(writer->table);
	free(writer);
}

const uint32_t *location_writer_rows(const struct location_writer *writer)
{
	return writer->rows.items;
}

bool location_writer_forget_changed(struct location_writer *writer, bool wants_latest)
{
	struct code *const *codes = writer->catalog->codes.items;
	for (uint32_t id = 0; id < writer->codes.count; id++) {
		struct written_code *written = &writer->codes.items[id];
		if (id + PREFETCH_ROWS < writer->codes.count && written[PREFETCH_ROWS].form != FORM_UNWRITTEN)
			prefetch_bytes(codes[id + PREFETCH_ROWS], sizeof(struct code));
		if (written->form == FORM_UNWRITTEN)
			continue;
		if (written->name_digest != code_writer_digest_name(codes[id]))
			return false;
		bool is_cut = written->form != FORM_WHOLE;
		if (written->is_sampled == codes[id]->is_sampled &&
		    (!wants_latest || written->content_digest == code_writer_digest_content(codes[id], is_cut)))
			continue;
		*written = (struct written_code){ 0 };
		cold_code_forget(&writer->cold, id);
	}
	return true;
}

static void note_written(struct location_writer *writer, const struct code *code, enum form form, struct cut_row whole)
{
	writer->codes.items[code->id] =
		(struct written_code){ form, code->is_sampled, .whole = whole, code_writer_digest_name(code),
				       code_writer_digest_content(code, form != FORM_WHOLE) };
}

/* Gives the code and the id of each location of the profile, by code and then by offset. */
static void sort_locations(const struct location_writer *writer, const uint8_t *is_reached, keyed_vec *ret)
{
	const struct catalog *catalog = writer->catalog;
	const struct location *locations = catalog->locations.items;
	vec_reserve(ret, catalog->locations.count);
	for (uint32_t id = 0; id < catalog->locations.count; id++)
		if (is_reached[id] || writer->rows.items[id] != 0)
			ret->items[ret->count++] = (struct keyed){ locations[id].offset, id };
	key_sort(ret);
	vec_foreach(entry, ret)
		entry->key = locations[entry->value].code;
	key_sort(ret);
}

/* A place carries what the later steps need of its location, so that they read memory in order. */
static void find_places(const struct location_writer *writer, const uint8_t *is_reached, const struct heat *heat,
			place_vec *ret)
{
	const struct catalog *catalog = writer->catalog;
	_cleanup_vec_ keyed_vec order = { 0 };
	sort_locations(writer, is_reached, &order);
	vec_reserve(ret, order.count);
	vec_foreach(entry, &order) {
		uint32_t id = entry->value, later = vec_ahead(&order, entry)->value;
		__builtin_prefetch(&catalog->locations.items[later]);
		__builtin_prefetch(heat_at(heat, later));
		const struct location *location = &catalog->locations.items[id];
		struct place *place = &ret->items[ret->count++];
		*place = (struct place){ id, location->code, location->offset, location->frame, heat_share(heat, id) };
		place->is_whole = writer->codes.items[place->code].form == FORM_WHOLE;
	}
}

static void write_whole_code(struct location_writer *writer, const struct code *code)
{
	/* In a sum of profiles a code can be a window already. The one that it was cut from must come before it. */
	uint32_t cut_from = 0;
	if (code->cut_from != 0) {
		const struct code *whole = writer->catalog->codes.items[code->cut_from - 1];
		struct written_code *written = &writer->codes.items[whole->id];
		if (written->form == FORM_UNWRITTEN)
			note_written(writer, whole, FORM_WHOLE,
				     (struct cut_row){ code_writer_add_whole(writer->code_writer, whole, 0) });
		cut_from = written->whole.row + 1;
	}
	uint32_t row = code_writer_add_whole(writer->code_writer, code, cut_from);
	note_written(writer, code, FORM_WHOLE, (struct cut_row){ row });
}

/* The places of one code, and its windows. */
struct code_part {
	const struct code *code;
	const struct place *places, *places_end;
	const struct cold_window *windows;
	size_t window_count;
	const struct place *all_places_end; /* those of later codes follow */
};

/* Whether one of the windows holds a place. *index starts at 0, follows ascending places, and is then that window's.
 */
static bool find_window(const struct code_part *part, const struct place *place, size_t *index)
{
	while (*index < part->window_count && part->windows[*index].end <= place->offset)
		++*index;
	return *index < part->window_count && part->windows[*index].start <= place->offset;
}

static bool has_bare_samples(const struct code_part *part)
{
	size_t index = 0;
	for (const struct place *place = part->places; place < part->places_end; place++)
		if (place->share > 0 && !find_window(part, place, &index))
			return true;
	return false;
}

/* Codes are written by id, and each lies in several small allocations. */
static void prefetch_codes_after(const struct catalog *catalog, size_t id)
{
	enum {
		CODES_AHEAD = 4,
		ARRAYS_AHEAD = 2
	};
	if (id + CODES_AHEAD >= catalog->codes.count)
		return;
	const struct code *far = catalog->codes.items[id + CODES_AHEAD],
			  *near = catalog->codes.items[id + ARRAYS_AHEAD];
	if (far)
		prefetch_bytes(far, sizeof(*far));
	if (!near)
		return;
	prefetch_bytes(near->line_offsets.items, near->line_offsets.count * sizeof(uint32_t));
	prefetch_bytes(near->line_frames.items, near->line_frames.count * sizeof(uint32_t));
	prefetch_bytes(near->allocations.items, MIN(near->allocations.count, 1));
	prefetch_bytes(near->branch_targets.items, MIN(near->branch_targets.count, 1));
	__builtin_prefetch(catalog_text(catalog, near->detail));
}

static void write_code(struct location_writer *writer, const struct code_part *part)
{
	const struct code *code = part->code;
	struct written_code *written = &writer->codes.items[code->id];
	if (!cold_code_is_cut(&writer->cold, code->id)) {
		if (written->form != FORM_WHOLE)
			write_whole_code(writer, code);
		return;
	}
	bool has_windows = part->window_count > 0, is_bare = has_bare_samples(part);
	enum form form = has_windows && !is_bare ? FORM_ONLY_WINDOWS : FORM_CUT;
	bool needs_targets = has_windows && code->branch_targets.count > 0;
	if (written->form == form && (written->has_targets || !needs_targets))
		return;
	note_written(writer, code, form, code_writer_add_cut(writer->code_writer, code, has_windows, is_bare));
	written->has_targets = needs_targets;
}

/* `row` has the catalog's frame, and is the profile's otherwise. */
static void add_location(struct location_writer *writer, uint32_t id, struct location row)
{
	uint32_t *number = &writer->rows.items[id];
	if (*number == 0)
		*number = ++writer->row_count;
	row.frame = reached_frame(writer->names, row.frame);
	writer->table[*number - 1] = row;
}

static void add_windows_and_locations(struct location_writer *writer, const struct code_part *part)
{
	const struct code *code = part->code;
	struct cut_row *whole = &writer->codes.items[code->id].whole;
	size_t first_window = 0, index = 0, lines_passed = 0;
	for (size_t i = 0; i < part->window_count; i++)
		first_window = code_writer_add_window(writer->code_writer, code, whole, part->windows[i]) - i;
	for (const struct place *place = part->places; place < part->places_end; place++) {
		if (part->all_places_end - place > PREFETCH_ROWS)
			__builtin_prefetch(&writer->rows.items[place[PREFETCH_ROWS].location]);
		struct location row = { whole->row, place->offset, place->frame };
		if (find_window(part, place, &index)) {
			row.code = IN_WINDOW | (uint32_t)(first_window + index);
			row.offset -= part->windows[index].start;
		}
		while (lines_passed < code->line_offsets.count &&
		       code->line_offsets.items[lines_passed] <= place->offset)
			lines_passed++;
		if (row.frame == 0 && lines_passed > 0)
			row.frame = code->line_frames.items[lines_passed - 1];
		add_location(writer, place->location, row);
	}
}

/* Returns false if a code that had places has none now. */
static bool note_codes(struct location_writer *writer, const place_vec *places)
{
	_cleanup_vec_ byte_vec before = writer->had_places;
	writer->had_places = (byte_vec){ 0 };
	vec_at(&writer->had_places, writer->catalog->codes.count);
	vec_foreach(place, places)
		writer->had_places.items[place->code] = true;
	for (size_t id = 0; id < before.count; id++)
		if (before.items[id] && !writer->had_places.items[id])
			return false;
	return true;
}

static void begin_writing(struct location_writer *writer)
{
	vec_at(&writer->rows, writer->catalog->locations.count);
	vec_at(&writer->codes, writer->catalog->codes.count);
}

void location_writer_finish(struct location_writer *writer)
{
	_cleanup_free_ struct location *table = take_ptr(writer->table);
	_cleanup_vec_ byte_vec column = { 0 };
	uint32_t first_window = code_writer_write_windows(writer->code_writer);
	for (uint32_t row = 0; row < writer->row_count; row++)
		varint_add(&column,
			   table[row].code & IN_WINDOW ? first_window + table[row].code - IN_WINDOW : table[row].code);
	compressor_add_column(writer->compressor, "location_codes", &column);
	for (uint32_t row = 0; row < writer->row_count; row++)
		varint_add(&column, table[row].offset);
	compressor_add_column(writer->compressor, "location_offsets", &column);
	for (uint32_t row = 0; row < writer->row_count; row++)
		varint_add(&column, table[row].frame);
	compressor_add_column(writer->compressor, "location_frames", &column);
}

bool location_writer_add(struct location_writer *writer, const uint8_t *is_reached, const struct heat *heat,
			 bool may_cut)
{
	begin_writing(writer);
	_cleanup_vec_ place_vec places = { 0 };
	_cleanup_vec_ cold_window_vec windows = { 0 };
	vec_reserve(&windows, 1);
	find_places(writer, is_reached, heat, &places);
	if (!note_codes(writer, &places))
		return false;
	if (may_cut)
		cold_code_choose(&writer->cold, writer->catalog, heat, &places, &windows);

	writer->table = xreallocarray(NULL, places.count, sizeof(*writer->table));
	struct code_part part = { .places_end = places.items, .windows = windows.items };
	while (part.places_end < places.items + places.count) {
		part = (struct code_part){ writer->catalog->codes.items[part.places_end->code],
					   part.places_end,
					   places_end_of_code(&places, part.places_end),
					   part.windows + part.window_count,
					   0,
					   places.items + places.count };
		while (part.windows + part.window_count < windows.items + windows.count &&
		       part.windows[part.window_count].code == part.code->id)
			part.window_count++;
		prefetch_codes_after(writer->catalog, part.code->id);
		write_code(writer, &part);
		add_windows_and_locations(writer, &part);
	}
	return true;
}

void location_writer_add_all(struct location_writer *writer)
{
	begin_writing(writer);
	writer->table = xreallocarray(NULL, writer->catalog->locations.count, sizeof(*writer->table));
	vec_foreach(code, &writer->catalog->codes)
		write_whole_code(writer, *code);
	for (uint32_t id = 0; id < writer->catalog->locations.count; id++) {
		struct location location = writer->catalog->locations.items[id];
		if (location.frame == 0)
			location.frame = code_frame_at(writer->catalog->codes.items[location.code], location.offset);
		location.code = writer->codes.items[location.code].whole.row;
		add_location(writer, id, location);
	}
}
