#include "tests/unit/test.h"

#include "daemon/service/gate.h"

TEST(unread_replies_and_slow_requests_count_against_their_user)
{
	struct failure failure;
	_cleanup_(config_freep) struct config *config = NULL;
	assert_int_equal(config_parse("", cursor_of_text("requests-per-second = 1"), &config, &failure), 0);
	struct service service = { .config = config };
	struct account account = { .unread_reply_bytes = MAX_UNREAD_REPLY_BYTES };
	assert_int_equal(gate_admit_request(&service, &account, true, &failure), 0);
	account.unread_reply_bytes++;
	assert_int_equal(gate_admit_request(&service, &account, true, &failure), -ENOBUFS);

	account.unread_reply_bytes = 0;
	gate_charge_time(&service, &account, MAX_REQUEST_CPU_NS - 1);
	assert_int_equal(gate_admit_request(&service, &account, false, &failure), 0);
	gate_charge_time(&service, &account, 1000 * MAX_REQUEST_CPU_NS);
	assert_int_equal(gate_admit_request(&service, &account, false, &failure), -EAGAIN);
	assert_contains(failure.message, "\"requests-per-second\"");
}
