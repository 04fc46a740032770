#include "tests/unit/test.h"

#include "client/commands/push/request_queue.h"
#include "client/commands/push/retry.h"

typedef int header_parser(header_vec *headers, struct cursor input, struct failure *failure);

/* The headers as "name=value|", or else the failure. */
static void assert_parses(header_parser *parse, const char *input, const char *expected)
{
	_cleanup_(headers_clear) header_vec headers = { 0 };
	struct failure failure = { "" };
	char text[256] = "";
	if (parse(&headers, cursor_of_text(input), &failure) < 0) {
		assert_contains(failure.message, expected);
		assert_null(strstr(failure.message, "secret"));
		return;
	}
	vec_foreach(header, &headers)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s=%s|", header->name, header->value);
	assert_string_equal(text, expected);
}

TEST(a_file_of_headers_reads_the_same_however_it_was_saved)
{
	static const char *const files[] = {
		"Authorization: Bearer a:b\nX-Tenant: 7\n",
		"Authorization:Bearer a:b\nX-Tenant:7",
		"\357\273\277Authorization: Bearer a:b\r\nX-Tenant: 7\r\n",
		"# the store\n\n \t\n  Authorization \t:  Bearer a:b  \nX-Tenant: 1\nx-tenant: 7\n\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_parses(headers_parse_file, files[i], "Authorization=Bearer a:b|X-Tenant=7|");
	assert_parses(headers_parse_file, "# none\n", "it has no header");
	assert_parses(headers_parse_file, "A: 1\n\nsecret\n", "line 3: a header has no colon");
	assert_parses(headers_parse_file, "# the store\rA: secret\r", "line 1: it ends with CR alone");
}

TEST(headers_from_the_environment_are_percent_decoded)
{
	assert_parses(headers_parse_list, " a = Basic%20dTpw+/== ,,b=x%2cy%25,c=, ", "a=Basic dTpw+/==|b=x,y%|c=|");
	assert_parses(headers_parse_list, "a=1,secret", "entry 2: it has no \"=\"");
	assert_parses(headers_parse_list, "a=secret%2", "two hex digits");
	assert_parses(headers_parse_list, "a=secret%+1", "two hex digits");
}

TEST(no_header_can_split_a_request_and_no_refusal_quotes_one)
{
	assert_parses(headers_parse_list, "a=secret%0d%0aHost: elsewhere", "line break");
	assert_parses(headers_parse_list, "a=secret%00", "line break");
	assert_parses(headers_parse_line, "a: secret\nHost: elsewhere", "line break");
	assert_parses(headers_parse_line, "a\nsecret: 1", "name");
	assert_parses(headers_parse_line, "Bearer secret: 1", "name");
	assert_parses(headers_parse_line, ": secret", "name");
	assert_parses(headers_parse_line, "content-length: 0", "Content-Length is for push itself");
	assert_parses(headers_parse_line, "TRANSFER-ENCODING: chunked", "Transfer-Encoding is for push itself");
}

TEST(any_printable_value_survives_percent_encoding)
{
	for (int i = 0; i < 2000; i++) {
		char value[34] = "x", list[128] = "k=x";
		for (size_t n = 1 + test_random(30), at = 1; at <= n; at++) {
			char c = value[at] = (char)(at == n ? 'x' : ' ' + test_random(95));
			if (c == ',' || c == '%' || test_random(2))
				snprintf(list + strlen(list), 4, "%%%02x", c);
			else
				list[strlen(list)] = c;
		}
		_cleanup_free_ char *expected = xasprintf("k=%s|", value);
		assert_parses(headers_parse_list, list, expected);
	}
}

TEST(damaged_headers_are_refused_or_are_one_line_each)
{
	static const char *const good[] = { "A: Bearer one\r\n# two\nB: three\n", "A=Bearer%20one,B=%0b%2c%1a" };
	size_t accepted = 0;
	for (size_t i = 0; i < 4000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		_cleanup_(headers_clear) header_vec headers = { 0 };
		struct failure failure;
		vec_append(&bytes, good[i % 2], strlen(good[i % 2]));
		test_damage(&bytes);
		(i % 2 ? headers_parse_list : headers_parse_file)(&headers, cursor_of(bytes.items, bytes.count),
								  &failure);
		accepted += headers.count;
		vec_foreach(header, &headers)
			assert_true(header->name[0] && !strpbrk(header->name, ": \r\n") &&
				    !strpbrk(header->value, "\r\n"));
	}
	assert_true(accepted > 1000);
}

TEST(a_reply_that_repeats_a_header_is_masked)
{
	_cleanup_(headers_clear) header_vec headers = { 0 };
	_cleanup_vec_ byte_vec reply = { 0 };
	struct failure failure;
	static const char text[] = "tenant blue has no key xxblueyy, 7";
	assert_int_equal(headers_parse_list(&headers, cursor_of_text("t=blue,a=Bearer xxblueyy,n=7"), &failure), 0);
	vec_append(&reply, text, sizeof(text));
	headers_mask(&headers, &reply);
	assert_string_equal(reply.items, "tenant **** has no key ********, 7");
}

TEST(only_the_statuses_that_otlp_names_are_retried)
{
	for (long status = 200; status < 600; status++) {
		struct http_reply reply = { .status = status, .retry_after_s = 7 };
		bool may_ask = status == 429 || status == 503;
		enum delivery expected = status < 300 ? DELIVERY_TAKEN : DELIVERY_REFUSED;
		if (may_ask || status == 502 || status == 504)
			expected = DELIVERY_TO_RETRY;
		assert_int_equal(retry_judge(&reply), expected);
		assert_int_equal(retry_asked_wait_ns(&reply), may_ask ? 7 * NS_PER_S : 0);
	}
	assert_int_equal(retry_judge(&(struct http_reply){ 0 }), DELIVERY_TO_RETRY);
	assert_int_equal(retry_judge(&(struct http_reply){ .is_overdue = true }), DELIVERY_UNCONFIRMED);
	assert_int_equal(retry_asked_wait_ns(&(struct http_reply){ .status = 429, .retry_after_s = INT64_MAX }),
			 MAX_RETRY_AFTER_S * NS_PER_S);
}

TEST(the_backoff_doubles_up_to_its_limit_and_is_spread)
{
	uint64_t longest_ns = FIRST_BACKOFF_NS;
	for (unsigned failures = 1; failures < 100; failures++) {
		assert_int_equal(retry_backoff_ns(failures, 0), longest_ns);
		assert_int_equal(retry_backoff_ns(failures, 1000), longest_ns - 1000);
		assert_in_range(retry_backoff_ns(failures, test_random(UINT64_MAX)), longest_ns / 2, longest_ns);
		longest_ns = MIN(2 * longest_ns, MAX_BACKOFF_NS);
	}
}

TEST(the_queue_stays_within_its_bytes_keeps_the_newest_in_order_and_counts_what_it_drops)
{
	struct request_queue queue = { .max_bytes = 4096 };
	uint64_t added = 0, sent = 0, dropped = 0, last_sent = 0;
	/* A request's number of samples is also its place in the order. */
	for (uint64_t number = 1; number <= 3000; number++) {
		struct export_request request = { .target = xstrdup("/"), .samples = number };
		(void)vec_at(&request.body, test_random(test_random(20) ? 1000 : 6000));
		added += number;
		dropped += request_queue_add(&queue, request);
		assert_int_equal(queue.requests.items[queue.requests.count - 1].samples, number);
		size_t held = 0;
		vec_foreach(waiting, &queue.requests)
			held += waiting->body.capacity;
		assert_true(held <= queue.max_bytes || queue.requests.count == 1);
		if (test_random(3))
			continue;
		request = request_queue_take(&queue);
		assert_true(request.samples > last_sent);
		if (test_random(2)) {
			dropped += request_queue_put_back(&queue, request);
			assert_int_equal(queue.requests.items[0].samples, request.samples);
			continue;
		}
		sent += last_sent = request.samples;
		export_request_clear(&request);
	}
	assert_true(sent > 0 && dropped > 0);
	assert_int_equal(sent + dropped + request_queue_clear(&queue), added);
}
