/* The input is a perf map. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_jit_file("/tmp/perf-42.map", cursor_of(data, size));
	return 0;
}
