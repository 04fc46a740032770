#include "elf/pclntab_module.h"

/* Each candidate for the table costs a search of the file's data. A program may embed a few other Go programs. */
#define MAX_CANDIDATES 16

#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define BUILD_ID_NOTE "\4\0\0\0Go\0" /* the type and the name of Go's ELF note */

int go_module_read_word(const struct go_module *module, struct cursor *input, uint64_t *ret)
{
	*ret = 0;
	return cursor_copy(input, ret, module->file->isa->pointer_bytes);
}

/* Advances to the next occurrence of some bytes, or returns false. */
static bool seek(struct cursor *input, const void *bytes, size_t size)
{
	const uint8_t *found = input->left ? memmem(input->at, input->left, bytes, size) : NULL;
	return found && cursor_skip(input, (size_t)(found - input->at)) == 0;
}

static struct cursor segment_bytes(const struct elf_file *file, const GElf_Phdr *segment)
{
	struct cursor rest = file->bytes, bytes = { 0 };
	if (cursor_skip(&rest, segment->p_offset) == 0)
		cursor_take(&rest, MIN(segment->p_filesz, rest.left), &bytes);
	return bytes;
}

/* A quick test, which spares other programs the search. */
static bool is_from_go(const struct elf_file *file)
{
	vec_foreach(segment, &file->segments) {
		struct cursor bytes = segment_bytes(file, segment);
		if (segment->p_type == PT_NOTE && seek(&bytes, BUILD_ID_NOTE, sizeof(BUILD_ID_NOTE)))
			return true;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && cursor_accept(&bytes, BUILD_INFO_MAGIC))
			return true;
	}
	return file->is_go;
}

/* In a position-independent file, lld leaves pointers 0 and gives their values only as the addends of relocations.
 * 32-bit relocations have no addends, so there the values are always in place. */
static struct cursor find_relocations(const struct elf_file *file)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	struct cursor relocations = { 0 };
	if (!segment || file->isa->pointer_bytes != sizeof(uint64_t))
		return relocations;
	struct cursor entries = segment_bytes(file, segment);
	uint64_t size = 0;
	for (Elf64_Dyn entry; cursor_read(&entries, &entry) == 0 && entry.d_tag != DT_NULL;) {
		if (entry.d_tag == DT_RELA)
			relocations = elf_file_bytes_at(file, entry.d_un.d_ptr);
		if (entry.d_tag == DT_RELASZ)
			size = entry.d_un.d_val;
	}
	relocations.left = MIN(relocations.left, size);
	return relocations;
}

uint64_t go_module_word(const struct go_module *module, size_t index)
{
	uint64_t word, vaddr = module->vaddr + index * module->file->isa->pointer_bytes;
	struct cursor bytes = elf_file_bytes_at(module->file, vaddr), relocations = module->relocations;
	if (go_module_read_word(module, &bytes, &word) < 0)
		return 0;
	for (Elf64_Rela entry; word == 0 && cursor_read(&relocations, &entry) == 0;)
		if (entry.r_offset == vaddr)
			return (uint64_t)entry.r_addend;
	return word;
}

/* Reads a pcHeader. *ret_names_offset is the distance from it to the names. */
static int read_header(struct go_module *module, struct cursor table, uint64_t *ret_names_offset)
{
	struct cursor input = table;
	uint64_t offsets[5], unused;
	if (cursor_read(&input, &module->magic) < 0 || cursor_skip(&input, 4) < 0)
		return -EBADMSG;
	if (module->magic != PCLNTAB_GO_1_16 && module->magic != PCLNTAB_GO_1_18 && module->magic != PCLNTAB_GO_1_20)
		return -EBADMSG;
	go_module_read_word(module, &input, &module->function_count);
	go_module_read_word(module, &input, &unused); /* nfiles */
	if (module->magic != PCLNTAB_GO_1_16)
		go_module_read_word(module, &input, &unused); /* textStart */
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		if (go_module_read_word(module, &input, &offsets[i]) < 0)
			return -EBADMSG;

	/* The parts follow each other, and the last one's end is not given. */
	struct cursor *parts[] = { &module->names, &module->units, &module->files, &module->values };
	if (cursor_skip(&table, offsets[0]) < 0)
		return -EBADMSG;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (cursor_take(&table, offsets[i + 1] - offsets[i], parts[i]) < 0)
			return -EBADMSG;
	module->functions = module->records = table;
	*ret_names_offset = offsets[0];
	return module->function_count > 0 && module->function_count < table.left / 8 ? 0 : -EBADMSG;
}

