#include "daemon/resolver/process/elf_mapping.h"

#define COMPARED_BYTES 64

static bool matches_memory(const struct process *process, uint64_t address, uint64_t vaddr, const struct elf_file *file)
{
	uint8_t live[COMPARED_BYTES];
	struct cursor bytes = elf_file_bytes_at(file, vaddr);
	size_t size = MIN(bytes.left, sizeof(live));
	return size > 0 && process_read(process, address, live, size) == 0 && memcmp(live, bytes.at, size) == 0;
}

/* Finds the vaddr of an address in an anonymous copy of a file's text. mapping->file_start came from a neighbouring
 * mapping, which may be any segment of the file, and each segment has its own distance between file offsets and vaddrs.
 * So each is tried, and the one whose bytes match the live memory wins. */
static int find_in_copy(const struct process *process, const struct mapping *mapping, const struct elf_file *file,
			uint64_t address, uint64_t *ret)
{
	struct map *known = &mapping->image->copied;
	uint64_t vaddr = map_get(known, address, mapping->file_start);
	for (size_t i = 0; i < file->segments.count && vaddr == 0; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];
		uint64_t candidate = address - mapping->file_start - segment->p_offset + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && matches_memory(process, address, candidate, file)) {
			vaddr = candidate;
			map_put(known, address, mapping->file_start, vaddr);
		}
	}
	*ret = vaddr;
	return vaddr ? 0 : -ENOENT;
}

int elf_mapping_vaddr(const struct process *process, const struct mapping *mapping, uint64_t address, uint64_t *ret)
{
	const struct elf_file *file = mapping->image ? image_file(mapping->image) : NULL;
	if (!file)
		return -ENOENT;
	return mapping->is_copy ? find_in_copy(process, mapping, file, address, ret)
				: elf_file_vaddr(file, address - mapping->file_start, ret);
}

const struct elf_file *elf_mapping_find_library(const struct process *process, const char *name, uint64_t *ret_bias)
{
	mapping_tree_foreach(mapping, &process->mappings) {
		if (!mapping->image || mapping->is_copy || !streq(base_name(mapping->image->path), name))
			continue;
		const struct elf_file *file = image_file(mapping->image);
		for (size_t i = 0; file && i < file->segments.count; i++) {
			const GElf_Phdr *segment = &file->segments.items[i];
			uint64_t start = mapping->file_start + segment->p_offset;
			if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && start < mapping->end &&
			    start + segment->p_filesz > mapping->start) {
				*ret_bias = start - segment->p_vaddr;
				return file;
			}
		}
	}
	return NULL;
}
