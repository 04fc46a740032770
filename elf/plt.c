#include "elf/plt.h"

#include "common/map.h"

struct imports {
	const struct elf_file *file;
	const struct symbols *symbols;
	uint64_t got_vaddr;
	struct map names; /* of the imports, by the address of their GOT slots */
	struct symbols found;
};

static const char *relocation_name(const struct imports *imports, const GElf_Shdr *header, const GElf_Rela *relocation)
{
	Elf *elf = imports->file->elf;
	const struct isa *isa = imports->file->isa;
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	/* The slot of a local ifunc has no symbol. It is named after the resolver function that the addend points to.
	 */
	if (isa->relocations.irelative && type == isa->relocations.irelative) {
		const struct symbol *resolver = symbols_find(imports->symbols, (uint64_t)relocation->r_addend);
		return resolver && resolver->start == (uint64_t)relocation->r_addend ? resolver->name : NULL;
	}
	if (type != isa->relocations.jump_slot && type != isa->relocations.glob_dat)
		return NULL;
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	GElf_Shdr table_header;
	GElf_Sym symbol;
	if (!gelf_getshdr(table, &table_header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(elf, table_header.sh_link, symbol.st_name);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *ret)
{
	GElf_Rel plain;
	if (gelf_getrela(data, index, ret))
		return true;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*ret = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static bool is_relative(const struct isa *isa, Elf_Data *data, int index)
{
	GElf_Rela relocation;
	return read_relocation(data, index, &relocation) && GELF_R_TYPE(relocation.r_info) == isa->relocations.relative;
}

/* The index to start reading a table at. Linkers put the relative relocations first. They name no import, and a large
 * library has a hundred thousand, so a binary search skips them. */
static int skip_relative(const struct isa *isa, Elf_Data *data)
{
	if (!is_relative(isa, data, 0))
		return 0;
	int last = 0;
	for (int step = 1 << 24; step > 0; step /= 2)
		if (is_relative(isa, data, last + step))
			last += step;
	return last;
}

static void read_slots(struct imports *imports)
{
	const struct isa *isa = imports->file->isa;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(imports->file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = skip_relative(isa, data); i < INT32_MAX && read_relocation(data, i, &relocation); i++) {
			const char *name = relocation_name(imports, &header, &relocation);
			if (!name || !name[0] || relocation.r_offset > INT64_MAX)
				continue;
			map_put_pointer(&imports->names, relocation.r_offset, 0, name);
			vec_add(&imports->found.all,
				{ relocation.r_offset, name, isa->pointer_bytes, 0, SYMBOL_GOT_SLOT });
		}
	}
}

/* The address that position-independent stubs may be relative to, or 0. */
static uint64_t find_got(const struct elf_file *file)
{
	GElf_Shdr header;
	if (elf_file_section(file, ".got.plt", &header))
		return header.sh_addr;
	return elf_file_section(file, ".got", &header) ? header.sh_addr : 0;
}

static void read_stubs(struct imports *imports, const char *section_name)
{
	const struct isa *isa = imports->file->isa;
	GElf_Shdr header;
	if (!elf_file_section(imports->file, section_name, &header) || header.sh_addr > INT64_MAX)
		return;
	struct cursor bytes = elf_file_section_bytes(imports->file, section_name);
	for (uint64_t vaddr = header.sh_addr; bytes.left > 0;) {
		struct cursor stub;
		if (cursor_take(&bytes, isa->plt_stub_bytes(bytes, header.sh_entsize), &stub) < 0)
			return;
		const char *name = map_get_pointer(&imports->names, isa->plt_slot(stub, vaddr, imports->got_vaddr), 0);
		if (name && !symbols_find(imports->symbols, vaddr))
			vec_add(&imports->found.all, { vaddr, name, (uint32_t)stub.left, 0, SYMBOL_PLT_STUB });
		vaddr += stub.left;
	}
}

void plt_add_symbols(struct symbols *symbols, const struct elf_file *file)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };
	struct imports imports = { .file = file, .symbols = symbols, .got_vaddr = find_got(file) };
	read_slots(&imports);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		read_stubs(&imports, sections[i]);
	symbols_sort(&imports.found);
	symbols_merge(symbols, &imports.found);
	map_clear(&imports.names);
}
