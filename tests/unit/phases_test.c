/* A trial's timeline, and its boundaries on their way through resolvers and the merger into the profile. */
#include "tests/unit/test.h"

#include "common/profile_check.h"
#include "daemon/sampler/timeline.h"
#include "tests/unit/phased_trial.h"

static struct timeline timeline_of(uint64_t delay_ns, uint64_t duration_ns)
{
	_cleanup_free_ struct trial_spec *spec = xcalloc(1, sizeof(*spec));
	spec->delay_ns = delay_ns;
	spec->duration_ns = duration_ns;
	spec->limits.trial_ns = 1000;
	struct timeline timeline;
	timeline_init(&timeline, spec, 5000);
	return timeline;
}

TEST(a_pause_puts_off_the_duration_but_neither_the_delay_nor_the_limit)
{
	struct timeline timeline = timeline_of(100, 300);
	timeline_advance(&timeline, 5050, true, "");
	assert_int_equal(timeline.begin_ns, 5100);
	assert_int_equal(timeline.end_ns, 6000);
	assert_int_equal(timeline_running_ns(&timeline, 5150), 0);
	timeline_advance(&timeline, 5200, false, "");
	assert_int_equal(timeline.end_ns, 5500);
	assert_true(timeline_ends_by_duration(&timeline));
	assert_int_equal(timeline_running_ns(&timeline, 9000), 300);

	timeline_advance(&timeline, 5250, true, "");
	timeline_advance(&timeline, 5300, true, "marked in the pause");
	timeline_advance(&timeline, 5900, false, timeline.latest.phase);
	assert_int_equal(timeline.end_ns, 6000);
	assert_false(timeline_ends_by_duration(&timeline));
	assert_int_equal(timeline_running_ns(&timeline, 9000), 150);
	assert_int_equal(timeline_paused_ns(&timeline, 9000), 750);
	assert_string_equal(timeline.latest.phase, "marked in the pause");
}

TEST(a_trial_with_all_its_marks_can_still_be_resumed)
{
	struct timeline timeline = timeline_of(0, 0);
	struct failure failure;
	assert_int_equal(timeline_check_switch(&timeline, true, "", MAX_MARKS - 1, &failure), 1);
	assert_int_equal(timeline_check_switch(&timeline, true, "", MAX_MARKS, &failure), -E2BIG);
	timeline_advance(&timeline, 5100, true, "load");
	assert_true(timeline.latest.is_mark);
	assert_int_equal(timeline_check_switch(&timeline, true, "query", MAX_MARKS, &failure), -E2BIG);
	assert_contains(failure.message, "at most 10000 marks");
	assert_int_equal(timeline_check_switch(&timeline, true, "load", MAX_MARKS, &failure), 0);
	assert_int_equal(timeline_check_switch(&timeline, false, "load", MAX_MARKS, &failure), 1);
	timeline_advance(&timeline, 5200, false, "load");
	assert_false(timeline.latest.is_mark);
}

TEST(every_sample_keeps_its_phase_and_time_however_resolvers_come_and_go)
{
	size_t samples = 0;
	for (int round = 0; round < 100; round++) {
		uint8_t steps[120];
		for (size_t i = 0; i < sizeof(steps); i++)
			steps[i] = (uint8_t)test_random(256);
		samples += phased_trial_check(cursor_of(steps, (size_t)round + 20));
	}
	assert_true(samples > 500);
}

static Hotasm__Profile *unpack_end(struct resolver *resolver, uint64_t elapsed_ns)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, elapsed_ns, &bytes);
	return hotasm__profile__unpack(NULL, bytes.count, bytes.items);
}

TEST(an_ordinary_trial_lists_no_epochs)
{
	struct resolver *resolver = replay_new("worker", false, -1, -1);
	replay_record(resolver, RECORD_BOUNDARY, &(struct boundary_record){ .is_first = true },
		      sizeof(struct boundary_record), -1);
	replay_sample(resolver, 5, 0x1000, 1);
	Hotasm__Profile *profile = unpack_end(resolver, 10);
	assert_int_equal(profile->n_count_buckets, 1);
	assert_int_equal(profile->n_epochs + profile->n_count_epochs, 0);
	hotasm__profile__free_unpacked(profile, NULL);
}

/* What profile_check() says while a field has another value. */
#define check_with(profile, field, value) \
	({ \
		__auto_type before_ = (field); \
		(field) = (value); \
		const char *wrong_ = profile_check(profile, 1); \
		(field) = before_; \
		wrong_ ? wrong_ : ""; \
	})

TEST(epochs_that_overlap_or_miscount_their_pauses_are_refused)
{
	struct resolver *resolver = replay_new("worker", false, -1, -1);
	const struct boundary_record pause = { 10, 0, true }, resume = { 30, 20, .phase = "later" };
	replay_sample(resolver, 5, 0x1000, 1);
	replay_record(resolver, RECORD_BOUNDARY, &pause, sizeof(pause), -1);
	replay_record(resolver, RECORD_BOUNDARY, &resume, sizeof(resume), -1);
	Hotasm__Profile *profile = unpack_end(resolver, 40);
	assert_null(profile_check(profile, 1));
	assert_int_equal(profile->elapsed_ns, 20);
	Hotasm__Epoch *second = profile->epochs[1];
	assert_string_equal(check_with(profile, second->label, 9999), "epochs");
	assert_string_equal(check_with(profile, second->paused_ns, 19), "epochs");
	assert_string_equal(check_with(profile, second->end_ns, 30), "epochs");
	assert_string_equal(check_with(profile, second->end_ns, UINT64_MAX), "epochs");
	assert_string_equal(check_with(profile, profile->epochs[0]->end_ns, 31), "epochs");
	assert_string_equal(check_with(profile, profile->count_epochs[0], 2), "counts");
	assert_string_equal(check_with(profile, profile->n_count_epochs, 0), "counts");
	assert_string_equal(check_with(profile, profile->n_epochs, 1), "counts");
	hotasm__profile__free_unpacked(profile, NULL);
}
