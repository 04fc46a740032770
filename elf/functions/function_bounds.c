#include "elf/functions/function_bounds.h"

/* How many sections are searched for an address. Linked files have a few dozen. */
#define MAX_SECTIONS 1024

/* The section around vaddr, or its segment if no section holds it. Returns whether that holds code. */
static bool find_container(const struct elf_file *file, uint64_t vaddr, struct vaddr_range *ret)
{
	*ret = (struct vaddr_range){ vaddr, vaddr + 1 };
	bool is_code = false;
	vec_foreach(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || vaddr < segment->p_vaddr)
			continue;
		if (vaddr < segment->p_vaddr + segment->p_filesz && segment->p_flags & PF_X) {
			*ret = (struct vaddr_range){ segment->p_vaddr, segment->p_vaddr + segment->p_filesz };
			is_code = true;
		}
	}
	GElf_Shdr header;
	for (size_t i = 1; is_code && i < MAX_SECTIONS && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
		if (!(header.sh_flags & SHF_ALLOC) || header.sh_type == SHT_NOBITS)
			continue;
		if (vaddr >= header.sh_addr && vaddr < header.sh_addr + header.sh_size) {
			ret->start = MAX(ret->start, header.sh_addr);
			ret->end = MIN(ret->end, header.sh_addr + header.sh_size);
			return header.sh_flags & SHF_EXECINSTR;
		}
	}
	return is_code;
}

/* The symbol without a size that starts at vaddr, or NULL. */
static const struct symbol *label_at(const struct symbols *symbols, uint64_t vaddr)
{
	const struct symbol *symbol = symbols_find(symbols, vaddr);
	return symbol && symbol->size == 0 ? symbol : NULL;
}

struct function_bounds function_bounds_find(const struct elf_file *file, const struct symbols *symbols,
					    struct function_starts *cache, uint64_t vaddr, enum bounds_effort effort)
{
	const struct symbol *symbol = symbols_find(symbols, vaddr);
	if (symbol && symbol->size > 0)
		return (struct function_bounds){ symbol->start, symbol->start + symbol->size, true, symbol };

	struct eh_frame_neighbours fdes = eh_frame_find(file, &cache->eh_frame, vaddr);
	struct vaddr_range range = fdes.at_or_before;
	if (range.start <= vaddr && vaddr < range.end) {
		uint64_t entry = range.start;
		symbols_narrow_to_gap(symbols, vaddr, &range.start, &range.end);
		symbol = label_at(symbols, range.start);
		return (struct function_bounds){ range.start, range.end, symbol || range.start == entry, symbol };
	}

	bool is_code = find_container(file, vaddr, &range);
	if (fdes.at_or_before.end <= vaddr)
		range.start = MAX(range.start, fdes.at_or_before.end);
	if (fdes.after.start > vaddr)
		range.end = MIN(range.end, fdes.after.start);
	symbols_narrow_to_gap(symbols, vaddr, &range.start, &range.end);
	if (!is_code)
		return (struct function_bounds){ range.start, range.end, false, NULL };
	/* If the file has kept its local symbols, each function has one, and the code need not be examined. */
	symbol = label_at(symbols, range.start);
	if (symbol && symbols->has_local_functions)
		return (struct function_bounds){ range.start, range.end, true, symbol };
	if (effort == BOUNDS_IF_CHEAP && !function_starts_is_cheap(cache, vaddr))
		return (struct function_bounds){ vaddr, vaddr + 1, label_at(symbols, vaddr), label_at(symbols, vaddr) };
	bool has_entry = function_starts_narrow(cache, file, vaddr, &range);
	symbol = label_at(symbols, range.start);
	return (struct function_bounds){ range.start, range.end, symbol || has_entry, symbol };
}
