#include "elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <signal.h>
#include <sys/mman.h>

#include "common/os/io.h"

/* Segments are searched linearly, so a hostile file must not have many. */
#define MAX_SEGMENTS 1024

static size_t page_bytes;

/* Reading a mapped page that lies past the end of its file raises SIGBUS. This maps zeroes there, and the read is then
 * retried. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	if (info->si_code != BUS_ADRERR)
		_exit(EXIT_FAILURE);
	void *page = (void *)((uintptr_t)info->si_addr / page_bytes * page_bytes);
	if (mmap(page, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		_exit(EXIT_FAILURE);
}

void elf_file_survive_truncation(void)
{
	page_bytes = (size_t)getpagesize();
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, NULL);
}

static struct cursor slice(struct cursor bytes, uint64_t offset, uint64_t size)
{
	struct cursor part = { 0 };
	if (cursor_skip(&bytes, offset) == 0)
		cursor_take(&bytes, MIN(size, bytes.left), &part);
	return part;
}

bool elf_file_format_build_id(const void *bytes, ssize_t size, char text[BUILD_ID_TEXT_BYTES])
{
	if (size <= 0 || size > MAX_BUILD_ID_BYTES)
		return false;
	for (ssize_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return true;
}

static struct vaddr_range span_of_segments(const struct elf_file *file)
{
	struct vaddr_range span = { UINT64_MAX, 0 };
	vec_foreach(segment, &file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		span.start = MIN(span.start, segment->p_vaddr);
		span.end = MAX(span.end, segment->p_vaddr + segment->p_memsz);
	}
	return span;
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
	file->entry = header.e_entry;
	const char *bytes = elf_rawfile(file->elf, &size);
	if (!bytes)
		return -EBADMSG;
	file->bytes = cursor_of(bytes, size);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;
		if (!gelf_getphdr(file->elf, (int)i, &segment))
			return -EBADMSG;
		vec_add(&file->segments, segment);
	}
	file->is_go = elf_file_section_bytes(file, ".go.buildinfo").left > 0;
	struct cursor tools = elf_file_section_bytes(file, ".comment");
	file->has_rust = tools.left > 0 && memmem(tools.at, tools.left, "rustc", strlen("rustc"));
	if (header.e_type == ET_EXEC)
		file->fixed_range = span_of_segments(file);

	const void *id_bytes = NULL;
	ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id_bytes);
	elf_file_format_build_id(id_bytes, id_size, file->build_id);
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
	/* Without its descriptor, libelf cannot fall back on a copy in the heap if mmap() has failed. */
	elf_cntl(file->elf, ELF_C_FDDONE);
	file->is_mapped = true;
	return finish_opening(file, ret);
}

int elf_file_open_embedded(int fd, uint64_t offset, size_t size, struct elf_file **ret)
{
	/* libelf may write to memory that it is given. */
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, (off_t)offset);
	if (memory == MAP_FAILED)
		return negative_errno();
	elf_version(EV_CURRENT);
	struct elf_file *file = xcalloc(1, sizeof(*file));
	file->own_mapping = cursor_of(memory, size);
	file->elf = elf_memory(memory, size);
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
	if (file->own_mapping.left > 0)
		munmap((void *)file->own_mapping.at, file->own_mapping.left);
	free(file);
}

void elf_file_release_pages(const struct elf_file *file)
{
	if (file && file->is_mapped)
		madvise((void *)file->bytes.at, file->bytes.left, MADV_DONTNEED);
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

struct cursor elf_file_constants_at(const struct elf_file *file, uint64_t vaddr)
{
	vec_foreach(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    vaddr - segment->p_vaddr < segment->p_memsz)
			return cursor_of(NULL, 0);
	return elf_file_bytes_at(file, vaddr);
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
