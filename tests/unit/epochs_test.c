#include "tests/unit/test.h"

#include "daemon/resolver/profile/epochs.h"

static void add_one(struct epochs *epochs, uint64_t time_ns, uint32_t stack)
{
	epochs_add(epochs, time_ns, (struct count_row){ .stack = stack, .samples = 1, .weight = 5 });
}

static uint64_t samples_in(struct epoch_range range)
{
	uint64_t samples = 0;
	vec_foreach(epoch, &range)
		vec_foreach(run, &epoch->runs)
			count_run_foreach(reader, run)
				samples += reader.row.samples;
	return samples;
}

TEST(packed_counts_come_back_in_order_and_added_up)
{
	enum {
		ROWS = 500
	};
	struct count_row rows[ROWS];
	_cleanup_vec_ count_row_vec backwards = { 0 }, even = { 0 };
	for (uint32_t i = 0; i < ROWS; i++) {
		rows[i] = (struct count_row){ UINT32_MAX >> test_random(32),      i + 1 < ROWS ? i * i : UINT32_MAX,
					      (uint16_t)test_random(2),           (uint16_t)test_random(2),
					      (uint32_t)test_random(2),           test_random(4),
					      UINT64_MAX >> (1 + test_random(63)) };
		vec_insert(&backwards, 0, rows[i]);
		if (i % 2 == 0)
			vec_add(&even, rows[i]);
	}
	struct count_run run = count_run_pack(0, &backwards), other = count_run_pack(0, &even);
	count_run_absorb(&run, &other);
	size_t count = 0;
	count_run_foreach(reader, &run) {
		struct count_row wanted = rows[count];
		wanted.samples *= 2 - count % 2;
		wanted.weight *= 2 - count % 2;
		assert_memory_equal(&reader.row, &wanted, sizeof(wanted));
		count++;
	}
	assert_int_equal(count, ROWS);
	assert_int_equal(run.row_count, ROWS);
	vec_free(&run.packed);
}

TEST(buckets_merge_and_checkpoints_join_without_losing_a_sample)
{
	_cleanup_(epochs_clear) struct epochs epochs;
	epochs_init(&epochs);
	for (uint64_t second = 0; second < 3600; second++) {
		add_one(&epochs, second * NS_PER_S, (uint32_t)second % 3);
		if (second % 5 == 4) {
			epochs_seal(&epochs, second * NS_PER_S, BOUNDARY_PASSING);
			epochs_join(&epochs);
		}
	}
	assert_int_equal(epochs_since(&epochs, 0).count, 1);
	assert_int_equal(samples_in(epochs_since(&epochs, 0)), 3600);
	assert_in_range(epochs.row_count, 3 * MAX_BUCKETS / 2, 3 * MAX_BUCKETS);
}

TEST(a_timeline_that_many_stacks_made_coarse_says_so)
{
	_cleanup_(catalog_clear) struct catalog catalog;
	_cleanup_(epochs_clear) struct epochs epochs;
	catalog_init(&catalog, DEFAULT_NAME_BYTES);
	epochs_init(&epochs);
	/* A long trial has wide buckets too, but as many as any other. */
	const uint64_t step_ns = 100 * NS_PER_US;
	for (uint32_t stack = 0; stack < MAX_COUNT_ROWS + MAX_COUNT_ROWS / 8; stack++) {
		if (stack == MAX_COUNT_ROWS)
			epochs_warn(&epochs, &catalog);
		add_one(&epochs, stack * step_ns, stack);
	}
	assert_int_equal(catalog.warnings.count, 0);
	epochs_warn(&epochs, &catalog);
	assert_int_equal(catalog.warnings.count, 1);
	assert_contains(catalog_text(&catalog, catalog.warnings.items[0].message), "steps of 204.8 s");
}

