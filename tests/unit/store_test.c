#include <fcntl.h>

#include "tests/unit/test.h"

#include "common/os/io.h"
#include "daemon/sampler/resolvers/profile_sink.h"
#include "daemon/service/trials/store.h"

#define PROFILE_BYTES (3 * 4096)

static struct store *open_store(void)
{
	struct store *store;
	struct failure failure;
	assert_int_equal(store_open(test_directory(), &store, &failure), 0);
	return store;
}

/* Stores a trial as the service and a sampler do. */
static void add_trial(struct store *store, uint64_t id)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	Hotasm__StoredTrial record = HOTASM__STORED_TRIAL__INIT;
	trial.id = id;
	record.trial = &trial;
	assert_int_equal(store_save(store, &record), 0);

	struct {
		uint64_t size;
		uint8_t data[PROFILE_BYTES];
	} stream = { PROFILE_BYTES };
	for (size_t i = 0; i < PROFILE_BYTES; i++)
		stream.data[i] = (uint8_t)(1 + test_random(255));
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	_cleanup_close_ int from = ends[0], to = ends[1];
	assert_int_equal(io_write_all(to, &stream, sizeof(stream)), 0);
	struct profile_sink sink = PROFILE_SINK(store_fd(store), id, PROFILE_BYTES);
	assert_int_equal(profile_sink_read(&sink, from), 1);
}

static void count_record(void *count, const Hotasm__StoredTrial *record)
{
	++*(size_t *)count;
}

static size_t load(struct store *store)
{
	size_t count = 0;
	store_load(store, count_record, &count);
	return count;
}

static bool exists(const struct store *store, const char *name)
{
	return faccessat(store_fd(store), name, F_OK, 0) == 0;
}

/* As a power failure leaves a file: cut short, or with a page that was never written. */
static void tear(const struct store *store, const char *name, uint64_t offset, bool is_cut)
{
	static const uint8_t page[4096];
	_cleanup_close_ int fd = openat(store_fd(store), name, O_WRONLY);
	if (is_cut)
		assert_int_equal(ftruncate(fd, (off_t)offset), 0);
	else
		assert_int_equal(pwrite(fd, page, sizeof(page), (off_t)offset), sizeof(page));
}

TEST(a_profile_that_a_power_failure_tore_is_removed_and_a_whole_one_stays)
{
	static const uint64_t offsets[] = { 0, 20, 4096, 8192 };
	struct store *store = open_store();
	add_trial(store, 1);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(offsets); i++) {
		add_trial(store, 2);
		tear(store, "2.profile", offsets[i / 2], i % 2);
		assert_int_equal(load(store), 2);
		assert_true(exists(store, "1.profile") && !exists(store, "2.profile"));
	}
	store_free(store);
}

TEST(a_trial_whose_record_never_reached_the_disk_leaves_no_file)
{
	struct store *store = open_store();
	for (uint64_t id = 1; id <= 4; id++)
		add_trial(store, id);
	tear(store, "1.trial", 0, true);
	tear(store, "2.trial", 0, false);
	unlinkat(store_fd(store), "3.trial", 0);
	assert_int_equal(load(store), 1);
	assert_false(exists(store, "1.trial") || exists(store, "2.trial"));
	assert_false(exists(store, "1.profile") || exists(store, "2.profile") || exists(store, "3.profile"));
	assert_true(exists(store, "4.profile"));
	store_free(store);
}
