#include "elf/plt.h"

#include "common/map.h"

struct imports {
	const struct elf_file *file;
	const struct symbols *symbols;
	uint64_t got_vaddr;
	GElf_Shdr got;      /* the section .got; all zeroes if there is none */
	struct map names;   /* of what the GOT slots point to, by the slots' addresses */
	struct map fillers; /* an enum filler for each slot of .got that has an entry in a table of relocations */
	struct symbols found;
};

enum filler {
	FILLED_WITH_ADDRESS = 1,
	FILLED_OTHERWISE, /* such as with a module or an offset of thread-local storage */
};

static const char *name_at(const struct imports *imports, uint64_t vaddr)
{
	const struct symbol *symbol = symbols_find(imports->symbols, vaddr);
	return vaddr && symbol && symbol->start == vaddr ? symbol->name : NULL;
}

/* What the file holds in a slot, before any relocation. */
static uint64_t stored_in_slot(const struct elf_file *file, uint64_t vaddr)
{
	struct cursor bytes = elf_file_bytes_at(file, vaddr);
	uint64_t value = 0;
	return cursor_copy(&bytes, &value, file->isa->pointer_bytes) < 0 ? 0 : value;
}

static bool is_in_got(const struct imports *imports, uint64_t vaddr)
{
	return vaddr - imports->got.sh_addr < imports->got.sh_size;
}

/* Whether a relocation points into the file itself, by an addend and with no symbol. That of a local ifunc points to
 * its resolver function, which has the ifunc's name. */
static bool is_local(const struct isa *isa, uint64_t type)
{
	return type == isa->relocations.relative || (isa->relocations.irelative && type == isa->relocations.irelative);
}

static bool is_import(const struct isa *isa, uint64_t type)
{
	return type == isa->relocations.jump_slot || type == isa->relocations.glob_dat;
}

static const char *relocation_name(const struct imports *imports, const GElf_Shdr *header, const GElf_Rela *relocation)
{
	Elf *elf = imports->file->elf;
	const struct isa *isa = imports->file->isa;
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	if (is_local(isa, type) && header->sh_type == SHT_REL)
		return name_at(imports, stored_in_slot(imports->file, relocation->r_offset));
	if (is_local(isa, type))
		return name_at(imports, (uint64_t)relocation->r_addend);
	if (!is_import(isa, type) && !is_in_got(imports, relocation->r_offset))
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

/* Whether a table's entry is a relative relocation of an address from `low` to `high`. */
static bool is_relative_within(const struct isa *isa, Elf_Data *data, int index, uint64_t low, uint64_t high)
{
	GElf_Rela relocation;
	return read_relocation(data, index, &relocation) &&
	       GELF_R_TYPE(relocation.r_info) == isa->relocations.relative && relocation.r_offset >= low &&
	       relocation.r_offset <= high;
}

/* The index of the last relative relocation in the run that starts at `first` with one of `vaddr`, outside the GOT. A
 * large library has a hundred thousand, for its data. Linkers sort them by address, so a binary search skips them. */
static int skip_relative(const struct imports *imports, Elf_Data *data, int first, uint64_t vaddr)
{
	uint64_t high = vaddr < imports->got.sh_addr ? imports->got.sh_addr - 1 : UINT64_MAX;
	int last = first;
	for (int step = 1 << 24; step > 0; step /= 2)
		if (step < INT32_MAX - last && is_relative_within(imports->file->isa, data, last + step, vaddr, high))
			last += step;
	return last;
}

static void add_slot(struct imports *imports, uint64_t vaddr, const char *name)
{
	if (!name || !name[0] || vaddr > INT64_MAX)
		return;
	map_put_pointer(&imports->names, vaddr, 0, name);
	vec_add(&imports->found.all, { vaddr, name, imports->file->isa->pointer_bytes, 0, SYMBOL_GOT_SLOT });
}

static void read_relocations(struct imports *imports, const GElf_Shdr *header, Elf_Data *data)
{
	const struct isa *isa = imports->file->isa;
	GElf_Rela relocation;
	for (int i = 0; i < INT32_MAX && read_relocation(data, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info), vaddr = relocation.r_offset;
		if (is_in_got(imports, vaddr)) {
			bool is_address = is_local(isa, type) || is_import(isa, type);
			map_put(&imports->fillers, vaddr, 0, is_address ? FILLED_WITH_ADDRESS : FILLED_OTHERWISE);
		} else if (type == isa->relocations.relative) {
			i = skip_relative(imports, data, i, vaddr);
			continue;
		}
		add_slot(imports, vaddr, relocation_name(imports, header, &relocation));
	}
}

static void read_relocated_slots(struct imports *imports)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(imports->file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			read_relocations(imports, &header, elf_getdata(section, NULL));
}

/* The other slots hold their address in the file: the program is not position-independent, or its relative relocations
 * are packed (RELR). The exception is the offset of a thread-local variable, which follows the slot for its module. */
static void read_filled_slots(struct imports *imports)
{
	uint8_t slot_bytes = imports->file->isa->pointer_bytes;
	uint64_t size = MIN(imports->got.sh_size, elf_file_bytes_at(imports->file, imports->got.sh_addr).left);
	for (uint64_t offset = 0; offset < size; offset += slot_bytes) {
		uint64_t vaddr = imports->got.sh_addr + offset;
		if (!map_get(&imports->fillers, vaddr, 0) &&
		    map_get(&imports->fillers, vaddr - slot_bytes, 0) != FILLED_OTHERWISE)
			add_slot(imports, vaddr, name_at(imports, stored_in_slot(imports->file, vaddr)));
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
	if (!elf_file_section(file, ".got", &imports.got))
		imports.got = (GElf_Shdr){ 0 };
	read_relocated_slots(&imports);
	read_filled_slots(&imports);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		read_stubs(&imports, sections[i]);
	symbols_sort(&imports.found);
	symbols_merge(symbols, &imports.found);
	map_clear(&imports.names);
	map_clear(&imports.fillers);
}
