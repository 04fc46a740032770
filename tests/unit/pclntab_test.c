#include <fcntl.h>

#include "common/bounds.h"
#include "common/os/io.h"
#include "elf/pclntab.h"
#include "tests/unit/test.h"

/* Built from tests/fuzz/fixtures/pclntab.s. */
#define PROGRAM SOURCE_DIRECTORY "/tests/fuzz/seeds/pclntab/program"

/* A line sink whose ids are indexes of texts, and which writes each row as "offset=function:line<caller ". */
struct lines {
	VEC(char *) texts;
	char rows[256];
	int64_t last_offset;
	uint32_t size;
};

static uint32_t add_text(struct lines *lines, char *text)
{
	vec_add(&lines->texts, text);
	return (uint32_t)lines->texts.count;
}

static uint32_t intern_name(void *context, const char *name)
{
	return add_text(context, xstrdup(name ? name : "?"));
}

static uint32_t intern_function(void *context, const char *name, const char *signature)
{
	return intern_name(context, name);
}

static uint32_t intern_frame(void *context, uint32_t function, uint32_t file, uint32_t line, uint32_t caller)
{
	struct lines *lines = context;
	return add_text(lines, xasprintf("%s:%u%s%s", lines->texts.items[function - 1], line, caller ? "<" : "",
					 caller ? lines->texts.items[caller - 1] : ""));
}

static void add_line(void *context, uint32_t offset, uint32_t frame)
{
	struct lines *lines = context;
	assert_true(offset > lines->last_offset && offset < lines->size);
	lines->last_offset = offset;
	size_t used = strlen(lines->rows);
	snprintf(lines->rows + used, sizeof(lines->rows) - used, "%u=%s ", offset,
		 frame ? lines->texts.items[frame - 1] : "");
}

static char *read_rows(const struct pclntab *table, const struct symbol *symbol)
{
	struct lines lines = { .last_offset = -1, .size = symbol->size };
	struct line_sink sink = { &lines, intern_function, intern_name, intern_frame, add_line };
	pclntab_read_lines(table, &(struct line_query){ .vaddr = symbol->start, .size = symbol->size }, &sink);
	vec_foreach(text, &lines.texts)
		free(*text);
	vec_free(&lines.texts);
	return xstrdup(lines.rows);
}

static struct elf_file *open_bytes(const byte_vec *bytes)
{
	struct elf_file *file = NULL;
	elf_file_adopt_memory(xcopy(bytes->items, bytes->count), bytes->count, &file);
	return file;
}

static void check_program(const byte_vec *bytes)
{
	_cleanup_(elf_file_freep) struct elf_file *file = open_bytes(bytes);
	struct pclntab *table = pclntab_open(file);
	struct symbols symbols = { 0 };
	pclntab_add_symbols(table, &symbols);
	assert_int_equal(symbols.all.count, 2);
	const struct symbol *outer = &symbols.all.items[0];
	assert_string_equal(outer->name, "main.outer");
	assert_true(outer->start == file->entry && outer->size == 32);
	_cleanup_free_ char *rows = read_rows(table, outer);
	assert_string_equal(rows, "0=main.outer:10 8=main.inner:3<main.outer:10 16=main.outer:11 ");

	struct go_function function;
	assert_int_equal(pclntab_find(table, outer->start + 31, &function), 0);
	assert_int_equal(pclntab_frame_bytes(table, &function, outer->start + 3), 0);
	assert_int_equal(pclntab_frame_bytes(table, &function, outer->start + 4), 16);
	assert_int_equal(pclntab_frame_bytes(table, &function, outer->start + 28), 0);
	assert_int_equal(pclntab_find(table, outer->start - 1, &function), -ENOENT);
	assert_int_equal(pclntab_find(table, outer->start + 48, &function), -ENOENT);
	vec_free(&symbols.all);
	pclntab_free(table);
}

TEST(a_go_table_gives_names_lines_and_frames_with_or_without_section_headers)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	assert_int_equal(io_read_file(AT_FDCWD, PROGRAM, MIB, &bytes), 0);
	check_program(&bytes);

	Elf64_Ehdr *header = (Elf64_Ehdr *)bytes.items;
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	check_program(&bytes);
}

TEST(a_damaged_go_table_gives_only_rising_rows_inside_its_functions)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	assert_int_equal(io_read_file(AT_FDCWD, PROGRAM, MIB, &bytes), 0);
	size_t functions = 0;
	for (int i = 0; i < 5000; i++) {
		_cleanup_vec_ byte_vec damaged = { 0 };
		vec_append(&damaged, bytes.items, bytes.count);
		test_damage(&damaged);
		_cleanup_(elf_file_freep) struct elf_file *file = open_bytes(&damaged);
		struct pclntab *table = file ? pclntab_open(file) : NULL;
		struct symbols symbols = { 0 };
		pclntab_add_symbols(table, &symbols);
		vec_foreach(symbol, &symbols.all) {
			assert_in_range(strlen(symbol->name), 0, damaged.count);
			free(read_rows(table, symbol));
		}
		functions += symbols.all.count;
		vec_free(&symbols.all);
		pclntab_free(table);
	}
	assert_true(functions > 1000);
}
