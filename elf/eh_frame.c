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

/* The bounds in the FDE at fde_vaddr. Its encoding is stated in its CIE (common information entry), which is not read,
 * so the caller must check that the result makes sense. */
static struct vaddr_range bounds_of(const struct fde *fde, uint64_t fde_vaddr)
{
	uint64_t start = fde_vaddr + offsetof(struct fde, pc_begin) + (uint64_t)fde->pc_begin;
	return (struct vaddr_range){ start, start + fde->pc_range };
}

static struct vaddr_range read_indexed(const struct elf_file *file, uint64_t header_vaddr, struct index_entry entry)
{
	uint64_t fde_vaddr = header_vaddr + (uint64_t)entry.fde;
	struct fde fde;
	if (cursor_peek(elf_file_bytes_at(file, fde_vaddr), 0, &fde) < 0)
		return (struct vaddr_range){ 0 };
	struct vaddr_range bounds = bounds_of(&fde, fde_vaddr);
	return bounds.start == header_vaddr + (uint64_t)entry.function ? bounds : (struct vaddr_range){ 0 };
}

static struct eh_frame_neighbours find_in_index(const struct elf_file *file, uint64_t header_vaddr, uint64_t vaddr)
{
	struct eh_frame_neighbours found = { 0 };
	struct cursor index = elf_file_bytes_at(file, header_vaddr);
	struct {
		uint32_t eh_frame_pointer, fde_count;
	} header;
	if (!cursor_accept(&index, SUPPORTED_HEADER) || cursor_read(&index, &header) < 0)
		return found;
	if (header.fde_count > index.left / sizeof(struct index_entry))
		return found;
	const struct index_entry *entries = (const void *)index.at;
	size_t below = partition_point(entries, header.fde_count, header_vaddr + (uint64_t)it->function <= vaddr);
	if (below > 0)
		found.at_or_before = read_indexed(file, header_vaddr, entries[below - 1]);
	if (below < header.fde_count)
		found.after = read_indexed(file, header_vaddr, entries[below]);
	return found;
}

static bool is_code(const struct elf_file *file, struct vaddr_range range)
{
	vec_foreach(segment, &file->segments) {
		bool is_text = segment->p_type == PT_LOAD && segment->p_flags & PF_X;
		if (is_text && range.start >= segment->p_vaddr && range.end <= segment->p_vaddr + segment->p_filesz)
			return range.start < range.end;
	}
	return false;
}

static void fill_cache(const struct elf_file *file, struct eh_frame_cache *cache)
{
	cache->is_filled = true;
	GElf_Shdr section;
	if (!elf_file_section(file, ".eh_frame", &section))
		return;
	struct cursor records = elf_file_section_bytes(file, ".eh_frame");
	uint64_t end_vaddr = section.sh_addr + records.left;
	for (struct fde fde; cursor_peek(records, 0, &fde) == 0;) {
		struct vaddr_range bounds = bounds_of(&fde, end_vaddr - records.left);
		bool is_fde = fde.length >= sizeof(fde) - sizeof(fde.length) && fde.cie_pointer != 0;
		if (is_fde && is_code(file, bounds))
			vec_add(&cache->functions, bounds);
		if (cursor_skip(&records, sizeof(fde.length) + (size_t)fde.length) < 0)
			break;
	}
	vec_sort(&cache->functions, compare_u64);
}

struct eh_frame_neighbours eh_frame_find(const struct elf_file *file, struct eh_frame_cache *cache, uint64_t vaddr)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	if (segment)
		return find_in_index(file, segment->p_vaddr, vaddr);
	if (!cache->is_filled)
		fill_cache(file, cache);
	struct eh_frame_neighbours found = { 0 };
	size_t below = vec_partition_point(&cache->functions, it->start <= vaddr);
	if (below > 0)
		found.at_or_before = cache->functions.items[below - 1];
	if (below < cache->functions.count)
		found.after = cache->functions.items[below];
	return found;
}

int eh_frame_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	if (!segment)
		return -ENOENT;
	struct vaddr_range bounds = find_in_index(file, segment->p_vaddr, vaddr).at_or_before;
	if (vaddr < bounds.start || vaddr >= bounds.end)
		return -ENOENT;
	*ret_start = bounds.start;
	*ret_end = bounds.end;
	return 0;
}
