/* The input is a program, with its symbols, stubs and DWARF. */
#include "tests/fuzz/fuzz.h"

/* If the resolver did not get as far as reading the program, every input would pass. */
static void check_that_seed_resolves(void)
{
	_cleanup_free_ char *report = fuzz_program_report(fuzz_fixture("program-zlib.elf"), cursor_of(NULL, 0));
	assert(strstr(report, "demo::mangled(int)"));
	assert(strstr(report, "twice") && strstr(report, "program.c:"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool has_checked_seed;
	if (!has_checked_seed)
		check_that_seed_resolves();
	has_checked_seed = true;
	fuzz_program(cursor_of(data, size), cursor_of(NULL, 0));
	return 0;
}
