/* The input is a library that lies one page into another file. */
#include "elf/elf_file.h"
#include "elf/embedded.h"
#include "elf/names/dynamic_symbols.h"
#include "elf/symbols.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t page = 4096;
	_cleanup_close_ int fd = fuzz_file(cursor_of(data, size), page);
	uint64_t start = embedded_elf_find(fd, page);
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	if (start == 0 || elf_file_open_embedded(fd, start, page + size - start, &file) < 0)
		return 0;
	Elf_Data *entries, *names;
	dynamic_symbols_find(file, &entries, &names);
	struct symbols symbols = { 0 };
	symbols_add_file(&symbols, file, file);
	vec_free(&symbols.all);
	return 0;
}
