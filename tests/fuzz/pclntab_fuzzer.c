/* The input is a Go program, whose table of functions gives names, lines and frame sizes. */
#include <elf.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Return addresses into the seed's two functions. */
	uint64_t entry = 0, stack[16];
	cursor_peek(cursor_of(data, size), offsetof(Elf64_Ehdr, e_entry), &entry);
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = entry + 3 * i + 1;
	fuzz_program(cursor_of(data, size), cursor_of(stack, sizeof(stack)));
	return 0;
}
