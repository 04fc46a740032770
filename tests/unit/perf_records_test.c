/* The parser of perf rings' records. */
#include "tests/unit/test.h"

#include "daemon/sampler/events/perf_records.h"

static void add_record(byte_vec *ring, uint32_t type, uint16_t misc, const byte_vec *body, uint64_t time_ns)
{
	const uint64_t trailer[] = { 7ULL << 32 | 7, time_ns, 1 }, padding = 0;
	size_t body_bytes = ALIGN_UP(body->count, 8);
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + body_bytes + sizeof(trailer)) };
	vec_append(ring, &header, sizeof(header));
	vec_append(ring, body->items, body->count);
	vec_append(ring, &padding, body_bytes - body->count);
	vec_append(ring, trailer, sizeof(trailer));
}

static void add_exec(byte_vec *ring, int32_t pid, const char *name, uint64_t time_ns)
{
	_cleanup_vec_ byte_vec body = { 0 };
	vec_append(&body, &pid, sizeof(pid));
	vec_append(&body, &pid, sizeof(pid));
	vec_append(&body, name, strlen(name) + 1);
	add_record(ring, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &body, time_ns);
}

TEST(an_exec_record_gives_back_its_pid_name_and_time)
{
	for (int round = 0; round < 200; round++) {
		char name[TASK_NAME_BYTES] = "";
		for (size_t i = test_random(sizeof(name)); i-- > 0;)
			name[i] = (char)(1 + test_random(255));
		int32_t pid = (int32_t)test_random(1 << 22);
		uint64_t time_ns = test_random(UINT64_MAX);
		_cleanup_vec_ byte_vec ring = { 0 };
		add_exec(&ring, pid, name, time_ns);

		struct cursor input = cursor_of(ring.items, ring.count);
		struct ring_record record;
		struct sideband_record sideband;
		assert_int_equal(perf_record_parse(&input, &record), 0);
		assert_int_equal(input.left, 0);
		assert_int_equal(perf_record_parse_sideband(&record, &sideband), 0);
		assert_int_equal(sideband.type, SIDEBAND_EXEC);
		assert_int_equal(sideband.pid, pid);
		assert_int_equal(sideband.time_ns, time_ns);
		assert_string_equal(sideband.text, name);
	}
}

TEST(a_damaged_record_is_refused_or_stays_inside_its_bytes)
{
	unsigned accepted = 0, refused = 0;
	for (int round = 0; round < 2000; round++) {
		_cleanup_vec_ byte_vec ring = { 0 };
		add_exec(&ring, 7, "a program's name", 1000);
		test_damage(&ring);
		struct cursor input = cursor_of(ring.items, ring.count);
		struct ring_record record;
		struct sideband_record sideband;
		if (perf_record_parse(&input, &record) < 0 || perf_record_parse_sideband(&record, &sideband) < 0) {
			refused++;
			continue;
		}
		accepted++;
		if (sideband.text)
			assert_true((const uint8_t *)strchr(sideband.text, '\0') < ring.items + ring.count);
	}
	assert_true(accepted > 100 && refused > 100);
}
