#include "elf/names/dynamic_symbols.h"

static Elf_Data *data_at(const struct elf_file *file, uint64_t vaddr, uint64_t size, Elf_Type type)
{
	struct cursor bytes = elf_file_bytes_at(file, vaddr);
	if (vaddr == 0 || size == 0 || size > bytes.left)
		return NULL;
	return elf_getdata_rawchunk(file->elf, bytes.at - file->bytes.at, size, type);
}

/* The value of a tag, or 0. */
static uint64_t value_of(Elf_Data *dynamic, int64_t tag)
{
	GElf_Dyn entry;
	for (int i = 0; i < INT32_MAX && gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/* A GNU hash table does not state the number of symbols. The last one ends the chain of the highest bucket, and the
 * lowest bit of a chain's entry marks its end. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, struct cursor table)
{
	struct {
		uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
	} header;
	if (cursor_read(&table, &header) < 0)
		return 0;
	if (cursor_skip(&table, (size_t)header.bloom_words * file->isa->pointer_bytes) < 0)
		return 0;
	uint64_t last = 0;
	uint32_t word;
	for (uint32_t i = 0; i < header.bucket_count && cursor_read(&table, &word) == 0; i++)
		last = MAX(last, word);
	if (last < header.first_symbol || cursor_skip(&table, (last - header.first_symbol) * sizeof(word)) < 0)
		return 0;
	while (cursor_read(&table, &word) == 0 && !(word & 1))
		last++;
	return last + 1;
}

static uint64_t count_symbols(const struct elf_file *file, Elf_Data *dynamic)
{
	uint64_t hash = value_of(dynamic, DT_HASH), gnu_hash = value_of(dynamic, DT_GNU_HASH);
	uint32_t chain_count;
	if (hash && cursor_peek(elf_file_bytes_at(file, hash), sizeof(uint32_t), &chain_count) == 0)
		return chain_count;
	return gnu_hash ? count_by_gnu_hash(file, elf_file_bytes_at(file, gnu_hash)) : 0;
}

int dynamic_symbols_find(const struct elf_file *file, Elf_Data **ret_entries, Elf_Data **ret_names)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	Elf_Data *dynamic = segment ? data_at(file, segment->p_vaddr, segment->p_filesz, ELF_T_DYN) : NULL;
	if (!dynamic)
		return -ENOENT;
	uint64_t size = count_symbols(file, dynamic) * gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	Elf_Data *entries = data_at(file, value_of(dynamic, DT_SYMTAB), size, ELF_T_SYM);
	Elf_Data *names = data_at(file, value_of(dynamic, DT_STRTAB), value_of(dynamic, DT_STRSZ), ELF_T_BYTE);
	if (!entries || !names)
		return -ENOENT;
	*ret_entries = entries;
	*ret_names = names;
	return 0;
}
