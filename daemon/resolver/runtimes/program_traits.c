#include "daemon/resolver/runtimes/program_traits.h"

#include "daemon/resolver/process/elf_mapping.h"

#define MAX_START_BYTES (256 * KIB)

static const struct mapping *next_file(const struct process *process, const char *prefix, uint64_t address)
{
	const struct mapping *mapping = mapping_tree_first_ending_after(&process->mappings, address);
	while (mapping && !(mapping->image && starts_with(base_name(mapping->image->path), prefix)))
		mapping = mapping_tree_first_ending_after(&process->mappings, mapping->end);
	return mapping;
}

bool program_has_file(const struct process *process, const char *prefix, const char *text)
{
	/* A few tries allow for a launcher with the name of its library, and bound what many mappings can cost. */
	const struct mapping *mapping = next_file(process, prefix, 0);
	for (int tries = 0; mapping && tries < 4; tries++, mapping = next_file(process, prefix, mapping->end)) {
		const struct elf_file *file = image_file(mapping->image);
		if (!file)
			continue;
		struct cursor constants = elf_file_section_bytes(file, ".rodata");
		if (!text || (constants.left > 0 && memmem(constants.at, constants.left, text, strlen(text))))
			return true;
	}
	return false;
}

/* The resolver cannot open /proc. But the dynamic linker's __libc_stack_end points at argc, which the kernel put on the
 * first stack, and argv follows that. The strings lie together, from argv[0] to the top of the stack. */
void program_read_start(const struct process *process, byte_vec *ret)
{
	static const char *const name = "__libc_stack_end";
	const struct mapping *mapping = next_file(process, "ld-", 0);
	uint64_t bias, vaddr = 0, argc_address, strings;
	const struct elf_file *linker =
		mapping ? elf_mapping_find_library(process, base_name(mapping->image->path), &bias) : NULL;
	if (!linker || linker->isa != isa_host())
		return;
	symbols_find_by_name(linker, &name, 1, &vaddr);
	if (!vaddr || process_read(process, vaddr + bias, &argc_address, sizeof(argc_address)) < 0)
		return;
	if (process_read(process, argc_address + sizeof(uint64_t), &strings, sizeof(strings)) < 0)
		return;
	vec_reserve(ret, MAX_START_BYTES);
	ret->count = process_read_some(process, strings, ret->items, MAX_START_BYTES);
}

bool program_start_has(const byte_vec *start, const char *text)
{
	size_t size = strlen(text);
	for (size_t i = 1; i + size <= start->count; i++) {
		uint8_t before = start->items[i - 1];
		if ((before == '\0' || before == ' ' || before == '=') && memcmp(start->items + i, text, size) == 0)
			return true;
	}
	return false;
}
