/* An ELF file, mapped for reading. */
#pragma once

#include <gelf.h>

#include "isa/isa.h"

/* An error: "wrong medium type". */
#define ELF_OTHER_MACHINE EMEDIUMTYPE

struct elf_file {
	Elf *elf;
	struct cursor bytes;
	uint64_t entry;
	const struct isa *isa;
	bool is_32_bit, is_go;
	VEC(GElf_Phdr) segments;
	char build_id[2 * 64 + 1]; /* hex digits, or empty */
	void *own_memory;
};

/* Makes a page that was cut off a mapped file read as zeroes, where it would end the process. */
void elf_file_survive_truncation(void);

/* The descriptor may be closed afterwards. Return -ENOEXEC for a file that is not ELF, -ELF_OTHER_MACHINE for one that
 * is not for x86, and -EBADMSG for a damaged one. */
int elf_file_open(int fd, struct elf_file **ret);
int elf_file_adopt_memory(void *memory, size_t size, struct elf_file **ret); /* from malloc(), even on failure */
void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_free)

/* The address of a file offset, through the executable segment that holds it. */
int elf_file_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *ret);

/* The bytes from an address to the end of its segment; none if the file has none there. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t vaddr);

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header);

/* A section's bytes as they are in the file; none if there is no such section. */
struct cursor elf_file_section_bytes(const struct elf_file *file, const char *name);

/* The bounds of the function around an address, by the unwind table, which even a stripped file has. */
int elf_file_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end);
