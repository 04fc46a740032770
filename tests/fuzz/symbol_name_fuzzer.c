/* The input is the name of a symbol. */
#include "elf/demangle.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *symbol = cursor_dup(cursor_of(data, size));
	free(demangle(symbol));
	return 0;
}
