#include "daemon/resolver/profile/writer/location_writer.h"

#include "daemon/resolver/profile/varint.h"
#include "daemon/resolver/profile/writer/key_sort.h"

struct written_code {
	bool is_written, is_sampled;
	struct cut_row whole; /* of code that is not cut, only the row */
	uint32_t last_window; /* an index plus 1, or 0 */
};

struct written_window {
	uint32_t start, end, row;
	uint32_t previous; /* of the same code: an index plus 1, or 0 */
};

struct location_writer {
	const struct catalog *catalog;
	struct reached_rows *names;
	struct compressor *compressor;
	struct code_writer *code_writer;
	struct cold_code cold;
	VEC(struct written_code) codes; /* by id */
	VEC(struct written_window) windows;
	u32_vec rows;
	uint32_t row_count;
	uint64_t digest; /* see digest_written() */
	byte_vec code_column, offset_column, frame_column;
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
	vec_free(&writer->windows);
	vec_free(&writer->rows);
	free(writer);
}

const uint32_t *location_writer_rows(const struct location_writer *writer)
{
	return writer->rows.items;
}

/* A hash of what says, in the catalog as it is now, where the written locations lie and what their codes are called. */
static uint64_t digest_written(const struct location_writer *writer)
{
	const struct catalog *catalog = writer->catalog;
	uint64_t digest = 0;
	for (uint64_t id = 0; id < writer->rows.count; id++) {
		if (writer->rows.items[id] == 0)
			continue;
		const struct location *location = &catalog->locations.items[id];
		digest += hash_pair(id << 32 | location->frame, (uint64_t)location->code << 32 | location->offset);
	}
	for (uint64_t id = 0; id < writer->codes.count; id++) {
		const struct code *code = writer->codes.items[id].is_written ? catalog->codes.items[id] : NULL;
		if (code)
			digest += hash_pair(id << 32 | code->size, (uint64_t)code->origin << 32 | code->method);
	}
	return digest;
}

bool location_writer_is_outdated(const struct location_writer *writer, const struct heat *heat)
{
	return digest_written(writer) != writer->digest ||
	       cold_code_has_turned_hot(&writer->cold, writer->catalog, heat);
}

static const struct written_window *find_window(const struct location_writer *writer, const struct place *place)
{
	const struct written_window *found = NULL;
	/* A window may overlap one of an earlier range. The earliest is taken, so all samples of a place are in one. */
	for (uint32_t next = writer->codes.items[place->code].last_window; next != 0;) {
		const struct written_window *window = &writer->windows.items[next - 1];
		if (window->start <= place->offset && place->offset < window->end)
			found = window;
		next = window->previous;
	}
	return found;
}

/* A code that was written as a mere caller has no bytes, so it is written again once it has samples. */
static bool needs_row(const struct location_writer *writer, const struct code *code)
{
	const struct written_code *written = &writer->codes.items[code->id];
	return !written->is_written || (code->is_sampled && !written->is_sampled);
}

static void find_places(const struct location_writer *writer, const uint8_t *is_reached, place_vec *ret)
{
	const struct catalog *catalog = writer->catalog;
	const struct location *locations = catalog->locations.items;
	_cleanup_vec_ keyed_vec order = { 0 };
	for (uint32_t id = 0; id < catalog->locations.count; id++)
		if (is_reached[id] && writer->rows.items[id] == 0)
			vec_add(&order, { locations[id].offset, id });
	key_sort(&order);
	vec_foreach(entry, &order)
		entry->key = locations[entry->value].code;
	key_sort(&order);

	vec_reserve(ret, order.count);
	vec_foreach(entry, &order) {
		struct place *place = vec_add(ret, { entry->value, entry->key, locations[entry->value].offset });
		if (!needs_row(writer, catalog->codes.items[place->code]))
			place->has_row = !cold_code_is_cut(&writer->cold, place->code) || find_window(writer, place);
	}
}

static void write_whole_code(struct location_writer *writer, const struct code *code)
{
	/* In a sum of profiles a code can be a window already. The one that it was cut from must come before it. */
	uint32_t cut_from = 0;
	if (code->cut_from != 0) {
		const struct code *whole = writer->catalog->codes.items[code->cut_from - 1];
		struct written_code *written = &writer->codes.items[whole->id];
		if (!written->is_written)
			*written = (struct written_code){ true,
							  whole->is_sampled,
							  { code_writer_add_whole(writer->code_writer, whole, 0) } };
		cut_from = written->whole.row + 1;
	}
	uint32_t row = code_writer_add_whole(writer->code_writer, code, cut_from);
	writer->codes.items[code->id] = (struct written_code){ true, code->is_sampled, { row } };
}

