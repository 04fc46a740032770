/* The window of a trial with --keep, its cuts, and the totals of a profile that starts at one. */
#include "tests/unit/test.h"

#include "common/os/clock.h"
#include "daemon/resolver/profile/epochs.h"
#include "daemon/resolver/thread_totals.h"
#include "daemon/sampler/window.h"
#include "tests/unit/replay.h"

#define KEEP_NS (32 * NS_PER_S)
#define STEP_NS (2 * NS_PER_S)
#define MOST_CUTS (18 + MAX_RANGE_STARTS)

/* A sampler's window, and the lists that a resolver and a merger keep by its records. */
struct model {
	struct window window;
	struct epochs epochs;
	boundary_vec boundaries;
	uint64_t time_ns, paused_ns, samples;
};

static void model_init(struct model *model, uint64_t keep_ns)
{
	*model = (struct model){ 0 };
	window_init(&model->window, keep_ns);
	epochs_init(&model->epochs);
	vec_at(&model->boundaries, 0);
}

static void model_clear(struct model *model)
{
	window_clear(&model->window);
	epochs_clear(&model->epochs);
	vec_free(&model->boundaries);
}

static void cross(struct model *model, bool is_paused)
{
	struct boundary_record boundary = { model->time_ns, model->paused_ns, is_paused };
	epochs_cross(&model->epochs, &boundary);
	vec_add(&model->boundaries, boundary);
}

/* Unless the trial is paused, this takes a sample. The cuts note the samples so far as if they were lost ones. */
static struct cut_record advance_and_cut(struct model *model, uint64_t ns, bool is_for_range)
{
	epochs_add(&model->epochs, model->time_ns, (struct count_row){ .samples = 1 });
	model->samples += !model->epochs.is_paused;
	model->time_ns += ns;
	model->paused_ns += model->epochs.is_paused ? ns : 0;
	struct cut cut = { model->time_ns, model->time_ns - model->paused_ns,
			   window_is_step_due(&model->window, model->time_ns), .totals.lost = { model->samples } };
	if (!cut.is_step && !is_for_range)
		return (struct cut_record){ 0 };
	cross(model, model->epochs.is_paused);
	struct cut_record record = window_cut(&model->window, &cut, 0);
	epochs_drop_before(&model->epochs, record.keep_from_ns);
	epochs_join_at(&model->epochs, record.undone_ns);
	boundaries_drop_before(&model->boundaries, record.keep_from_ns);
	boundaries_undo(&model->boundaries, record.undone_ns);
	return record;
}

static uint64_t samples_since(const struct model *model, uint64_t since_ns)
{
	uint64_t samples = 0;
	struct epoch_range range = epochs_since(&model->epochs, since_ns);
	vec_foreach(epoch, &range)
		vec_foreach(run, &epoch->runs)
			count_run_foreach(reader, run)
				samples += reader.row.samples;
	return samples;
}

TEST(however_often_ranges_are_fetched_the_cuts_are_few_and_each_starts_its_samples)
{
	for (uint64_t keep_ns = 0; keep_ns <= KEEP_NS; keep_ns += KEEP_NS) {
		_cleanup_(model_clear) struct model model;
		model_init(&model, keep_ns);
		for (int i = 0; i < 3000; i++) {
			if (!advance_and_cut(&model, 1 + test_random(100 * NS_PER_MS), test_random(4) > 0).time_ns)
				continue;
			assert_in_range(model.window.cuts.count, 2, MOST_CUTS);
			assert_int_equal(model.boundaries.count, model.window.cuts.count);
			assert_int_equal(model.epochs.list.count, model.window.cuts.count);
			const struct cut *since = window_find(&model.window, test_random(model.time_ns));
			struct checkpoint_record span = window_span(since, window_find(&model.window, UINT64_MAX));
			assert_int_equal(samples_since(&model, span.since_ns), span.events[0].lost);
			assert_int_equal(epoch_range_running_ns(epochs_since(&model.epochs, span.since_ns)),
					 span.elapsed_ns);
		}
		uint64_t held_ns = model.time_ns - window_find(&model.window, 0)->time_ns;
		if (keep_ns)
			assert_in_range(held_ns, KEEP_NS, KEEP_NS + STEP_NS + NS_PER_S);
		else
			assert_int_equal(held_ns, model.time_ns);
	}
}

