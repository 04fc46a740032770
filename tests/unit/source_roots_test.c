#include "tests/unit/test.h"

#include "client/analysis/source/source_roots.h"

/* Both the root and an absolute path start from the test's directory. */
static int open_source(const char *directory, const char *path)
{
	_cleanup_free_ char *root = xasprintf("%s/%s", test_directory(), directory);
	_cleanup_free_ char *full = xasprintf("%s%s", path[0] == '/' ? test_directory() : "", path);
	const char *directories[] = { root };
	struct source_roots *roots = source_roots_new(&(word_vec){ directories, 1, 1 });
	_cleanup_close_ int fd = source_roots_open(roots, full);
	source_roots_free(roots);
	return MIN(fd, 0);
}

static void make_link(const char *target, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s/%s", test_directory(), name);
	assert_int_equal(symlink(target, path), 0);
}

TEST(source_is_read_only_from_under_a_root)
{
	test_write("project/src/main.c", "code");
	test_write("project/.env", "secret");
	test_write("project/.cargo/lib.rs", "code");
	test_write("project-secrets/key", "secret");
	make_link("../project-secrets/key", "project/key.c");
	make_link("../project-secrets", "project/vendor");
	make_link("src/main.c", "project/alias.c");
	make_link("project", "checkout");
	make_link("/dev/zero", "project/zero.c");

	assert_int_equal(open_source("project", "src/main.c"), 0);
	assert_int_equal(open_source("project", "/project/src/../alias.c"), 0);
	assert_int_equal(open_source("project", "/checkout/src/main.c"), 0);
	assert_int_equal(open_source("checkout", "/project/src/main.c"), 0);
	assert_int_equal(open_source("project/.cargo", "/project/.cargo/lib.rs"), 0);

	assert_int_equal(open_source("project", "/project-secrets/key"), -EXDEV);
	assert_int_equal(open_source("project", "../project-secrets/key"), -EXDEV);
	assert_int_equal(open_source("project", "/project/../project-secrets/key"), -EXDEV);
	assert_int_equal(open_source("project", "key.c"), -EXDEV);
	assert_int_equal(open_source("project", "vendor/key"), -EXDEV);
	assert_int_equal(open_source("project", ".env"), -EXDEV);
	assert_int_equal(open_source("project", "zero.c"), -ENOENT);
	assert_int_equal(open_source("project", "absent.c"), -ENOENT);
}
