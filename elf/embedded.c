#include "elf/embedded.h"

#include <elf.h>

#include "common/bounds.h"
#include "common/cursor.h"

#define PAGE_BYTES ((uint64_t)4 * KIB)
/* How far before its code an ELF file's header is looked for. */
#define MAX_SEARCHED_BYTES ((uint64_t)64 * MIB)

/* Reads a program header from a file's first page. libelf is not used, since it needs the whole file. */
static bool read_segment(struct cursor page, size_t index, Elf64_Phdr *ret)
{
	Elf64_Ehdr wide;
	if (cursor_peek(page, 0, &wide) < 0 || memcmp(wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	if (wide.e_ident[EI_CLASS] == ELFCLASS64)
		return index < wide.e_phnum && cursor_peek(page, wide.e_phoff + index * sizeof(*ret), ret) == 0;
	Elf32_Ehdr narrow;
	Elf32_Phdr segment;
	if (cursor_peek(page, 0, &narrow) < 0 || index >= narrow.e_phnum)
		return false;
	if (cursor_peek(page, narrow.e_phoff + index * sizeof(segment), &segment) < 0)
		return false;
	*ret = (Elf64_Phdr){ segment.p_type, segment.p_flags, segment.p_offset, .p_filesz = segment.p_filesz };
	return true;
}

/* Whether an ELF file starts at `start`, and has code in the page at `offset`. */
static bool has_code_at(int fd, uint64_t start, uint64_t offset)
{
	uint8_t page[PAGE_BYTES];
	ssize_t size = pread(fd, page, sizeof(page), (off_t)start);
	uint64_t inside = offset - start;
	Elf64_Phdr segment;
	for (size_t i = 0; size > 0 && read_segment(cursor_of(page, (size_t)size), i, &segment); i++) {
		bool is_code = segment.p_type == PT_LOAD && segment.p_flags & PF_X;
		if (is_code && segment.p_offset < inside + PAGE_BYTES && inside < segment.p_offset + segment.p_filesz)
			return true;
	}
	return false;
}

uint64_t embedded_elf_find(int fd, uint64_t offset)
{
	if (offset == 0 || offset % PAGE_BYTES != 0 || has_code_at(fd, 0, offset))
		return 0;
	for (uint64_t start = offset; start > 0 && offset - start <= MAX_SEARCHED_BYTES; start -= PAGE_BYTES)
		if (has_code_at(fd, start, offset))
			return start;
	return 0;
}
