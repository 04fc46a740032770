/* An ELF file, mapped for reading through libelf: its segments, sections and build id. The format is that of the System
 * V gABI. Only little-endian files for a machine that isa_for() knows are supported.
 *
 * A "vaddr" is an address as the file states it. In a process, the address is higher by the file's load bias. */
#pragma once

#include <gelf.h>

#include "isa/isa.h"

/* The error for a file of an unsupported architecture. No call that is made here can return this errno itself. */
#define ELF_OTHER_MACHINE EMEDIUMTYPE

#define MAX_BUILD_ID_BYTES 64
#define BUILD_ID_TEXT_BYTES (2 * MAX_BUILD_ID_BYTES + 1)

struct vaddr_range {
	uint64_t start, end;
};

struct elf_file {
	Elf *elf;
	struct cursor bytes;
	uint64_t entry;
	const struct isa *isa;
	bool is_go;     /* the file was linked by the Go toolchain */
	bool is_mapped; /* `bytes` is a read-only mapping of the file */
	bool has_rust;  /* its .comment section names rustc */
	/* What its segments span if it is linked at a fixed address; empty if it is position-independent. */
	struct vaddr_range fixed_range;
	VEC(GElf_Phdr) segments;
	char build_id[BUILD_ID_TEXT_BYTES]; /* hex digits, or empty */
	void *own_memory;                   /* what elf_file_adopt_memory() was given */
	struct cursor own_mapping;          /* what elf_file_open_embedded() mapped */
};

/* Installs a SIGBUS handler, so that this process survives when a file is truncated while it is mapped here. The lost
 * pages then read as zeroes. */
void elf_file_survive_truncation(void);

/* Returns -ENOEXEC for a file that is not ELF, -ELF_OTHER_MACHINE for one of an unsupported architecture, and -EBADMSG
 * for a damaged one. The descriptor may be closed afterwards. */
int elf_file_open(int fd, struct elf_file **ret);

/* Opens the ELF file that starts at a page boundary inside another file, and lies in the `size` bytes from there. */
int elf_file_open_embedded(int fd, uint64_t offset, size_t size, struct elf_file **ret);

/* Opens an ELF file that lies in memory from malloc(). It takes ownership of the memory, even when it fails. */
int elf_file_adopt_memory(void *memory, size_t size, struct elf_file **ret);
void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_free)

/* Takes the pages that have been read out of this process's resident memory. Pointers into the file stay valid, and the
 * next use of one costs a page fault. `file` may be NULL. */
void elf_file_release_pages(const struct elf_file *file);

/* The vaddr of a file offset, or -ENOENT. If several segments hold the offset, an executable one is preferred. */
int elf_file_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *ret);

/* The bytes from a vaddr to the end of its segment. The cursor is empty if the file holds no bytes for that address. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t vaddr);

/* As elf_file_bytes_at(), but also empty if the segment is writable. */
struct cursor elf_file_constants_at(const struct elf_file *file, uint64_t vaddr);

/* These find the first segment of a type, and the first section of a name that is not SHT_NOBITS; or return NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header);

/* A section's bytes as they are stored, which may be compressed. The cursor is empty if there is no such section. */
struct cursor elf_file_section_bytes(const struct elf_file *file, const char *name);

/* Writes a build id as hex digits. Returns false, and writes nothing, if `size` is not positive or is too large. */
bool elf_file_format_build_id(const void *bytes, ssize_t size, char text[BUILD_ID_TEXT_BYTES]);
