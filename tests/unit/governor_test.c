/* The budget of samples, on a machine larger than any that the tests run on. */
#include <jansson.h>
#include <sys/socket.h>

#include "tests/unit/test.h"

#include "tests/unit/replay.h"

#include "daemon/sampler/collectors/governor.h"

#define CPUS 128
#define FREQUENCY_HZ 20000
#define PERIOD_NS (NS_PER_S / FREQUENCY_HZ)

extern const char first_sled[], second_sled[];

/* Replays a second in which so many CPUs are busy, a quarter of them in the second sled. With `is_early`, the backend
 * thins the samples itself, as bpf does, by what it was told 10 ms before. Returns how many were kept. */
static uint64_t replay_second(struct governor *governor, struct resolver *resolver, uint64_t second, unsigned busy,
			      bool is_early)
{
	uint64_t kept = 0;
	unsigned sampling_shift = 0;
	for (uint64_t tick = 0; tick < FREQUENCY_HZ; tick++) {
		if (is_early && tick % (FREQUENCY_HZ / 100) == 0)
			sampling_shift = (unsigned)__builtin_ctz(governor->ratio);
		for (unsigned cpu = 0; cpu < busy; cpu++) {
			struct sample sample = { .time_ns = second * NS_PER_S + tick * PERIOD_NS + cpu,
						 .address = (uintptr_t)(cpu % 4 ? first_sled : second_sled),
						 .sampling_shift = sampling_shift };
			uint32_t stands_for =
				test_random(1U << sampling_shift) == 0 ? governor_admit(governor, &sample) : 0;
			if (stands_for)
				replay_sample(resolver, sample.time_ns, sample.address, stands_for * PERIOD_NS);
			kept += stands_for > 0;
		}
	}
	return kept;
}

static double weight_of(const json_t *report, size_t method)
{
	const json_t *row = json_array_get(json_object_get(report, "methods"), method);
	return json_number_value(json_array_get(json_object_get(row, "weight"), 0));
}

TEST(a_stream_from_128_cpus_is_held_to_the_budget_and_keeps_its_shares)
{
	for (int is_early = 0; is_early <= 1; is_early++) {
		struct governor governor = GOVERNOR(DEFAULT_SAMPLES_PER_SECOND);
		struct resolver *resolver = replay_begin("replayed");
		assert_int_equal(replay_second(&governor, resolver, 0, 16, is_early), 16 * FREQUENCY_HZ);
		assert_in_range(replay_second(&governor, resolver, 1, CPUS, is_early), DEFAULT_SAMPLES_PER_SECOND / 2,
				DEFAULT_SAMPLES_PER_SECOND);
		assert_in_range(governor_kept_per_second(&governor), 300000, 340000);

		/* Another user's trial takes most of the budget; then the target calms down. */
		governor.allowed_per_second = 50000;
		assert_in_range(replay_second(&governor, resolver, 2, CPUS, is_early), 25000, 55000);
		governor.allowed_per_second = DEFAULT_SAMPLES_PER_SECOND;
		replay_second(&governor, resolver, 3, 4, is_early);
		assert_int_equal(governor.ratio, 1);

		_cleanup_vec_ byte_vec profile = { 0 };
		replay_end(resolver, 4 * NS_PER_S, &profile);
		struct view view = VIEW_DEFAULTS;
		view.format = FORMAT_JSON;
		_cleanup_free_ char *text = replay_render(&profile, &view);
		json_t *report = json_loads(text, 0, NULL);
		double cpu_ns = (16.0 + 2 * CPUS + 4) * NS_PER_S;
		assert_in_range(1000 * weight_of(report, 0) / cpu_ns, 742, 758);
		assert_in_range(1000 * weight_of(report, 1) / cpu_ns, 245, 255);
		json_decref(report);
	}
}

TEST(a_lowered_frequency_is_warned_about_and_a_kept_one_is_not)
{
	int sockets[2];
	char sent[1024] = "";
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), 0);
	_cleanup_close_ int ours = sockets[0], theirs = sockets[1];
	struct send_queue *queue = send_queue_new(MIB);
	struct governor governor = GOVERNOR(DEFAULT_SAMPLES_PER_SECOND);
	struct resolver *resolver = replay_begin("replayed");
	replay_second(&governor, resolver, 0, 24, false);
	governor_warn(&governor, FREQUENCY_HZ, queue);
	assert_int_equal(send_queue_queued_bytes(queue), 0);

	replay_second(&governor, resolver, 1, CPUS, false);
	governor_warn(&governor, FREQUENCY_HZ, queue);
	send_queue_flush(queue, ours);
	assert_true(read(theirs, sent, sizeof(sent) - 1) > 0);
	assert_contains(sent + sizeof(struct record_header) + sizeof(struct warning_record),
			"one sample in 8, or 2500 Hz");
	send_queue_free(queue);
	resolver_free(resolver);
}
