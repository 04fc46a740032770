#include <fcntl.h>

#include "tests/unit/test.h"

#include "common/os/io.h"
#include "daemon/service/policy/config.h"

static int parse(const char *text, struct config **ret, struct failure *failure)
{
	return config_parse("hotasmd.conf", cursor_of_text(text), ret, failure);
}

TEST(a_configuration_means_the_same_however_it_was_saved)
{
	static const char *const forms[] = {
		"trial-length = 90s\nkernel = off\n[user 7]\nthreads = 5\n",
		("\xef\xbb\xbf[Limits]\r\n\r\n  Trial_Length=1.5 Min ;x\r\n\tKERNEL : \"Off\" #x\r\n"
		 "[ User  7 ]\r\nthreads=5"),
		"# a comment\rtrial-length\xc2\xa0= 90s\rkernel = off\r[user 7]\rthreads = 5\r",
	};
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct failure failure = { "" };
		_cleanup_(config_freep) struct config *config = NULL;
		parse(forms[i], &config, &failure);
		assert_string_equal(failure.message, "");
		const struct trial_limits *seven = &config_user(config, 7)->trial,
					  *other = &config_user(config, 8)->trial;
		assert_true(seven->trial_ns == 90 * NS_PER_S && seven->kernel == KERNEL_OFF && seven->threads == 5);
		assert_true(other->trial_ns == 90 * NS_PER_S && other->threads == DEFAULT_THREADS);
	}
}

TEST(a_mistake_in_the_configuration_names_its_file_and_line)
{
	static const char *const cases[][2] = {
		{ "\n# comment\ntrails = 3\n", "hotasmd.conf:3: unknown setting \"trails\". Did you mean \"trials\"?" },
		{ "threads = many\n", "hotasmd.conf:1: \"threads\" must be a whole number" },
		{ "threads = 1,000\n", "hotasmd.conf:1: \"threads\" must be a whole number" },
		{ "events = 9\n", "hotasmd.conf:1: \"9\" is too large" },
		{ "threads = 1\nthreads = 2\n", "hotasmd.conf:2: \"threads\" was set to something else above" },
		{ "threads = 1\nnonsense\nevents = 0\n", "hotasmd.conf:2: expected" },
		{ "\r\ngroup = no such group\r\n",
		  "hotasmd.conf:2: \"group\" must be the name of a group that exists" },
		{ "memory = 101%\n", "hotasmd.conf:1: " },
		{ "[user 7]\ntrials = 3\n", "hotasmd.conf:2: \"trials\" is for the whole machine" },
		{ "[user no such user]\nthreads = 3\n", "does not exist" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct failure failure;
		struct config *config;
		assert_int_equal(parse(cases[i][0], &config, &failure), -EINVAL);
		assert_contains(failure.message, cases[i][1]);
	}
}

TEST(plain_times_and_sizes_are_taken_in_any_usual_unit)
{
	static const struct {
		const char *age, *storage;
		uint64_t seconds, bytes;
	} cases[] = {
		{ "1w", "1T", 604800, 1024 * GIB },    { "30 days", "500m", 2592000, 500 * MIB },
		{ "1month", "2Gi", 2629800, 2 * GIB }, { "1y", "1.5 TB", 31557600, 1536 * GIB },
		{ "90min", "4096B", 5400, 4096 },      { "0.125d", "0.125G", 10800, 128 * MIB },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct failure failure;
		_cleanup_(config_freep) struct config *config = NULL;
		_cleanup_free_ char *text = xasprintf("trial-length = 15m\nstack-bytes = 4096\nmemory = 12.125%%\n"
						      "[user 7] ; note\nstorage-age = %s\nstorage-per-user = %s",
						      cases[i].age, cases[i].storage);
		assert_int_equal(parse(text, &config, &failure), 0);
		assert_null(config_ambiguity(config));
		assert_int_equal(config_user(config, 7)->storage_age_ns, cases[i].seconds * NS_PER_S);
		assert_int_equal(config_user(config, 7)->storage_bytes, cases[i].bytes);
	}
}

TEST(a_value_with_two_readings_is_named_with_its_line)
{
	static const char *const cases[][2] = {
		{ "\nstorage-age = 1M\nstorage-per-user = 2048", "conf:2: \"storage-age = 1M\" is ambiguous" },
		{ "storage-age = 6 m", "minutes or months" },
		{ "storage-age = \" 30 \"", "no unit" },
		{ "storage-age = 1.000d", "decimals or thousands" },
		{ "[user 7]\nstorage-per-user = 2048", "no unit" },
		{ "storage-per-user = 1.500M", "decimals or thousands" },
		{ "trial-length = 30", "no unit" },
		{ "trial-length = 1M", "minutes or months" },
		{ "memory = 16.000M", "decimals or thousands" },
		{ "resolver-memory = 12.288M", "decimals or thousands" },
		{ "[user 7] storage-age = 1y", "conf:1: there is text after" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct failure failure;
		_cleanup_(config_freep) struct config *config = NULL;
		assert_int_equal(parse(cases[i][0], &config, &failure), 0);
		assert_non_null(config_ambiguity(config));
		assert_contains(config_ambiguity(config), cases[i][1]);
	}
}

TEST(a_damaged_configuration_is_refused_or_within_bounds)
{
	static const char good[] = "[limits]\nevents = 4\nfrequency = 5000\n[user 7]\nevents = 2\n";
	for (int i = 0; i < 3000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good, strlen(good));
		test_damage(&bytes);
		struct failure failure;
		_cleanup_(config_freep) struct config *config = NULL;
		if (config_parse("file", cursor_of(bytes.items, bytes.count), &config, &failure) < 0)
			assert_contains(failure.message, "file:");
		else
			assert_in_range(config_user(config, 7)->events, 1, MAX_EVENTS);
	}
}

TEST(the_commented_configuration_has_every_setting_at_its_default)
{
	_cleanup_vec_ byte_vec file = { 0 }, uncommented = { 0 };
	assert_int_equal(io_read_file(AT_FDCWD, SOURCE_DIRECTORY "/packaging/hotasmd.conf", MIB, &file), 0);
	struct cursor input = cursor_of(file.items, file.count), line;
	size_t count = 0;
	while (cursor_field(&input, '\n', &line)) {
		if (!cursor_accept(&line, "#") || line.left == 0 || line.at[0] == ' ')
			continue;
		vec_append(&uncommented, line.at, line.left + 1);
		count++;
	}
	struct failure failure;
	_cleanup_(config_freep) struct config *stated = NULL, *defaults = NULL;
	assert_int_equal(config_parse("file", cursor_of(uncommented.items, uncommented.count), &stated, &failure), 0);
	assert_int_equal(parse("", &defaults, &failure), 0);
	assert_memory_equal(config_user(stated, 7), config_user(defaults, 7), sizeof(struct user_limits));
	assert_memory_equal(config_machine(stated), config_machine(defaults), sizeof(struct machine_limits));
	/* One field, the largest profile, is derived. */
	assert_int_equal(count + 1, (sizeof(struct user_limits) + sizeof(struct machine_limits)) / sizeof(uint64_t));
}