/* The new places of one code, and its new windows. */
struct code_part {
	const struct code *code;
	const struct place *places, *places_end;
	const struct cold_window *windows;
	size_t window_count;
};

/* The index of the new window that holds a place, or -1. */
static ssize_t find_new_window(const struct code_part *part, const struct place *place)
{
	size_t index = partition_point(part->windows, part->window_count, it->end <= place->offset);
	return index < part->window_count && part->windows[index].start <= place->offset ? (ssize_t)index : -1;
}

static bool has_bare_samples(const struct code_part *part, const struct heat *heat)
{
	for (const struct place *place = part->places; place < part->places_end; place++)
		if (heat_has_samples(heat, place->location) && find_new_window(part, place) < 0)
			return true;
	return false;
}

static void write_code(struct location_writer *writer, const struct code_part *part, const struct heat *heat)
{
	const struct code *code = part->code;
	struct written_code *written = &writer->codes.items[code->id];
	if (needs_row(writer, code) && !cold_code_is_cut(&writer->cold, code->id)) {
		write_whole_code(writer, code);
	} else if (needs_row(writer, code)) {
		struct cut_row whole = code_writer_add_cut(writer->code_writer, code, part->window_count > 0,
							   has_bare_samples(part, heat));
		*written = (struct written_code){ true, true, whole };
	}
	for (size_t i = 0; i < part->window_count; i++) {
		struct cold_window window = part->windows[i];
		uint32_t row = code_writer_add_window(writer->code_writer, code, &written->whole, window);
		vec_add(&writer->windows, { window.start, window.end, row, written->last_window });
		written->last_window = (uint32_t)writer->windows.count;
	}
}

/* `window` is the one that holds it, or NULL. */
static void add_location(struct location_writer *writer, uint32_t id, const struct written_window *window)
{
	const struct location *location = &writer->catalog->locations.items[id];
	const struct code *code = writer->catalog->codes.items[location->code];
	uint32_t frame = location->frame ? location->frame : code_frame_at(code, location->offset);
	varint_add(&writer->code_column, window ? window->row : writer->codes.items[code->id].whole.row);
	varint_add(&writer->offset_column, location->offset - (window ? window->start : 0));
	varint_add(&writer->frame_column, reached_frame(writer->names, frame));
	writer->rows.items[id] = ++writer->row_count;
}

/* The part's windows are the last that were written. */
static void add_locations(struct location_writer *writer, const struct code_part *part)
{
	for (const struct place *place = part->places; place < part->places_end; place++) {
		const struct written_window *window = place->has_row ? find_window(writer, place) : NULL;
		ssize_t index = place->has_row ? -1 : find_new_window(part, place);
		if (index >= 0)
			window = &writer->windows.items[writer->windows.count - part->window_count + (size_t)index];
		add_location(writer, place->location, window);
	}
}

static void begin_writing(struct location_writer *writer)
{
	vec_at(&writer->rows, writer->catalog->locations.count);
	vec_at(&writer->codes, writer->catalog->codes.count);
}

static void end_writing(struct location_writer *writer)
{
	compressor_add_bytes(writer->compressor, "location_codes", &writer->code_column);
	compressor_add_bytes(writer->compressor, "location_offsets", &writer->offset_column);
	compressor_add_bytes(writer->compressor, "location_frames", &writer->frame_column);
	vec_free(&writer->code_column);
	vec_free(&writer->offset_column);
	vec_free(&writer->frame_column);
	writer->digest = digest_written(writer);
}

void location_writer_write(struct location_writer *writer, const uint8_t *is_reached, const struct heat *heat,
			   bool may_cut)
{
	begin_writing(writer);
	_cleanup_vec_ place_vec places = { 0 };
	_cleanup_vec_ cold_window_vec windows = { 0 };
	vec_reserve(&windows, 1);
	find_places(writer, is_reached, &places);
	if (may_cut)
		cold_code_choose(&writer->cold, writer->catalog, heat, &places, &windows);

	struct code_part part = { .places_end = places.items, .windows = windows.items };
	while (part.places_end < places.items + places.count) {
		part = (struct code_part){ writer->catalog->codes.items[part.places_end->code], part.places_end,
					   places_end_of_code(&places, part.places_end),
					   part.windows + part.window_count };
		while (part.windows + part.window_count < windows.items + windows.count &&
		       part.windows[part.window_count].code == part.code->id)
			part.window_count++;
		write_code(writer, &part, heat);
		add_locations(writer, &part);
	}
	end_writing(writer);
}

void location_writer_write_all(struct location_writer *writer)
{
	begin_writing(writer);
	vec_foreach(code, &writer->catalog->codes)
		write_whole_code(writer, *code);
	for (uint32_t id = 0; id < writer->catalog->locations.count; id++)
		add_location(writer, id, NULL);
	end_writing(writer);
}
