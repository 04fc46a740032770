#include "daemon/resolver/runtimes/operand_notes.h"

#include "daemon/resolver/runtimes/constant_text.h"
#include "tests/unit/test.h"

#define ASSERT_NUMBER(expected, element, type, ...) \
	do { \
		const type values[] = { __VA_ARGS__ }; \
		_cleanup_free_ char *text = constant_text_of_number(cursor_of(values, sizeof(values)), \
								    (struct lanes){ element, sizeof(type) }); \
		assert_string_equal(text, expected); \
	} while (0)

TEST(operand_constants_are_written_as_in_source_code)
{
	ASSERT_NUMBER("0.1", ELEMENT_FLOAT, float, 0.1F);
	ASSERT_NUMBER("{100.0, -0.0}", ELEMENT_FLOAT, double, 100, -0.0);
	ASSERT_NUMBER("0.30000000000000004", ELEMENT_FLOAT, double, 0.30000000000000004);
	ASSERT_NUMBER("{0x7fffffff x 2}", ELEMENT_FLOAT, uint32_t, INT32_MAX, INT32_MAX);
	ASSERT_NUMBER("{-1, 7, 0x9e3779b9}", ELEMENT_SIGNED, uint32_t, UINT32_MAX, 7, 0x9e3779b9);
	assert_null(constant_text_of_string(cursor_of_text("a\x01\xff")));
}

/* The code lies at 0x1000, the array `table` at 0x2000, and at 0x3000 the text "alphabeta". */
static size_t read_text(void *context, uint64_t address, void *buffer, size_t size)
{
	size = address == 0x3000 ? MIN(size, sizeof("alphabeta")) : 0;
	memcpy(buffer, "alphabeta", size);
	return size;
}

static struct cursor cold_part(void *context, uint64_t address, uint64_t *ret_start)
{
	*ret_start = address;
	return *(const struct cursor *)context;
}

static char *notes_of(struct cursor bytes, struct cursor cold)
{
	struct catalog catalog;
	catalog_init(&catalog, 1024);
	struct code *code = catalog_add_code(&catalog, "test", 0, 0x1000, (uint32_t)bytes.left);
	vec_append(&code->data, bytes.at, bytes.left);
	struct symbols symbols = { 0 };
	vec_add(&symbols.all, { 0x2000, "table", 0x400, .kind = SYMBOL_DATA });
	struct program_data data = { 0x1000,
				     &symbols,
				     .has_counted_strings = true,
				     .context = &cold,
				     .read_constant = read_text,
				     .outlying_part = cold_part };
	operand_notes_add(&catalog, code, &data);
	char *notes = xstrdup("");
	vec_foreach(note, &code->operand_notes) {
		_cleanup_free_ char *before = notes;
		notes = xasprintf("%s%s;", before, catalog_text(&catalog, note->text));
	}
	vec_free(&symbols.all);
	catalog_clear(&catalog);
	return notes;
}

#define BYTES(text) cursor_of(text, sizeof(text) - 1)
#define ASSERT_NOTES(expected, code, cold) \
	do { \
		_cleanup_free_ char *notes = notes_of(BYTES(code), BYTES(cold)); \
		assert_string_equal(notes, expected); \
	} while (0)

#define TABLE_TO_RBX "\x48\x8d\x1d\xf9\x0f\x00\x00"
#define TABLE_TO_RCX "\x48\x8d\x0d\xf9\x0f\x00\x00"
#define INDEX_RBX "\x8b\x04\xbb\xc3" /* mov (%rbx,%rdi,4),%eax; ret */
#define INDEX_RCX "\x8b\x04\xb9\xc3"
#define CALL "\xe8\x00\x01\x00\x00"
#define BRANCH_TO_COLD "\x0f\x84\xf3\x00\x00\x00" /* je 0x1100 */

TEST_ON(EM_X86_64, operand_arrays_are_named_only_if_every_path_agrees)
{
	ASSERT_NOTES("table[];", TABLE_TO_RBX CALL INDEX_RBX, "");
	ASSERT_NOTES("", TABLE_TO_RCX CALL INDEX_RCX, "");
	ASSERT_NOTES("", TABLE_TO_RBX "\x74\x03\x48\x89\xf3" INDEX_RBX, ""); /* je over mov %rsi,%rbx */
	ASSERT_NOTES("", TABLE_TO_RBX INDEX_RBX "\x48\x89\xf3\xff\xe0", ""); /* mov %rsi,%rbx; jmp *%rax */
	ASSERT_NOTES("table[];", TABLE_TO_RBX BRANCH_TO_COLD INDEX_RBX, "\x0f\x0b");
	/* The cold part sets the register and jumps back. */
	ASSERT_NOTES("", TABLE_TO_RBX BRANCH_TO_COLD INDEX_RBX, "\x48\x89\xf3\xe9\x05\xff\xff\xff");
}

TEST_ON(EM_X86_64, operand_strings_with_a_length_end_there)
{
	/* lea 0x3000,%rdi, with 5 in %esi after it or before it, or in %ecx, which is not the next argument. */
	ASSERT_NOTES("= \"alpha\";", "\x48\x8d\x3d\xf9\x1f\x00\x00\xbe\x05\x00\x00\x00" CALL, "");
	ASSERT_NOTES("= \"alpha\";", "\xbe\x05\x00\x00\x00\x48\x8d\x3d\xf4\x1f\x00\x00" CALL, "");
	ASSERT_NOTES("", "\x48\x8d\x3d\xf9\x1f\x00\x00\xb9\x05\x00\x00\x00" CALL, "");
}

TEST_ON(EM_X86_64, operand_notes_of_damaged_code_name_nothing_else)
{
	size_t named = 0;
	for (int round = 0; round < 2000; round++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		struct cursor seed = BYTES(TABLE_TO_RBX BRANCH_TO_COLD CALL INDEX_RBX TABLE_TO_RCX INDEX_RCX);
		vec_append(&bytes, seed.at, seed.left);
		test_damage(&bytes);
		_cleanup_free_ char *notes = notes_of(cursor_of(bytes.items, bytes.count), BYTES("\x0f\x0b"));
		assert_true(notes[0] == '\0' || starts_with(notes, "table") || starts_with(notes, "= "));
		named += notes[0] != '\0';
	}
	assert_true(named > 0);
}
