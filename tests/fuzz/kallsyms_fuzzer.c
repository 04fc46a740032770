/* The input is /proc/kallsyms. The address on each of its lines is looked up, and those around it. */
#include "tests/fuzz/fuzz.h"

#include "daemon/sampler/kernel_names.h"

static void check(struct kernel_names *names, uint64_t address, struct cursor table)
{
	struct cursor name, again;
	uint32_t id = kernel_names_find(names, address, &name);
	assert(kernel_names_find(names, address, &again) == id);
	if (id == 0)
		return;
	assert(name.left > 0 && memmem(table.at, table.left, name.at, name.left));
	assert(!memchr(name.at, '\n', name.left) && !memchr(name.at, '\t', name.left));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor table = cursor_of(data, size), input = table;
	_cleanup_close_ int fd = fuzz_file(table, 0);
	_cleanup_free_ char *path = xasprintf("/proc/self/fd/%d", fd);
	struct kernel_names *names = kernel_names_new(path);
	check(names, UINT64_MAX, table);
	for (struct cursor line; cursor_field(&input, '\n', &line);) {
		uint64_t address;
		if (cursor_hex(&line, &address) < 0)
			continue;
		check(names, address - 1, table);
		check(names, address, table);
		check(names, address + MIB, table);
	}
	kernel_names_free(names);
	return 0;
}
