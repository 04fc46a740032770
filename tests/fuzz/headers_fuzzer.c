/* The input is a file of headers, OTEL_EXPORTER_OTLP_HEADERS, a --header, and a reply that is to be masked. */
#include "tests/fuzz/fuzz.h"

#include "client/commands/push/headers.h"

typedef int header_parser(header_vec *headers, struct cursor input, struct failure *failure);

static void check(header_parser *parse, struct cursor input)
{
	_cleanup_(headers_clear) header_vec headers = { 0 };
	struct failure failure;
	parse(&headers, input, &failure);
	assert(headers.count <= MAX_HEADERS);
	vec_foreach(header, &headers) {
		bool is_one_line = !strpbrk(header->name, ": \t\r\n") && !strpbrk(header->value, "\r\n");
		assert(header->name[0] && is_one_line);
	}
	_cleanup_vec_ byte_vec reply = { 0 };
	vec_append(&reply, input.at, input.left);
	headers_mask(&headers, &reply);
	for (size_t i = 0; i < reply.count; i++)
		assert(reply.items[i] == input.at[i] || reply.items[i] == '*');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(headers_parse_file, cursor_of(data, size));
	check(headers_parse_list, cursor_of(data, size));
	check(headers_parse_line, cursor_of(data, size));
	return 0;
}