TEST(a_long_pause_keeps_the_window_and_adds_nothing_but_frees_old_tasks)
{
	_cleanup_(model_clear) struct model model;
	model_init(&model, KEEP_NS);
	for (int i = 0; i < 100; i++)
		advance_and_cut(&model, STEP_NS, false);
	model.time_ns++;
	cross(&model, true);
	uint64_t start_ns = window_find(&model.window, 0)->time_ns, collected_ns = 0;
	for (int i = 0; i < 1000; i++) {
		struct cut_record record = advance_and_cut(&model, STEP_NS, i % 3 == 0);
		collected_ns = MAX(collected_ns, record.collect_before_ns);
	}
	assert_int_equal(window_find(&model.window, 0)->time_ns, start_ns);
	assert_int_equal(samples_since(&model, 0), KEEP_NS / STEP_NS);
	assert_in_range(model.boundaries.count, 1, MOST_CUTS);
	assert_in_range(model.time_ns - collected_ns, KEEP_NS, 3 * KEEP_NS);
}

TEST(a_threads_totals_count_from_the_cut_even_in_a_row_that_is_used_again)
{
	enum {
		LIVING = 1,
		ENDED_BEFORE,
		FREED,
		BORN_LATER
	};
	_cleanup_(thread_totals_clear) struct thread_totals totals = { 0 };
	_cleanup_vec_ thread_vec threads = { 0 }, since = { 0 };
	*vec_at(&threads, LIVING) = (struct thread){ 1, .cpu_ns = 100, .allocated_bytes = 1000 };
	*vec_at(&threads, ENDED_BEFORE) = (struct thread){ 1, .cpu_ns = 200, .left_ns = now_ns() };
	*vec_at(&threads, FREED) = (struct thread){ 1, .cpu_ns = 300 };
	thread_totals_cut(&totals, &(struct cut_record){ 10 }, &threads);

	threads.items[LIVING] = (struct thread){ 1, .cpu_ns = 107, .allocated_bytes = 1070, .allocation_ns = 15 };
	threads.items[FREED] = (struct thread){ 0 };
	thread_totals_collect(&totals, &threads);
	threads.items[FREED] = (struct thread){ 1, .cpu_ns = 8 };
	*vec_at(&threads, BORN_LATER) = (struct thread){ 1, .cpu_ns = 9, .left_ns = now_ns() + 1 };
	thread_totals_since(&totals, 10, 5, &threads, &since);
	assert_int_equal(since.items[LIVING].cpu_ns, 7);
	assert_int_equal(since.items[LIVING].allocated_bytes, 70);
	assert_int_equal(since.items[LIVING].allocation_ns, 5);
	assert_int_equal(since.items[ENDED_BEFORE].cpu_ns, 0);
	assert_int_equal(since.items[FREED].cpu_ns, 8);
	assert_int_equal(since.items[BORN_LATER].cpu_ns, 9);
}

static uint64_t samples_in_range(struct resolver *resolver, uint64_t since_ns, uint64_t until_ns)
{
	struct checkpoint_record record = { until_ns - since_ns, .time_ns = until_ns, .since_ns = since_ns,
					    .is_range = true };
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_checkpoint(resolver, record, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_int_equal(profile->elapsed_ns, until_ns - since_ns);
	uint64_t samples = 0;
	for (size_t row = 0; row < profile->count_rows; row++)
		samples += profile_count(profile, row).samples;
	return samples;
}

static uint64_t add_samples_around(struct resolver *resolver, uint64_t time_ns)
{
	uint64_t count = test_random(3);
	for (uint64_t i = 0; i < count; i++)
		replay_sample(resolver, time_ns - MIN(time_ns, NS_PER_MS) + test_random(2 * NS_PER_MS), 0, 1);
	return count;
}

/* The drain that finds a cut's place among the samples goes on beyond it, and only then is the range asked for. */
TEST(samples_that_follow_a_cut_are_only_in_the_next_range_however_soon_they_come)
{
	struct resolver *resolver = replay_new("worker", false, -1, -1);
	uint64_t since_ns = 0, unfetched = 0;
	for (int i = 0; i < 100; i++) {
		uint64_t until_ns = since_ns + 1 + test_random(NS_PER_S);
		uint64_t before = unfetched + add_samples_around(resolver, since_ns + (until_ns - since_ns) / 2);
		replay_cut(resolver, until_ns, since_ns);
		unfetched = add_samples_around(resolver, until_ns);
		assert_int_equal(samples_in_range(resolver, since_ns, until_ns), before);
		since_ns = until_ns;
	}
	/* The rest of a trial ends at no boundary. */
	replay_sample(resolver, since_ns, 0, 1);
	assert_int_equal(samples_in_range(resolver, since_ns, since_ns + 1), unfetched + 1);
	resolver_free(resolver);
}
