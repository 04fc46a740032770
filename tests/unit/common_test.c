#include "tests/unit/test.h"

#include "common/bounds.h"
#include "common/map.h"
#include "common/os/proc.h"
#include "common/quantity.h"
#include "common/text.h"

TEST(numbers_read_back_as_printed_and_overflow_is_refused)
{
	for (int i = 0; i < 2000; i++) {
		uint64_t value = test_random(UINT64_MAX) >> test_random(64), got = 0;
		char text[64];
		snprintf(text, sizeof(text), i % 2 ? "%" PRIx64 " %" PRIu64 : "0X%016" PRIX64 " %" PRIu64, value,
			 value);
		struct cursor input = cursor_of_text(text);
		assert_true(cursor_hex(&input, &got) == 0 && got == value && cursor_skip_blanks(&input));
		assert_true(cursor_decimal(&input, &got) == 0 && got == value && input.left == 0);
	}
	uint64_t got;
	struct cursor hex = cursor_of_text("10000000000000000"), decimal = cursor_of_text("18446744073709551616");
	assert_int_equal(cursor_hex(&hex, &got), -ERANGE);
	assert_int_equal(cursor_decimal(&decimal, &got), -ERANGE);
}

TEST(quantities_are_read_as_people_type_them)
{
	uint64_t value;
	double share;
	assert_true(quantity_parse_ns("2", &value) == 0 && value == 2 * NS_PER_S);
	assert_true(quantity_parse_ns(" 1.05 S", &value) == 0 && value == 1050 * NS_PER_MS);
	assert_true(quantity_parse_ns(".5m", &value) == 0 && value == 30 * NS_PER_S);
	assert_true(quantity_parse_bytes("64 kib", &value) == 0 && value == 65536);
	assert_true(quantity_parse_share("12.5%", &share) == 0 && share == 0.125);
	assert_int_equal(quantity_parse_ns("-1", &value), -EINVAL);
	assert_int_equal(quantity_parse_ns("1,5", &value), -EINVAL);
	assert_int_equal(quantity_parse_ns("999999d", &value), -ERANGE);
	assert_int_equal(quantity_parse_count("1.000", &value), -EINVAL);
	assert_int_equal(quantity_parse_share("10", &share), -ERANGE);
	assert_true(quantity_parse_percent("250", &share) == 0 && share == 2.5);
	assert_true(quantity_parse_percent("12.5 %", &share) == 0 && share == 0.125);
}

TEST(escaped_text_is_plain_and_plain_text_is_unchanged)
{
	assert_true(text_is_sanitized("größe 名前 \\x1b"));
	for (int i = 0; i < 5000; i++) {
		char raw[12] = "";
		for (size_t j = 0; j < sizeof(raw) - 1; j++)
			raw[j] = (char)(1 + test_random(255));
		_cleanup_free_ char *escaped = text_sanitize(raw), *again = text_sanitize(escaped);
		assert_null(strpbrk(escaped, "\033\n\r\a\177"));
		assert_string_equal(escaped, again);
	}
	_cleanup_free_ char *overlong = text_sanitize("\xc0\x9b\xc2\x9b\xed\xa0\x80");
	assert_string_equal(overlong, "\\xc0\\x9b\\xc2\\x9b\\xed\\xa0\\x80");
}

TEST(a_map_behaves_like_an_array)
{
	_cleanup_(map_clear) struct map map = { 0 };
	uint64_t model[300] = { 0 };
	for (int i = 0; i < 30000; i++) {
		uint64_t key = test_random(ARRAY_SIZE(model));
		assert_int_equal(map_get(&map, key, 7), model[key]);
		model[key] = test_random(2) * test_random(1000);
		map_put(&map, key, 7, model[key]);
	}
}

TEST(a_maps_line_keeps_a_path_with_spaces)
{
	struct proc_mapping mapping;
	assert_int_equal(
		proc_parse_mapping(cursor_of_text("7f00-7fff r-xs 00001000 fe:00 42     /a b/c (deleted)"), &mapping),
		0);
	_cleanup_free_ char *path = cursor_dup(mapping.path);
	assert_string_equal(path, "/a b/c (deleted)");
	assert_true(mapping.is_executable && mapping.is_shared && mapping.file_offset == 0x1000 && mapping.inode == 42);
}

TEST(width_is_in_terminal_columns_even_in_the_c_locale)
{
	assert_int_equal(text_width("main"), 4);
	assert_int_equal(text_width("café"), 4);
	assert_int_equal(text_width("cafe\xcc\x81"), 4);
	assert_int_equal(text_width("性能 1"), 6);
	assert_int_equal(MB_CUR_MAX, 1);
}

TEST(no_name_that_a_task_gives_itself_changes_the_rest_of_its_stat_line)
{
	static const char alphabet[] = "() \nR1-";
	for (int i = 0; i < 2000; i++) {
		char name[TASK_NAME_BYTES] = "";
		for (size_t at = test_random(TASK_NAME_BYTES); at-- > 0;)
			name[at] = alphabet[test_random(strlen(alphabet))];
		pid_t parent = (pid_t)test_random(INT32_MAX);
		_cleanup_free_ char *line = xasprintf("7 (%s) D %d 7 7 0 -1 0 0 0 0 0 3 1 0 0 20 0 1 0 %ld 0 0\n", name,
						      parent, sysconf(_SC_CLK_TCK));
		struct proc_stat stat;
		assert_int_equal(proc_parse_stat(cursor_of_text(line), &stat), 0);
		assert_string_equal(stat.name, name);
		assert_true(stat.state == 'D' && stat.parent == parent && stat.started_ns == NS_PER_S);
	}
}

TEST(clock_offsets_and_registers_read_back_as_the_kernel_prints_them)
{
	for (int i = 0; i < 2000; i++) {
		int64_t seconds = (int64_t)test_random(1ULL << 33) - (1LL << 32),
			nanoseconds = (int64_t)test_random(NS_PER_S);
		_cleanup_free_ char *offsets =
			xasprintf("monotonic  %10" PRId64 " %9" PRId64 "\nboottime 5 0\n", seconds, nanoseconds);
		assert_true(proc_parse_clock_offset_ns(cursor_of_text(offsets)) ==
			    seconds * (int64_t)NS_PER_S + nanoseconds);

		uint64_t sp = test_random(UINT64_MAX), pc = test_random(UINT64_MAX), got_sp, got_pc;
		_cleanup_free_ char *call = xasprintf("%s 0x%" PRIx64 " 0x%" PRIx64 "\n",
						      i % 2 ? "-1" : "202 0x1 0x2 0x3 0x4 0x5 0x6", sp, pc);
		assert_int_equal(proc_parse_syscall(cursor_of_text(call), &got_sp, &got_pc), 0);
		assert_true(got_sp == sp && got_pc == pc);
	}
	uint64_t unused;
	assert_int_equal(proc_parse_syscall(cursor_of_text("running\n"), &unused, &unused), -EBADMSG);
	assert_true(proc_parse_clock_offset_ns(cursor_of_text("monotonic 99999999999 0\n")) == 0);
}
