/* The input is a source map, and a script that may have one inline. */
#include "tests/fuzz/fuzz.h"

#include "client/analysis/scripts/script_text.h"
#include "client/analysis/scripts/source_map.h"
#include "client/analysis/source/url.h"

#define LINES 8
#define COLUMNS 32

static void check_map(struct cursor text)
{
	struct failure failure;
	_cleanup_(source_map_freep) struct source_map *map = NULL;
	if (source_map_parse(text, &map, &failure) < 0)
		return;
	for (uint32_t line = 0; line < LINES; line++) {
		struct original_line whole, part;
		bool has_one_line = source_map_find(map, line, 0, &whole);
		for (uint32_t column = 1; column < COLUMNS; column++) {
			if (!source_map_find(map, line, column, &part))
				continue;
			assert(line > 0 && part.line > 0 && part.column > 0);
			assert(!has_one_line || (part.line == whole.line && part.source == whole.source));
		}
		_cleanup_free_ char *path = has_one_line ? url_resolve("/a/b.map", whole.name) : NULL;
		assert(!path || !strstr(path, "/../"));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor text = cursor_of(data, size);
	check_map(text);
	_cleanup_vec_ byte_vec inline_map = { 0 };
	_cleanup_free_ char *url = script_text_map_url(text);
	if (url && script_data_url_decode(url, &inline_map) == 0)
		check_map(cursor_of(inline_map.items, inline_map.count));

	struct script_reader reader = script_reader_of(text);
	for (uint32_t line = 1; line < LINES; line++)
		for (uint32_t column = 1; column < COLUMNS; column++)
			assert(!script_reader_has_boundary(&reader, line, column) || reader.column == column);
	return 0;
}
