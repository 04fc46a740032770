#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>

#include "tests/unit/test.h"

#include "common/os/io.h"
#include "isa/isa.h"

static struct CMUnitTest tests[512];
static size_t test_count;
static uint64_t random_state;
static char directory[64];

static int set_up(void **state)
{
	random_state = 0x2545f4914f6cdd1d;
	copy_text(directory, sizeof(directory), "/tmp/hotasm-unit.XXXXXX");
	return mkdtemp(directory) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static int tear_down(void **state)
{
	return nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void test_register(const char *name, CMUnitTestFunction run, unsigned machine)
{
	if (machine != EM_NONE && machine != isa_host()->elf_machine)
		return;
	assert(test_count < ARRAY_SIZE(tests));
	tests[test_count++] = (struct CMUnitTest){ name, run, set_up, tear_down, NULL };
}

uint64_t test_random(uint64_t below)
{
	random_state ^= random_state << 13;
	random_state ^= random_state >> 7;
	random_state ^= random_state << 17;
	return random_state % below;
}

const char *test_directory(void)
{
	return directory;
}

const char *test_write(const char *name, const char *text)
{
	static char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	_cleanup_free_ char *parent = xstrdup(path);
	assert_int_equal(io_make_directories(dirname(parent), 0755), 0);
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	assert_int_equal(io_write_all(fd, text, strlen(text)), 0);
	return path;
}

void test_damage(byte_vec *bytes)
{
	for (uint64_t n = 1 + test_random(3); n > 0 && bytes->count > 0; n--) {
		size_t at = test_random(bytes->count);
		uint64_t how = test_random(20);
		if (how == 0)
			bytes->count = at;
		else if (how < 10)
			bytes->items[at] ^= 1U << test_random(8);
		else
			bytes->items[at] = (uint8_t)test_random(256);
	}
}

/* The arguments are patterns: first the tests to run, and then any among those to leave out. */
int main(int argc, char **argv)
{
	size_t kept = 0;
	for (size_t i = 0; i < test_count; i++) {
		bool is_wanted = true;
		for (int k = 1; k < argc; k++)
			is_wanted &= (fnmatch(argv[k], tests[i].name, 0) == 0) == (k == 1);
		if (is_wanted)
			tests[kept++] = tests[i];
	}
	return _cmocka_run_group_tests("hotasm", tests, kept, NULL, NULL) != 0 || kept == 0;
}
