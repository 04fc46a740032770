#include <fcntl.h>

#include "tests/unit/test.h"

#include "daemon/resolver/process/target_file.h"
#include "daemon/resolver/profile/catalog.h"
#include "daemon/resolver/runtimes/jit/jit_table.h"
#include "daemon/resolver/runtimes/jit/perf_map.h"
#include "elf/demangle.h"
#include "elf/plt.h"

#include "common/os/io.h"

TEST(the_newest_range_wins_for_the_bytes_that_it_covers)
{
	_cleanup_(range_index_clear) struct range_index index = { 0 };
	for (uint32_t count = 1; count <= 4000; count++) {
		range_index_add(&index, test_random(1 << 24), 1 + (uint32_t)test_random(1ULL << test_random(22)), 0);
		uint64_t address = test_random(64) << 18;
		uint32_t limit = count % 3 ? UINT32_MAX : (uint32_t)test_random(count), expected = NO_RANGE;
		for (uint32_t i = 0; i < MIN(count, limit); i++)
			if (address - index.ranges.items[i].start < index.ranges.items[i].size)
				expected = i;
		assert_int_equal(range_index_find(&index, address, limit), expected);
	}
}

TEST(a_sample_between_two_occupants_belongs_to_neither)
{
	struct resolver_context context = { .limits.jit_entries = 10 };
	struct jit_table table = { .context = &context };
	jit_table_add(&table, 0x1000, 16, 0, (struct arrival){ 0, 0, 100 });
	jit_table_add(&table, 0x1008, 16, 0, (struct arrival){ 0, 200, 210 });
	assert_int_equal(jit_table_find(&table, 0x1008, 200, UINT32_MAX), 0);
	assert_int_equal(jit_table_find(&table, 0x1008, 205, UINT32_MAX), RANGE_IN_DOUBT);
	assert_int_equal(jit_table_find(&table, 0x1008, 210, UINT32_MAX), 1);
	assert_int_equal(jit_table_find(&table, 0x1004, 300, UINT32_MAX), 0);
	range_index_clear(&table.index);
	vec_free(&table.arrivals);
}

TEST(a_damaged_perf_map_line_never_gives_a_range_that_wraps)
{
	static const char good[] = "0xFFFFFFFFFFFFFF00 f0 JS:*hot /a b.js:1:13\r";
	struct perf_map_line line;
	assert_int_equal(perf_map_parse_line(cursor_of_text(good), &line), 1);
	assert_int_equal(line.name.left, strlen("JS:*hot /a b.js:1:13"));
	for (int i = 0; i < 5000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good, strlen(good));
		test_damage(&bytes);
		if (perf_map_parse_line(cursor_of(bytes.items, bytes.count), &line) > 0)
			assert_true(line.start + line.size > line.start && line.name.left > 0);
	}
}

TEST(names_are_demangled_or_left_alone)
{
	static const char *const cases[][2] = {
		{ "_ZN4demo3Sum5totalEi", "demo::Sum::total(int)" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvCs1234_7mycrate3hot", "mycrate::hot" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_Zbroken", "_Zbroken" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *name = demangle(cases[i][0]);
		assert_string_equal(name, cases[i][1]);
	}
	/* Each pair names the one before it twice, so the text doubles 30 times. */
	char bomb[1024] = "_Z1f1AIiiE";
	for (int i = 0; i < 30; i++) {
		char digit = (char)(i < 10 ? '0' + i : 'A' + i - 10);
		snprintf(bomb + strlen(bomb), 32, "S_IS%c_S%c_E", digit, digit);
	}
	_cleanup_free_ char *name = demangle(bomb);
	assert_string_equal(name, bomb);
}

TEST(no_link_leads_out_of_a_target_root)
{
	test_write("root/etc/passwd", "inside");
	test_write("etc/passwd", "outside");
	_cleanup_free_ char *root = xasprintf("%s/root", test_directory());
	_cleanup_close_ int root_fd = open(root, O_PATH | O_CLOEXEC);
	assert_true(symlinkat("/etc/passwd", root_fd, "absolute") == 0 && symlinkat("../../etc", root_fd, "up") == 0 &&
		    symlinkat("loop", root_fd, "loop") == 0);
	assert_int_equal(mkfifoat(root_fd, "fifo", 0600), 0);

	static const char *const paths[] = { "/absolute", "up/passwd", "/../etc/./passwd", "/etc/../..//etc/passwd" };
	struct stat status;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		_cleanup_close_ int fd = target_file_open(root_fd, paths[i], &status);
		assert_true(fd >= 0 && status.st_size == strlen("inside"));
	}
	assert_int_equal(target_file_open(root_fd, "/loop", &status), -ELOOP);
	assert_int_equal(target_file_open(root_fd, "/fifo", &status), -EINVAL);
}

TEST(a_damaged_elf_file_gives_only_symbols_that_cover_the_address)
{
	_cleanup_vec_ byte_vec good = { 0 };
	assert_int_equal(io_read_file(AT_FDCWD, "/bin/true", MIB, &good), 0);
	size_t found = 0;
	for (int i = 0; i < 300; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good.items, good.count);
		for (int n = 0; n < 20; n++)
			bytes.items[(bytes.count - 2000 + test_random(6000)) % bytes.count] = (uint8_t)test_random(256);
		_cleanup_(elf_file_freep) struct elf_file *file = NULL;
		if (elf_file_adopt_memory(take_ptr(bytes.items), bytes.count, &file) < 0)
			continue;
		struct symbols symbols = { 0 };
		symbols_add_file(&symbols, file, file);
		symbols_sort(&symbols);
		plt_add_symbols(&symbols, file);
		for (uint64_t vaddr = 0; vaddr < bytes.count; vaddr += 64) {
			const struct symbol *symbol = symbols_find(&symbols, vaddr);
			found += symbol != NULL;
			assert_true(!symbol || (vaddr - symbol->start < MAX(symbol->size, 1) &&
						strlen(symbol->name) < bytes.count));
		}
		vec_free(&symbols.all);
	}
	assert_true(found > 0);
}
