/* The input is a jitdump. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_jit_file("/tmp/jit-42.dump", cursor_of(data, size));
	return 0;
}
