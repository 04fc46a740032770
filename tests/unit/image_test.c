/* What a resolver lets go of the files that it has read, and that no name or line of warm code is lost by that. */
#include <fcntl.h>

#include "tests/unit/test.h"

#include "daemon/resolver/process/image.h"
#include "tests/unit/replay.h"

#define LOAD_ADDRESS 0x10000000
#define FUNCTION_BYTES (64 * KIB)
#define FUNCTIONS 24
#define WIDE_FUNCTIONS 20 /* so many make a large profile */
#define SAMPLES 40000

TEST(files_that_no_process_maps_are_closed_but_for_the_latest)
{
	_cleanup_(images_clear) struct images images = { 0 };
	struct code code = { 0 };
	struct image *all[200];
	struct stat status;
	assert_int_equal(stat("/bin/true", &status), 0);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		_cleanup_free_ char *path = xasprintf("/bin/link%zu", i);
		all[i] = images_get_file(&images, open("/bin/true", O_RDONLY | O_CLOEXEC), &status, 0, path, NULL);
		assert_non_null(image_file(all[i]));
		if (i > 0)
			image_unref(all[i]);
	}
	size_t symbol_count = 0;
	for (int pass = 0; pass < 2; pass++) {
		struct image *sampled =
			images_get_file(&images, open("/bin/true", O_RDONLY | O_CLOEXEC), &status, 0, "/link1", NULL);
		assert_ptr_equal(sampled, all[1]);
		assert_non_null(image_file(sampled));
		assert_true(pass == 0 || image_symbols(sampled)->all.count == symbol_count);
		symbol_count = image_symbols(sampled)->all.count;
		map_put_pointer(&sampled->codes, 1, 2, &code);
		sampled->last_use = 0;
		image_unref(sampled);

		images_trim(&images);
		assert_null(sampled->file);
		assert_non_null(all[0]->file);
		assert_non_null(all[ARRAY_SIZE(all) - 1]->file);
		assert_in_range(images.open.count, 2, ARRAY_SIZE(all) / 2);
		assert_int_equal(images.by_inode.count, images.open.count + 1);
	}
}

/* Function i lies at (i + 1) * FUNCTION_BYTES, and has line i + 1. The DWARF is compressed. */
static void build_library(void)
{
	_cleanup_free_ char *source = xstrdup(".text\n.file 1 \"wide.c\"\n");
	for (int i = 0; i < FUNCTIONS; i++) {
		_cleanup_free_ char *before = source;
		source = xasprintf(
			"%s.balign %d\n.type f%d, @function\nf%d:\n.loc 1 %d\n.rept 64\nnop\n.endr\n.skip %d\n"
			".size f%d, . - f%d\n",
			before, (int)FUNCTION_BYTES, i, i, i + 1, (int)FUNCTION_BYTES - 64, i, i);
	}
	test_write("wide.s", source);
	_cleanup_free_ char *command = xasprintf(
		"cd %s && cc -g -gz -shared -nostdlib -Wl,-z,separate-code -o libwide.so wide.s", test_directory());
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static void sample_function(struct resolver *resolver, int function, int samples)
{
	for (int i = 0; i < samples; i++) {
		replay_sample(resolver, 0, LOAD_ADDRESS + (function + 1ULL) * FUNCTION_BYTES, 1);
		while (resolver_work(resolver))
			continue;
	}
}

/* Whether the last function has its line, if it gets its samples after a long time in the first few. */
static bool has_late_line(int early_functions, int late_samples)
{
	_cleanup_free_ char *path = xasprintf("%s/libwide.so", test_directory());
	struct resolver *resolver = replay_new("worker", false, -1, -1);
	struct mapping_record mapping = { .start = LOAD_ADDRESS,
					  .end = LOAD_ADDRESS + (FUNCTIONS + 1) * FUNCTION_BYTES };
	replay_mapping(resolver, mapping, path, open(path, O_RDONLY | O_CLOEXEC));
	for (int i = 0; i < early_functions; i++)
		sample_function(resolver, i, 1);
	sample_function(resolver, 0, SAMPLES - early_functions);
	sample_function(resolver, FUNCTIONS - 1, late_samples);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_non_null(profile);
	bool has_line = false;
	for (uint32_t id = 0; id < profile->frame_count; id++)
		has_line |= profile_frame(profile, id).line == FUNCTIONS;
	if (!has_line)
		assert_non_null(memmem(bytes.items, bytes.count, "were not read", strlen("were not read")));
	return has_line;
}

TEST_ON(EM_X86_64, only_cold_code_of_a_large_profile_goes_without_lines)
{
	build_library();
	assert_true(has_late_line(2, 1));
	assert_false(has_late_line(WIDE_FUNCTIONS, 1));
	assert_true(has_late_line(WIDE_FUNCTIONS, SAMPLES / WARM_CODE_SHARE + 1));
}
