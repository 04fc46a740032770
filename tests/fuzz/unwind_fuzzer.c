/* The input takes the place of the unwind rules of fixtures/rules.s, and what is left of it is the stack. */
#include "tests/fuzz/fuzz.h"

#include "elf/elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor fixture = fuzz_fixture("rules.elf"), input = cursor_of(data, size);
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	uint8_t *bytes = xcopy(fixture.at, fixture.left);
	int r = elf_file_adopt_memory(bytes, fixture.left, &file);
	assert(r == 0);
	struct cursor rules = elf_file_section_bytes(file, ".eh_frame");
	assert(rules.left > 0);
	cursor_copy(&input, bytes + (rules.at - bytes), MIN(rules.left, size));
	fuzz_program(cursor_of(bytes, fixture.left), input);
	return 0;
}
