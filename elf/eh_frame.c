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

/* The entries of the index on both sides of an address. Either may be NULL. */
struct neighbours {
	const struct index_entry *at_or_before, *after;
};

static struct neighbours find_entries(const struct elf_file *file, uint64_t header_vaddr, uint64_t vaddr)
{
	struct cursor index = elf_file_bytes_at(file, header_vaddr);
	struct {
		uint32_t eh_frame_pointer, fde_count;
	} header;
	if (!cursor_accept(&index, SUPPORTED_HEADER) || cursor_read(&index, &header) < 0)
		return (struct neighbours){ 0 };
	if (header.fde_count > index.left / sizeof(struct index_entry))
		return (struct neighbours){ 0 };
	const struct index_entry *entries = (const void *)index.at;
	size_t below = partition_point(entries, header.fde_count, header_vaddr + (uint64_t)it->function <= vaddr);
	return (struct neighbours){ below ? &entries[below - 1] : NULL,
				    below < header.fde_count ? &entries[below] : NULL };
}

static int read_bounds(const struct elf_file *file, uint64_t header_vaddr, const struct index_entry *entry,
		       uint64_t *ret_start, uint64_t *ret_end)
{
	if (!entry)
		return -ENOENT;
	uint64_t start = header_vaddr + (uint64_t)entry->function;
	uint64_t fde_vaddr = header_vaddr + (uint64_t)entry->fde;
	struct fde fde;
	if (cursor_peek(elf_file_bytes_at(file, fde_vaddr), 0, &fde) < 0)
		return -ENOENT;
	/* The FDE's encoding is stated in its CIE (common information entry), which is not read. An FDE whose start
	 * agrees with the index has the encoding that is assumed here. */
	if (fde_vaddr + offsetof(struct fde, pc_begin) + (uint64_t)fde.pc_begin != start)
		return -ENOENT;
	*ret_start = start;
	*ret_end = start + fde.pc_range;
	return 0;
}

int eh_frame_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	if (!segment)
		return -ENOENT;
	struct neighbours entries = find_entries(file, segment->p_vaddr, vaddr);
	uint64_t start, end;
	if (read_bounds(file, segment->p_vaddr, entries.at_or_before, &start, &end) < 0 || vaddr < start ||
	    vaddr >= end)
		return -ENOENT;
	*ret_start = start;
	*ret_end = end;
	return 0;
}

void eh_frame_narrow_to_gap(const struct elf_file *file, uint64_t vaddr, uint64_t *start, uint64_t *end)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	if (!segment)
		return;
	struct neighbours entries = find_entries(file, segment->p_vaddr, vaddr);
	uint64_t other_start, other_end;
	if (read_bounds(file, segment->p_vaddr, entries.at_or_before, &other_start, &other_end) == 0 &&
	    other_end <= vaddr)
		*start = MAX(*start, other_end);
	if (read_bounds(file, segment->p_vaddr, entries.after, &other_start, &other_end) == 0 && other_start > vaddr)
		*end = MIN(*end, other_start);
}
