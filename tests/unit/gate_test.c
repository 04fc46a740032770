#include "tests/unit/test.h"

#include "daemon/service/policy/gate.h"

TEST(unread_replies_and_slow_requests_count_against_their_user)
{
	struct failure failure;
	_cleanup_(config_freep) struct config *config = NULL;
	assert_int_equal(config_parse("", cursor_of_text("requests-per-second = 1"), &config, &failure), 0);
	struct account account = { .unread_reply_bytes = MAX_UNREAD_REPLY_BYTES };
	assert_int_equal(gate_admit_request(config, &account, true, &failure), 0);
	account.unread_reply_bytes++;
	assert_int_equal(gate_admit_request(config, &account, true, &failure), -ENOBUFS);

	account.unread_reply_bytes = 0;
	gate_charge_time(config, &account, MAX_REQUEST_CPU_NS - 1);
	assert_int_equal(gate_admit_request(config, &account, false, &failure), 0);
	gate_charge_time(config, &account, 1000 * MAX_REQUEST_CPU_NS);
	assert_int_equal(gate_admit_request(config, &account, false, &failure), -EAGAIN);
	assert_contains(failure.message, "\"requests-per-second\"");
}

TEST(a_subordinate_uid_counts_towards_its_owner_whatever_else_the_file_holds)
{
	for (int i = 0; i < 1000; i++) {
		uid_t first = (uid_t)(1000 + test_random(1 << 30)), count = (uid_t)(1 + test_random(65536));
		_cleanup_free_ char *line = xasprintf("7:%u:%u\n", first, count);
		_cleanup_vec_ byte_vec text = { 0 };
		vec_append(&text, "8:1:2\n9:3:4", 11);
		test_damage(&text);
		vec_add(&text, '\n');
		vec_append(&text, line, strlen(line));
		struct accounts *accounts = accounts_new();
		accounts_parse_subordinates(accounts, cursor_of(text.items, text.count));
		assert_int_equal(accounts_get(accounts, first)->uid, 7);
		assert_int_equal(accounts_get(accounts, first + count - 1)->uid, 7);
		assert_int_equal(accounts_get(accounts, first - 1)->uid, first - 1);
		assert_int_equal(accounts_get(accounts, first + count)->uid, first + count);
		accounts_free(accounts);
	}
}