TEST(epochs_keep_their_labels_and_exact_times_and_a_pause_counts_nowhere)
{
	const uint64_t day_ns = NS_PER_S * 24 * 3600;
	_cleanup_(epochs_clear) struct epochs epochs;
	epochs_init(&epochs);
	add_one(&epochs, 5, 1);
	epochs_mark(&epochs, 1234567, "load");
	add_one(&epochs, 2000000, 2);
	epochs_seal(&epochs, 3000000, BOUNDARY_PASSING);
	epochs_pause(&epochs, NS_PER_S);
	add_one(&epochs, 2 * NS_PER_S, 3);
	epochs_seal(&epochs, 3 * NS_PER_S, BOUNDARY_PASSING);
	epochs_mark(&epochs, 4 * NS_PER_S, "query");
	epochs_resume(&epochs, day_ns);
	add_one(&epochs, day_ns + NS_PER_S / 2, 4);
	epochs_seal(&epochs, day_ns + NS_PER_S, BOUNDARY_PASSING);
	epochs_join(&epochs);

	struct epoch_range all = epochs_since(&epochs, 0);
	assert_int_equal(all.count, 3);
	assert_null(all.items[0].label);
	assert_string_equal(all.items[1].label, "load");
	assert_int_equal(all.items[1].start_ns, 1234567);
	assert_int_equal(all.items[1].end_ns, NS_PER_S);
	assert_string_equal(all.items[2].label, "query");
	assert_int_equal(all.items[2].start_ns, day_ns);
	assert_int_equal(all.items[2].paused_ns, day_ns - NS_PER_S);
	assert_int_equal(samples_in(all), 3);
	assert_int_equal(epoch_range_running_ns(all), 2 * NS_PER_S);
	assert_int_equal(all.items[2].runs.items->bucket * epochs.bucket_ns, NS_PER_S * 3 / 2);
}

TEST(intervals_add_up_with_no_sample_twice_however_late_it_comes)
{
	_cleanup_(epochs_clear) struct epochs epochs;
	epochs_init(&epochs);
	uint64_t now = NS_PER_S, fetched_ns = 0, added = 0, fetched = 0;
	for (int i = 0; i < 2000; i++) {
		now += test_random(2) * test_random(NS_PER_S);
		for (uint64_t left = test_random(3); left > 0; left--, added++)
			add_one(&epochs, now - test_random(NS_PER_S), (uint32_t)test_random(4));
		bool is_fetch = i == 1999 || test_random(3) == 0;
		epochs_seal(&epochs, now, is_fetch ? BOUNDARY_LASTING : BOUNDARY_PASSING);
		epochs_join(&epochs);
		if (!is_fetch)
			continue;
		struct epoch_range news = epochs_since(&epochs, fetched_ns);
		fetched += samples_in(news);
		if (news.count > 0)
			fetched_ns = news.items[news.count - 1].end_ns;
	}
	assert_int_equal(fetched, added);
}

TEST(buckets_stay_fine_for_months_while_old_epochs_are_dropped)
{
	const uint64_t step_ns = 30 * NS_PER_S, kept_ns = 300 * NS_PER_S;
	_cleanup_(epochs_clear) struct epochs epochs;
	epochs_init(&epochs);
	for (uint64_t now = step_ns; now <= NS_PER_S * 90 * 24 * 3600; now += step_ns) {
		add_one(&epochs, now - 1, 1);
		epochs_seal(&epochs, now, BOUNDARY_LASTING);
		epochs_drop_before(&epochs, now - MIN(now, kept_ns));
	}
	assert_int_equal(epochs.bucket_ns, 16 * FIRST_BUCKET_NS);
	assert_int_equal(epochs.row_count, kept_ns / step_ns);
	assert_int_equal(epoch_range_running_ns(epochs_since(&epochs, 0)), kept_ns);
}

TEST(stacks_that_only_dropped_epochs_reached_are_freed)
{
	_cleanup_(epochs_clear) struct epochs epochs;
	epochs_init(&epochs);
	struct stack_table *table = &epochs.stacks;
	uint32_t outer = stack_table_add(table, 10, 0);
	_cleanup_vec_ u32_vec held = { 0 };
	for (uint32_t second = 1; second <= 4; second++) {
		uint32_t stack = stack_table_add(table, second, outer);
		add_one(&epochs, second * NS_PER_S - 1, stack);
		if (second == 2)
			vec_add(&held, stack);
		if (second < 4)
			epochs_seal(&epochs, second * NS_PER_S, BOUNDARY_LASTING);
	}
	assert_false(epochs_compact_stacks(&epochs, &held));
	epochs_drop_before(&epochs, 2 * NS_PER_S);
	assert_true(epochs_compact_stacks(&epochs, &held));
	assert_int_equal(stack_table_count(table), 5);
	assert_int_equal(stack_table_get(table, held.items[0]).location, 2);
	epochs_seal(&epochs, 4 * NS_PER_S, BOUNDARY_LASTING);
	for (uint32_t i = 0; i < 2; i++) {
		struct stack_node node =
			stack_table_get(table, count_run_read(epochs.list.items[i].runs.items).row.stack);
		assert_int_equal(node.location, 3 + i);
		assert_int_equal(stack_table_get(table, node.parent).location, 10);
	}
}
