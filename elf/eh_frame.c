#include "elf/eh_frame.h"

/* Version 1 of .eh_frame_hdr, and the encodings of its fields: a pc-relative pointer to .eh_frame, an unsigned count,
 * and entries that are relative to the header. Each field has four bytes. */
#define SUPPORTED_HEADER "\x01\x1b\x03\x3b"

struct __attribute__((packed)) index_entry {
	int32_t function, fde;
};

struct fde {
	uint32_t length, cie_pointer;
	int32_t pc_begin; /* relative to this field */
	uint32_t pc_range;
};

/* The last entry of the index whose function starts at or before vaddr, or NULL. */
static const struct index_entry *find_entry(const struct elf_file *file, uint64_t header_vaddr, uint64_t vaddr)
{
	struct cursor index = elf_file_bytes_at(file, header_vaddr);
	struct {
		uint32_t eh_frame_pointer, fde_count;
	} header;
	if (!cursor_accept(&index, SUPPORTED_HEADER) || cursor_read(&index, &header) < 0)
		return NULL;
	if (header.fde_count > index.left / sizeof(struct index_entry))
		return NULL;
	const struct index_entry *entries = (const void *)index.at;
	size_t below = partition_point(entries, header.fde_count, header_vaddr + (uint64_t)it->function <= vaddr);
	return below ? &entries[below - 1] : NULL;
}

int eh_frame_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	const struct index_entry *entry = segment ? find_entry(file, segment->p_vaddr, vaddr) : NULL;
	if (!entry)
		return -ENOENT;

	uint64_t start = segment->p_vaddr + (uint64_t)entry->function;
	uint64_t fde_vaddr = segment->p_vaddr + (uint64_t)entry->fde;
	struct fde fde;
	if (cursor_peek(elf_file_bytes_at(file, fde_vaddr), 0, &fde) < 0 || vaddr - start >= fde.pc_range)
		return -ENOENT;
	/* The FDE's encoding is stated in its CIE (common information entry), which is not read. An FDE whose start
	 * agrees with the index has the encoding that is assumed here. */
	if (fde_vaddr + offsetof(struct fde, pc_begin) + (uint64_t)fde.pc_begin != start)
		return -ENOENT;
	*ret_start = start;
	*ret_end = start + fde.pc_range;
	return 0;
}
