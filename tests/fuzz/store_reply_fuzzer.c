/* The input is the body of a store's reply to push. */
#include "client/export/export.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum export_protocol protocol = EXPORT_OTLP; protocol <= EXPORT_PYROSCOPE; protocol++) {
		struct export_partial_success partial = { 0 };
		bool is_partial = export_read_partial_success(protocol, cursor_of(data, size), &partial);
		_cleanup_free_ char *message = partial.message;
		_cleanup_free_ char *error = export_read_error(protocol, cursor_of(data, size));
		if ((is_partial && !text_is_sanitized(message)) || !text_is_sanitized(error))
			abort();
	}
	return 0;
}
