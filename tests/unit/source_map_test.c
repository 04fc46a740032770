#include "tests/unit/test.h"

#include "client/analysis/scripts/script_text.h"
#include "client/analysis/scripts/source_map.h"
#include "client/analysis/source/url.h"

/* "name:line:column" for a position, "none", or why the map is refused. */
static const char *look_up(const char *text, uint32_t line, uint32_t column)
{
	static char result[512];
	struct failure failure;
	struct original_line found;
	_cleanup_(source_map_freep) struct source_map *map = NULL;
	if (source_map_parse(cursor_of_text(text), &map, &failure) < 0)
		copy_text(result, sizeof(result), failure.message);
	else if (source_map_find(map, line, column, &found))
		snprintf(result, sizeof(result), "%s%s:%u:%u", found.root, found.name, found.line, found.column);
	else
		return "none";
	return result;
}

#define MAP(mappings) "{\"version\":3,\"sources\":[\"a.ts\",\"b.ts\",null],\"mappings\":\"" mappings "\"}"

TEST(a_source_map_gives_the_line_of_the_segment_that_covers_a_column)
{
	/* Line 1 has a.ts:1 from column 3, a.ts:17 from 7, nothing from 9, and b.ts:2 from 11. */
	const char *map = MAP("EAAA,IAgBC,E,ECfD;;AAAA,EAAE");
	assert_string_equal(look_up(map, 1, 2), "none");
	assert_string_equal(look_up(map, 1, 3), "a.ts:1:1");
	assert_string_equal(look_up(map, 1, 6), "a.ts:1:1");
	assert_string_equal(look_up(map, 1, 7), "a.ts:17:2");
	assert_string_equal(look_up(map, 1, 10), "none");
	assert_string_equal(look_up(map, 1, 900), "b.ts:2:1");
	assert_string_equal(look_up(map, 2, 1), "none");
	assert_string_equal(look_up(map, 4, 1), "none");
}

TEST(a_source_map_gives_no_line_where_it_is_in_doubt)
{
	assert_string_equal(look_up(MAP("AAAA,EAAE"), 1, 0), "a.ts:1:0");
	assert_string_equal(look_up(MAP("AAAA,EACA,EADA"), 1, 0), "none");
	assert_string_equal(look_up(MAP("AAAA,AACA"), 1, 1), "none");
	assert_string_equal(look_up(MAP("AEAA"), 1, 1), "none");
}

TEST(a_section_of_an_index_map_ends_where_the_next_begins)
{
	const char *map = "{\"version\":3,\"sections\":[{\"offset\":{\"line\":0,\"column\":0},\"map\":" MAP(
		"AAAA") "},"
			"{\"offset\":{\"line\":0,\"column\":10},\"map\":{\"sourceRoot\":\"lib/"
			"\",\"sources\":[\"c.ts\"],"
			"\"mappings\":\"EAAA;AACA\"}}]}";
	assert_string_equal(look_up(map, 1, 10), "a.ts:1:1");
	assert_string_equal(look_up(map, 1, 11), "none");
	assert_string_equal(look_up(map, 1, 13), "lib/c.ts:1:1");
	assert_string_equal(look_up(map, 2, 1), "lib/c.ts:2:1");
}

TEST(a_source_map_reads_the_same_however_it_was_saved)
{
	static const char *const forms[] = {
		"\xef\xbb\xbf" MAP("AACA"),
		")]}'\r\n" MAP("AACA") "\r\n\r\n",
		("\r\n{\r\n\t\"mappings\" : \"AACA\",\r\n\t\"sources\" : [ \"a\\u002ets\" ],\r\n\t\"version\" : "
		 "3.0,\r\n"
		 "\t\"sourceRoot\" : null, \"sourcesContent\" : [ \"\\u0000\" ]\r\n}"),
	};
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_string_equal(look_up(forms[i], 1, 1), "a.ts:2:1");
}

TEST(a_damaged_source_map_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{ "", "not JSON" },
		{ "[]", "version 3" },
		{ "{\"version\":3}", "lacks \"sources\"" },
		{ "{\"version\":3,\"sections\":[{}]}", "section 1" },
		{ MAP(";AA"), "line 2" },
		{ MAP("AAAAAA"), "line 1" },
		{ MAP("AGAA"), "line 1" },
		{ MAP("AADA"), "line 1" },
		{ MAP("D"), "line 1" },
		{ MAP("AAAg"), "line 1" },
		{ MAP("ggggggggA"), "line 1" },
		{ MAP("A!AA"), "line 1" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *result = look_up(cases[i][0], 1, 1);
		assert_contains(result, cases[i][1]);
	}
}

static void put_difference(FILE *out, int64_t *last, int64_t value)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uint64_t bits = value < *last ? (uint64_t)(*last - value) << 1 | 1 : (uint64_t)(value - *last) << 1;
	do
		fputc(digits[(bits & 31) | (bits > 31 ? 32 : 0)], out);
	while (bits >>= 5);
	*last = value;
}

