#include "tests/unit/phased_trial.h"

#include "daemon/sampler/timeline.h"

#define MAX_STEPS 1000

struct taken_sample {
	uint64_t running_ns;
	char phase[2];
	bool is_found;
};

struct phased_trial {
	struct timeline timeline;
	uint64_t now_ns;
	struct resolver *resolvers[2]; /* either may be NULL */
	struct merger *merger;
	uint64_t part_count;
	VEC(struct taken_sample) samples;
};

static void announce(struct phased_trial *trial, bool is_paused, const char *phase)
{
	const struct boundary_record *boundary = &trial->timeline.latest;
	timeline_advance(&trial->timeline, trial->now_ns, is_paused, phase);
	for (size_t i = 0; i < ARRAY_SIZE(trial->resolvers); i++)
		if (trial->resolvers[i])
			replay_record(trial->resolvers[i], RECORD_BOUNDARY, boundary, sizeof(*boundary), -1);
	struct record_header header = { sizeof(*boundary), RECORD_BOUNDARY };
	int r = merger_handle(trial->merger, &header, cursor_of(boundary, sizeof(*boundary)), NULL, NULL);
	assert(r == 0);
}

/* Each sample has a thread of its own, by which it is found again. */
static void add_sample(struct phased_trial *trial, struct resolver **resolver)
{
	struct boundary_record latest = trial->timeline.latest;
	if (!*resolver) {
		*resolver = replay_new("worker", false, -1, -1);
		latest.is_first = true;
		replay_record(*resolver, RECORD_BOUNDARY, &latest, sizeof(latest), -1);
	}
	if (latest.is_paused)
		return;
	vec_add(&trial->samples, { timeline_running_ns(&trial->timeline, trial->now_ns), { latest.phase[0] } });
	uint32_t number = (uint32_t)trial->samples.count;
	replay_thread(*resolver, number + 1, number, "sampled");
	struct sample_record sample = { .thread = number + 1, .time_ns = trial->now_ns++, .weight = 1 };
	replay_record(*resolver, RECORD_SAMPLE, &sample, sizeof(sample), -1);
}

static void retire(struct phased_trial *trial, struct resolver **resolver)
{
	if (!*resolver)
		return;
	_cleanup_vec_ byte_vec part = { 0 };
	replay_end(take_ptr(*resolver), trial->now_ns, &part);
	replay_part(trial->merger, trial->part_count++, cursor_of(part.items, part.count));
}

static void take_step(struct phased_trial *trial, uint8_t step)
{
	static const uint64_t waits_ns[] = { 0, 1, 70 * NS_PER_MS, 3 * NS_PER_S };
	const struct boundary_record *latest = &trial->timeline.latest;
	trial->now_ns += waits_ns[step & 3];
	unsigned choice = step >> 2 & 1, action = step >> 3;
	if (action < 16)
		add_sample(trial, &trial->resolvers[choice]);
	else if (action < 22)
		announce(trial, latest->is_paused, (char[]){ (char)('a' + action % 3), '\0' });
	else if (action < 29)
		announce(trial, action < 24, latest->phase);
	else
		retire(trial, &trial->resolvers[choice]);
}

static void check_row(struct phased_trial *trial, const struct profile *profile, size_t row)
{
	const Hotasm__Profile *data = replay_message(profile);
	struct taken_sample *sample = &trial->samples.items[data->threads[data->count_threads[row]]->tid - 1];
	assert(!sample->is_found && data->count_samples[row] == 1);
	sample->is_found = true;
	assert(data->count_buckets[row] == sample->running_ns / data->bucket_ns);
	if (data->n_epochs == 0) {
		assert(!sample->phase[0]);
		return;
	}
	const Hotasm__Epoch *epoch = data->epochs[data->n_count_epochs ? data->count_epochs[row] : 0];
	assert(streq(profile_string(profile, epoch->label), sample->phase));
	assert(epoch->start_ns - epoch->paused_ns <= sample->running_ns);
	assert(sample->running_ns < epoch->end_ns - epoch->paused_ns);
}

size_t phased_trial_check(struct cursor steps)
{
	struct phased_trial trial = { { .end_ns = UINT64_MAX, .limit_ns = UINT64_MAX },
				      .merger = replay_merger_new(1) };
	for (size_t i = 0; i < MIN(steps.left, MAX_STEPS); i++)
		take_step(&trial, steps.at[i]);
	for (size_t i = 0; i < ARRAY_SIZE(trial.resolvers); i++)
		retire(&trial, &trial.resolvers[i]);

	uint64_t running_ns = timeline_running_ns(&trial.timeline, trial.now_ns);
	_cleanup_vec_ byte_vec sum = { 0 };
	replay_merge(trial.merger, (struct checkpoint_record){ running_ns, .time_ns = trial.now_ns }, &sum);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(sum.items, sum.count), 1);
	assert(profile);
	size_t rows = replay_message(profile)->n_count_buckets;
	assert(rows == trial.samples.count && replay_message(profile)->elapsed_ns == running_ns);
	for (size_t row = 0; row < rows; row++)
		check_row(&trial, profile, row);
	merger_free(trial.merger);
	vec_free(&trial.samples);
	return rows;
}
