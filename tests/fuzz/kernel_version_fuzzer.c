/* The input is uname's release, a newline, and its version field. */
#include "tests/fuzz/fuzz.h"

#include "common/os/kernel_version.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size), line;
	if (cursor_until(&input, '\n', &line) < 0)
		return 0;
	_cleanup_free_ char *release = cursor_dup(line), *text = cursor_dup(input);
	struct kernel_version named = kernel_version_parse(release, ""), real = kernel_version_parse(release, text);
	assert(named.major == real.major && named.minor == real.minor);
	return 0;
}
