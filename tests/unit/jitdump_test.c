#include "tests/unit/test.h"

#include "daemon/resolver/runtimes/hotspot/metadata/java_method.h"
#include "daemon/resolver/runtimes/jit/jitdump.h"

#define CODE_ADDRESS 0x10000
#define CODE_BYTES 0x100

static void add_entry(byte_vec *table, uint64_t offset, uint32_t line, const char *file, size_t file_bytes)
{
	uint64_t address = CODE_ADDRESS + offset;
	uint32_t line_and_column[] = { line, 0 };
	vec_append(table, &address, sizeof(address));
	vec_append(table, line_and_column, sizeof(line_and_column));
	vec_append(table, file, file_bytes);
}

static struct code *read_table(struct catalog *catalog, const byte_vec *table)
{
	int bias = -1;
	struct code *code = catalog_add_code(catalog, "jit", 0, CODE_ADDRESS, CODE_BYTES);
	struct jitdump_lines lines = {
		cursor_of(table->items, table->count), 2, CODE_ADDRESS, "JS:*f /a.js:1:2", false, &bias
	};
	jitdump_lines_add(catalog, &lines, CODE_BYTES, code);
	return code;
}

TEST(a_line_table_s_bias_and_garbled_file_names_are_undone)
{
	_cleanup_(catalog_clear) struct catalog catalog;
	_cleanup_vec_ byte_vec table = { 0 };
	catalog_init(&catalog, DEFAULT_NAME_BYTES);
	add_entry(&table, 0x40, 7, "\x01\0\xf3\0x", sizeof("/a.js"));
	add_entry(&table, 0x120, 8, "\0\0\x99\0y", sizeof("/a.js"));
	const struct code *code = read_table(&catalog, &table);
	assert_true(code->line_offsets.count == 2 && code->line_offsets.items[0] == 0 &&
		    code->line_offsets.items[1] == 0xe0);
	assert_string_equal(catalog_text(&catalog, catalog.frames.items[code->line_frames.items[1]].file), "/a.js");

	for (int i = 0; i < 3000; i++) {
		_cleanup_vec_ byte_vec damaged = { 0 };
		vec_append(&damaged, table.items, table.count);
		test_damage(&damaged);
		code = read_table(&catalog, &damaged);
		for (size_t j = 0; j < code->line_offsets.count; j++)
			assert_in_range(code->line_offsets.items[j], j ? code->line_offsets.items[j - 1] + 1 : 0,
					CODE_BYTES - 1);
	}
}

TEST(a_java_signature_reads_as_source_or_not_at_all)
{
	static const char good[] = "(I[[JLjava/util/Map$Entry;)V";
	_cleanup_free_ char *text = java_signature_text(good), *empty = java_signature_text("()V");
	assert_string_equal(text, "(int, long[][], Map$Entry)");
	assert_string_equal(empty, "()");
	for (int i = 0; i < 3000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good, strlen(good));
		test_damage(&bytes);
		_cleanup_free_ char *damaged = cursor_dup(cursor_of(bytes.items, bytes.count)),
				    *result = java_signature_text(damaged);
		assert_true(!result || (result[0] == '(' && ends_with(result, ")")));
	}
}
