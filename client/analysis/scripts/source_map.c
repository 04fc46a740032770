#include "client/analysis/scripts/source_map.h"

#include <jansson.h>

#define NO_SOURCE UINT32_MAX
/* A segment has a generated column; or that, a source, and a line and a column in it; or those and a name. */
#define MAX_FIELDS 5
#define DIGIT_BITS 5
#define MAX_NUMBER_BITS 32

/* The generated text from a position up to the next segment of its line. All numbers count from 0. */
struct segment {
	uint32_t line, column;
	uint32_t source, source_line, source_column;
	bool follows_other_line; /* an earlier segment of its line leads to another source line */
};

struct source {
	const char *root, *name; /* the name is NULL where the map does not give it */
};

struct source_map {
	json_t *json; /* owns the sources' strings */
	VEC(struct source) sources;
	VEC(struct segment) segments; /* sorted, one for each position */
};

/* The state of decoding one "mappings", in which each number is the difference to the one before. */
struct decoder {
	struct source_map *map;
	size_t first_source;
	int64_t line, column, source, source_line, source_column;
};

static int digit_value(uint8_t digit)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const char *found = memchr(digits, digit, sizeof(digits) - 1);
	return found ? (int)(found - digits) : -1;
}

/* A base64 VLQ: the low digit first, a digit's top bit says that another follows, and the value's low bit is its sign.
 */
static int read_number(struct cursor *input, int64_t *ret)
{
	uint64_t bits = 0;
	for (unsigned shift = 0; shift < MAX_NUMBER_BITS; shift += DIGIT_BITS) {
		uint8_t digit;
		int value = cursor_read(input, &digit) == 0 ? digit_value(digit) : -1;
		if (value < 0)
			return -EBADMSG;
		bits |= (uint64_t)(value % (1 << DIGIT_BITS)) << shift;
		if (value >> DIGIT_BITS)
			continue;
		*ret = bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
		return 0;
	}
	return -EBADMSG;
}

static bool is_position(int64_t value)
{
	return value >= 0 && value < INT32_MAX;
}

static int read_segment(struct decoder *decoder, struct cursor input)
{
	struct source_map *map = decoder->map;
	int64_t fields[MAX_FIELDS] = { 0 };
	size_t count = 0;
	while (input.left > 0)
		if (count == MAX_FIELDS || read_number(&input, &fields[count++]) < 0)
			return -EBADMSG;
	if (count == 0)
		return 0;
	decoder->column += fields[0];
	decoder->source += fields[1];
	decoder->source_line += fields[2];
	decoder->source_column += fields[3];
	if (count == 2 || count == 3 || !is_position(decoder->line) || !is_position(decoder->column))
		return -EBADMSG;
	struct segment segment = { (uint32_t)decoder->line, (uint32_t)decoder->column, NO_SOURCE };
	if (count > 1) {
		size_t source = decoder->first_source + (size_t)decoder->source;
		if (decoder->source < 0 || source >= map->sources.count)
			return -EBADMSG;
		if (!is_position(decoder->source_line) || !is_position(decoder->source_column))
			return -EBADMSG;
		if (map->sources.items[source].name) {
			segment.source = (uint32_t)source;
			segment.source_line = (uint32_t)decoder->source_line;
			segment.source_column = (uint32_t)decoder->source_column;
		}
	}
	vec_add(&map->segments, segment);
	return 0;
}

/* Adds a plain map whose generated text starts at a position of the whole. */
static int read_section(struct source_map *map, const json_t *json, int64_t line, int64_t column,
			struct failure *failure)
{
	const json_t *sources = json_object_get(json, "sources"), *mappings = json_object_get(json, "mappings");
	const char *root = json_string_value(json_object_get(json, "sourceRoot"));
	if (!json_is_array(sources) || !json_is_string(mappings))
		return fail(failure, -EBADMSG, "it lacks \"sources\" or \"mappings\"");
	struct decoder decoder = { map, map->sources.count, line, column };
	for (size_t i = 0; i < json_array_size(sources); i++)
		vec_add(&map->sources, { root ? root : "", json_string_value(json_array_get(sources, i)) });

	struct cursor input = cursor_of(json_string_value(mappings), json_string_length(mappings)), group, segment;
	for (; cursor_field(&input, ';', &group); decoder.line++, decoder.column = 0)
		while (cursor_field(&group, ',', &segment))
			if (read_segment(&decoder, segment) < 0)
				return fail(failure, -EBADMSG, "its mappings for line %" PRId64 " are damaged",
					    decoder.line + 1);
	return 0;
}