/* Up to Go 1.15 the table has no parts: the functions follow their count, and all offsets count from its start. */
static bool read_undivided_table(struct go_module *module, struct cursor table)
{
	struct cursor input = table;
	if (cursor_read(&input, &module->magic) < 0 || module->magic != PCLNTAB_GO_1_2 || cursor_skip(&input, 4) < 0)
		return false;
	go_module_read_word(module, &input, &module->function_count);
	module->names = module->values = module->records = table;
	module->functions = input;
	return module->function_count > 0 && module->function_count < input.left / 8;
}

/* A moduledata starts with two pointers: to the table, and to its names. */
static bool find_moduledata(struct go_module *module, uint64_t table_vaddr, uint64_t names_vaddr)
{
	size_t word_bytes = module->file->isa->pointer_bytes;
	uint8_t start[2 * sizeof(uint64_t)];
	memcpy(start, &table_vaddr, word_bytes);
	memcpy(start + word_bytes, &names_vaddr, word_bytes);
	vec_foreach(segment, &module->file->segments) {
		struct cursor bytes = segment_bytes(module->file, segment), rest = bytes;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && seek(&rest, start, 2 * word_bytes)) {
			module->vaddr = segment->p_vaddr + bytes.left - rest.left;
			return true;
		}
	}
	struct cursor relocations = module->relocations;
	size_t tries = 0;
	for (Elf64_Rela entry; tries < MAX_CANDIDATES && cursor_read(&relocations, &entry) == 0;) {
		if ((uint64_t)entry.r_addend != table_vaddr)
			continue;
		tries++;
		module->vaddr = entry.r_offset;
		if (go_module_word(module, 1) == names_vaddr)
			return true;
	}
	return false;
}

/* Searches `bytes`, which lie at `vaddr`, for the table. *candidates counts the headers that were tried. */
static bool search(struct go_module *module, struct cursor bytes, uint64_t vaddr, size_t *candidates)
{
	/* What all headers have after their first byte: the rest of the magic, and padding. */
	static const uint8_t common[] = { 0xff, 0xff, 0xff, 0, 0 };
	struct cursor rest = bytes;
	while (*candidates < MAX_CANDIDATES && cursor_skip(&rest, 1) == 0 && seek(&rest, common, sizeof(common))) {
		uint64_t names_offset, offset = bytes.left - rest.left - 1;
		struct cursor table = bytes;
		cursor_skip(&table, offset);
		if (read_header(module, table, &names_offset) < 0)
			continue;
		++*candidates;
		if (find_moduledata(module, vaddr + offset, vaddr + offset + names_offset))
			return true;
	}
	return false;
}

int go_module_find(const struct elf_file *file, struct go_module *ret)
{
	if (!is_from_go(file))
		return -ENOENT;
	struct go_module module = { .file = file, .relocations = find_relocations(file) };
	size_t candidates = 0, searched_bytes = 0;
	GElf_Shdr header;
	bool is_found = read_undivided_table(&module, elf_file_section_bytes(file, ".gopclntab"));
	if (!is_found && elf_file_section(file, ".gopclntab", &header))
		is_found = search(&module, elf_file_bytes_at(file, header.sh_addr), header.sh_addr, &candidates);
	/* The system's linker may have merged the section into another. Only a hostile file's segments overlap. */
	vec_foreach(segment, &file->segments) {
		if (is_found || segment->p_type != PT_LOAD || searched_bytes > file->bytes.left)
			continue;
		struct cursor bytes = segment_bytes(file, segment);
		searched_bytes += bytes.left;
		is_found = search(&module, bytes, segment->p_vaddr, &candidates);
	}
	if (!is_found)
		return -ENOENT;
	*ret = module;
	return 0;
}
