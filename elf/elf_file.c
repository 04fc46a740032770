#include "elf/elf_file.h"

#include <signal.h>
#include <sys/mman.h>

#include "common/os/io.h"

#define PAGE_BYTES 4096
#define MAX_SEGMENTS 1024

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	void *page = (void *)((uintptr_t)info->si_addr / PAGE_BYTES * PAGE_BYTES);
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		_exit(EXIT_FAILURE);
}

void elf_file_survive_truncation(void)
{
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, NULL);
}

static struct cursor slice(struct cursor bytes, uint64_t offset, uint64_t size)
{
	struct cursor part = { 0 };
	if (cursor_skip(&bytes, offset) == 0)
		cursor_take(&bytes, MIN(size, bytes.left), &part);
	return part;
}

static void find_build_id(struct elf_file *file, struct cursor notes, uint64_t alignment)
{
	size_t unit = alignment == 8 ? 8 : 4;
	for (GElf_Nhdr note; cursor_read(&notes, &note) == 0;) {
		struct cursor name, description;
		if (cursor_take(&notes, ALIGN_UP(sizeof(note) + note.n_namesz, unit) - sizeof(note), &name) < 0 ||
		    cursor_take(&notes, note.n_descsz, &description) < 0)
			return;
		cursor_skip(&notes, ALIGN_UP(description.left, unit) - description.left);
		if (note.n_type != NT_GNU_BUILD_ID || !cursor_accept(&name, "GNU") ||
		    2 * description.left >= sizeof(file->build_id))
			continue;
		char *out = file->build_id;
		for (uint8_t byte; cursor_read(&description, &byte) == 0; out += 2)
			snprintf(out, 3, "%02x", byte);
	}
}

static int read_headers(struct elf_file *file)
{
	GElf_Ehdr header;
	size_t count, size = 0;
	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return -EBADMSG;
	file->isa = isa_for(header.e_machine);
	if (!file->isa)
		return -ELF_OTHER_MACHINE;
	if (elf_getphdrnum(file->elf, &count) != 0 || count > MAX_SEGMENTS || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return -EBADMSG;
	file->is_32_bit = file->isa->pointer_bytes == 4;
	file->entry = header.e_entry;
	const char *bytes = elf_rawfile(file->elf, &size);
	file->bytes = cursor_of(bytes, bytes ? size : 0);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;
		if (!gelf_getphdr(file->elf, (int)i, &segment))
			return -EBADMSG;
		vec_add(&file->segments, segment);
		if (segment.p_type == PT_NOTE)
			find_build_id(file, slice(file->bytes, segment.p_offset, segment.p_filesz), segment.p_align);
	}
	file->is_go = elf_file_section_bytes(file, ".go.buildinfo").left > 0;
	/* In a file of debug information, the segments no longer say where things are. */
	find_build_id(file, elf_file_section_bytes(file, ".note.gnu.build-id"), 4);
	return 0;
}

static int finish_opening(struct elf_file *file, struct elf_file **ret)
{
	int r = read_headers(file);
	if (r < 0)
		elf_file_free(file);
	else
		*ret = file;
	return r;
}

int elf_file_open(int fd, struct elf_file **ret)
{
	char magic[SELFMAG];
	if (io_read_exact_at(fd, magic, sizeof(magic), 0) < 0 || memcmp(magic, ELFMAG, sizeof(magic)) != 0)
		return -ENOEXEC;
	elf_version(EV_CURRENT);
	struct elf_file *file = xcalloc(1, sizeof(*file));
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	elf_cntl(file->elf, ELF_C_FDREAD);
	return finish_opening(file, ret);
}

int elf_file_adopt_memory(void *memory, size_t size, struct elf_file **ret)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = xcalloc(1, sizeof(*file));
	file->own_memory = memory;
	file->elf = elf_memory(memory, size);
	return finish_opening(file, ret);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	vec_free(&file->segments);
	free(file->own_memory);
	free(file);
}

int elf_file_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *ret)
{
	int r = -ENOENT;
	vec_foreach(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || file_offset - segment->p_offset >= segment->p_filesz)
			continue;
		*ret = file_offset - segment->p_offset + segment->p_vaddr;
		r = 0;
		if (segment->p_flags & PF_X)
			break;
	}
	return r;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t vaddr)
{
	vec_foreach(segment, &file->segments) {
		uint64_t inside = vaddr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
			return slice(file->bytes, segment->p_offset + inside, segment->p_filesz - inside);
	}
	return cursor_of(NULL, 0);
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vec_foreach(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *found =
			gelf_getshdr(section, ret_header) ? elf_strptr(file->elf, names, ret_header->sh_name) : NULL;
		if (found && streq(found, name) && ret_header->sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

struct cursor elf_file_section_bytes(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	return elf_file_section(file, name, &header) ? slice(file->bytes, header.sh_offset, header.sh_size)
						     : cursor_of(NULL, 0);
}

struct __attribute__((packed)) table_entry {
	int32_t start, description; /* relative to the table's header */
};

int elf_file_function_bounds(const struct elf_file *file, uint64_t vaddr, uint64_t *ret_start, uint64_t *ret_end)
{
	/* Version 1, with the encodings that every linker uses: 4-byte fields throughout. */
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	struct cursor table = segment ? elf_file_bytes_at(file, segment->p_vaddr) : cursor_of(NULL, 0);
	uint32_t frames, count;
	if (!segment || !cursor_accept(&table, "\x01\x1b\x03\x3b") || cursor_read(&table, &frames) < 0 ||
	    cursor_read(&table, &count) < 0 || count > table.left / sizeof(struct table_entry))
		return -ENOENT;
	const struct table_entry *entries = (const void *)table.at;
	size_t below = partition_point(entries, count, segment->p_vaddr + (uint64_t)it->start <= vaddr);
	if (below == 0)
		return -ENOENT;

	uint64_t start = segment->p_vaddr + (uint64_t)entries[below - 1].start;
	uint64_t description_vaddr = segment->p_vaddr + (uint64_t)entries[below - 1].description;
	struct cursor bytes = elf_file_bytes_at(file, description_vaddr);
	struct description {
		uint32_t length, common;
		int32_t start;
		uint32_t size;
	} description;
	if (cursor_read(&bytes, &description) < 0 || vaddr - start >= description.size ||
	    description_vaddr + offsetof(struct description, start) + (uint64_t)description.start != start)
		return -ENOENT;
	*ret_start = start;
	*ret_end = start + description.size;
	return 0;
}