enum {
	LINES = 6,
	COLUMNS = 41 /* a prime, so that any step visits each */
};

/* Writes a map with segments at random, and out of order. ret_lines has their source lines from 1, and else 0. */
static char *random_map(uint32_t ret_lines[LINES][COLUMNS])
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int64_t last_line = 0;
	fputs("{\"version\":3,\"sources\":[\"a.ts\"],\"mappings\":\"", out);
	for (size_t line = 0; line < LINES; line++) {
		int64_t last_column = 0;
		for (size_t i = 0, step = 1 + test_random(COLUMNS - 1); i < COLUMNS; i++) {
			size_t column = i * step % COLUMNS;
			ret_lines[line][column] =
				test_random(5) ? 0 : 1 + (uint32_t)test_random(1ULL << test_random(31));
			if (ret_lines[line][column] == 0)
				continue;
			put_difference(out, &last_column, (int64_t)column);
			fputc('A', out);
			put_difference(out, &last_line, ret_lines[line][column] - 1);
			fputs("A,", out);
		}
		fputc(';', out);
	}
	fputs("\"}", out);
	fclose(out);
	return text;
}

TEST(any_source_map_gives_back_what_was_written_and_survives_damage)
{
	for (int round = 0; round < 300; round++) {
		uint32_t lines[LINES][COLUMNS];
		struct failure failure;
		struct original_line found;
		_cleanup_free_ char *text = random_map(lines);
		_cleanup_(source_map_freep) struct source_map *map = NULL, *damaged = NULL;
		assert_int_equal(source_map_parse(cursor_of_text(text), &map, &failure), 0);
		for (uint32_t line = 0; line < LINES; line++) {
			for (uint32_t column = 0, expected = 0; column < COLUMNS; column++) {
				expected = lines[line][column] ? lines[line][column] : expected;
				assert_int_equal(source_map_find(map, line + 1, column + 1, &found) ? found.line : 0,
						 expected);
			}
		}
		byte_vec bytes = { (uint8_t *)text, strlen(text) };
		test_damage(&bytes);
		if (source_map_parse(cursor_of(bytes.items, bytes.count), &damaged, &failure) < 0)
			assert_true(starts_with(failure.message, "it"));
		else if (source_map_find(damaged, 1 + (uint32_t)test_random(LINES), COLUMNS, &found))
			assert_in_range(found.line, 1, INT32_MAX);
	}
}

TEST(only_a_comment_after_the_last_code_names_a_source_map)
{
	static const char *const cases[][2] = {
		{ "f();\n//# sourceMappingURL=a.js.map", "a.js.map" },
		{ "f();\r\n//# sourceMappingURL=my app.map \r\n\r\n//# debugId=1\r\n", "my app.map" },
		{ "f();\r/*@ sourceMappingURL=a.map */\r", "a.map" },
		{ "//# sourceMappingURL=old.map\n//# sourceMappingURL=new.map\n", "new.map" },
		{ "//# sourceMappingURL=a.map\nf();\n", "none" },
		{ "s = '//# sourceMappingURL=a.map';\n", "none" },
		{ "", "none" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *url = script_text_map_url(cursor_of_text(cases[i][0]));
		assert_string_equal(url ? url : "none", cases[i][1]);
	}
}

TEST(a_source_is_found_from_the_directory_of_its_map)
{
	static const char *const cases[][2] = {
		{ "../src/a.ts", "/p/src/a.ts" }, { "./my%20a.ts?x=1", "/p/dist/my a.ts" },
		{ "100%.ts", "/p/dist/100%.ts" }, { "/q/a.ts", "/q/a.ts" },
		{ "file:///q/a.ts", "/q/a.ts" },  { "webpack://app/./src/a.ts", "src/a.ts" },
		{ "webpack:///../a.ts", "a.ts" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *path = url_resolve("/p/dist/a.js.map", cases[i][0]);
		assert_string_equal(path, cases[i][1]);
	}
}

TEST(columns_count_utf16_units_and_lines_end_as_in_javascript)
{
	static const struct {
		uint32_t line, column;
		bool is_boundary;
	} cases[] = { { 1, 6, true }, { 1, 7, false }, { 1, 8, true }, { 1, 9, false }, { 2, 1, false },
		      { 2, 3, true }, { 3, 2, false }, { 4, 1, true }, { 5, 1, true },  { 6, 1, false } };
	struct script_reader reader =
		script_reader_of(cursor_of_text("'\xf0\x9f\x98\x80\xc3\xa9'in\r\n  b\xe2\x80\xa8xy\rz\n"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(script_reader_has_boundary(&reader, cases[i].line, cases[i].column),
				 cases[i].is_boundary);
}
