/* The input is a program, with its symbols, stubs and DWARF. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_program(cursor_of(data, size), cursor_of(NULL, 0));
	return 0;
}
