#include "daemon/resolver/runtimes/jit/perf_map.h"

#include "common/os/io.h"

#define BUFFER_BYTES (256 * KIB)
#define EDGE_BYTES 128

struct perf_map {
	uint64_t edges; /* a hash of the first and the last bytes that were consumed */
	uint64_t lines, bad_lines, first_bad_line;
	bool is_inside_line; /* the rest of a line longer than the buffer is being skipped */
	bool has_nul;        /* the first bad line has a NUL byte, so the file is probably not UTF-8 text */
};

int perf_map_parse_line(struct cursor line, struct perf_map_line *ret)
{
	if (line.left > 0 && line.at[0] == 0xef)
		cursor_accept(&line, "\xef\xbb\xbf");
	cursor_trim(&line);
	if (line.left == 0)
		return 0;
	if (cursor_hex(&line, &ret->start) < 0 || !cursor_skip_blanks(&line) || cursor_hex(&line, &ret->size) < 0 ||
	    !cursor_skip_blanks(&line) || ret->size > UINT32_MAX || ret->start > UINT64_MAX - ret->size)
		return -EBADMSG;
	ret->name = line;
	return ret->size > 0;
}

static uint64_t hash_edges(const struct jit_table *table)
{
	uint8_t edges[2][EDGE_BYTES] = { 0 };
	size_t size = MIN(table->consumed, EDGE_BYTES);
	io_read_exact_at(table->fd, edges[0], size, 0);
	io_read_exact_at(table->fd, edges[1], size, table->consumed - size);
	return hash_bytes(edges, sizeof(edges));
}

static void take_line(struct jit_table *table, struct cursor line, struct arrival arrival)
{
	struct perf_map *map = table->state;
	struct perf_map_line entry;
	if (map->is_inside_line)
		return;
	map->lines++;
	int r = perf_map_parse_line(line, &entry);
	if (r > 0)
		jit_table_add(table, entry.start, entry.size, table->consumed, arrival);
	if (r < 0 && map->bad_lines++ == 0) {
		map->first_bad_line = map->lines;
		map->has_nul = memchr(line.at, '\0', line.left);
	}
}

/* Returns false when no whole line is left. */
static bool read_some(struct jit_table *table, uint8_t *buffer, uint64_t file_size, struct arrival arrival)
{
	struct perf_map *map = table->state;
	ssize_t got = pread(table->fd, buffer, MIN(BUFFER_BYTES, file_size - table->consumed), (off_t)table->consumed);
	struct cursor input = cursor_of(buffer, got > 0 ? (size_t)got : 0), line;
	uint64_t before = table->consumed;
	while (!table->is_full && cursor_until(&input, '\n', &line) == 0) {
		take_line(table, line, arrival);
		map->is_inside_line = false;
		table->consumed += line.left + 1;
	}
	if (input.left == BUFFER_BYTES) {
		take_line(table, input, arrival);
		map->is_inside_line = true;
		table->consumed += input.left;
	}
	return table->consumed > before && !table->is_full;
}

static void read_map(struct jit_table *table, const struct stat *status)
{
	struct perf_map *map = table->state;
	/* A map that was rewritten can be longer than before, so its size does not tell it from one that was appended
	 * to. The bytes at the edges of the parsed part do. */
	if (map && map->edges != hash_edges(table))
		jit_table_restart(table);
	if (!table->state)
		table->state = xcalloc(1, sizeof(*map));
	map = table->state;

	uint64_t bad_before = map->bad_lines;
	struct arrival arrival = jit_table_arrival_now(table, status);
	_cleanup_free_ uint8_t *buffer =
		xreallocarray(NULL, MIN(BUFFER_BYTES, (uint64_t)status->st_size - table->consumed), 1);
	while (read_some(table, buffer, (uint64_t)status->st_size, arrival))
		continue;
	map->edges = hash_edges(table);

	struct catalog *catalog = &table->context->catalog;
	if (map->bad_lines > bad_before)
		catalog_warn(catalog, "bad-perf-map", catalog_string(catalog, table->path),
			     "%" PRIu64 " lines of the perf map %s, the first of them line %" PRIu64
			     ", are not \"START SIZE NAME\" "
			     "and were skipped.%s",
			     map->bad_lines, table->path, map->first_bad_line,
			     map->has_nul ? " It is binary or UTF-16, and must be UTF-8 text." : "");
}

static char *read_name(struct jit_table *table, uint32_t number)
{
	const struct range *range = &table->index.ranges.items[number];
	size_t longest = table->context->limits.name_bytes + EDGE_BYTES;
	for (size_t size = MIN(512, longest);; size = longest) {
		_cleanup_free_ uint8_t *buffer = xreallocarray(NULL, size, 1);
		ssize_t got = pread(table->fd, buffer, size, range->file_offset);
		struct cursor line = cursor_of(buffer, got > 0 ? (size_t)got : 0), input = line;
		if (cursor_until(&input, '\n', &line) < 0 && line.left == size && size < longest)
			continue;
		struct perf_map_line entry;
		if (perf_map_parse_line(line, &entry) <= 0 || entry.start != range->start || entry.size != range->size)
			return NULL;
		return cursor_dup(entry.name);
	}
}

static void clear(struct jit_table *table)
{
	free(take_ptr(table->state));
}

const struct jit_format perf_map_format = { "perf map", read_map, read_name, clear };