static int read_sections(struct source_map *map, const json_t *sections, struct failure *failure)
{
	for (size_t i = 0; i < json_array_size(sections); i++) {
		json_int_t line, column;
		json_t *inner;
		if (json_unpack(json_array_get(sections, i), "{s{sI sI} so}", "offset", "line", &line, "column",
				&column, "map", &inner) < 0 ||
		    !is_position(line) || !is_position(column))
			return fail(failure, -EBADMSG, "its section %zu lacks an \"offset\" or a \"map\"", i + 1);
		size_t first = map->segments.count;
		int r = read_section(map, inner, line, column, failure);
		if (r < 0)
			return r;
		/* The last segment of the section before must not run on into this one. */
		const struct segment *start = first < map->segments.count ? &map->segments.items[first] : NULL;
		if (!start || start->line != line || start->column != column)
			vec_add(&map->segments, { (uint32_t)line, (uint32_t)column, NO_SOURCE });
	}
	return 0;
}

static int compare_positions(const void *a, const void *b)
{
	const struct segment *x = a, *y = b;
	return x->line != y->line ? COMPARE(x->line, y->line) : COMPARE(x->column, y->column);
}

static bool lead_to_same_line(const struct segment *a, const struct segment *b)
{
	return a->source == b->source && a->source_line == b->source_line;
}

/* A position that is given several source lines gets none. */
static void merge_segments(struct source_map *map)
{
	struct segment *segments = map->segments.items;
	size_t kept = 0;
	vec_sort(&map->segments, compare_positions);
	for (size_t next = 0; next < map->segments.count;) {
		struct segment segment = segments[next++];
		for (; next < map->segments.count && compare_positions(&segment, &segments[next]) == 0; next++)
			if (!lead_to_same_line(&segment, &segments[next]))
				segment = (struct segment){ segment.line, segment.column, NO_SOURCE };
		if (kept > 0 && segments[kept - 1].line == segment.line)
			segment.follows_other_line = segments[kept - 1].follows_other_line ||
						     !lead_to_same_line(&segments[kept - 1], &segment);
		segments[kept++] = segment;
	}
	map->segments.count = kept;
}

int source_map_parse(struct cursor text, struct source_map **ret, struct failure *failure)
{
	struct cursor guard;
	cursor_accept(&text, "\xef\xbb\xbf");
	/* A server may put this line first, so that the map cannot be run as a script. */
	if (cursor_accept(&text, ")]}"))
		cursor_field(&text, '\n', &guard);

	json_error_t error;
	_cleanup_(source_map_freep) struct source_map *map = xcalloc(1, sizeof(*map));
	map->json = json_loadb(text.left ? (const char *)text.at : "", text.left, JSON_ALLOW_NUL, &error);
	if (!map->json)
		return fail(failure, -EBADMSG, "it is not JSON in UTF-8 (line %d: %s)", error.line, error.text);
	if (json_number_value(json_object_get(map->json, "version")) != 3)
		return fail(failure, -EBADMSG, "it is not a source map of version 3");
	const json_t *sections = json_object_get(map->json, "sections");
	int r = json_is_array(sections) ? read_sections(map, sections, failure)
					: read_section(map, map->json, 0, 0, failure);
	if (r < 0)
		return r;
	merge_segments(map);
	*ret = take_ptr(map);
	return 0;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	json_decref(map->json);
	vec_free(&map->sources);
	vec_free(&map->segments);
	free(map);
}

bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column, struct original_line *ret)
{
	const struct segment *segments = map->segments.items;
	struct segment wanted = { line - 1, column ? column - 1 : UINT32_MAX };
	size_t end = vec_partition_point(&map->segments, compare_positions(it, &wanted) <= 0);
	if (end == 0 || segments[end - 1].line != wanted.line || segments[end - 1].source == NO_SOURCE)
		return false;
	const struct segment *found = &segments[end - 1];
	if (column == 0 && found->follows_other_line)
		return false;
	const struct source *source = &map->sources.items[found->source];
	*ret = (struct original_line){ found->source, source->root, source->name, found->source_line + 1,
				       column ? found->source_column + 1 : 0 };
	return true;
}
