#include "elf/plt.h"

#include "common/map.h"
#include "isa/x86/disasm.h"

#define STUB_BYTES 16

struct imports {
	const struct elf_file *file;
	const struct symbols *symbols;
	struct map names; /* by the address of the slot */
	struct symbols found;
};

static const char *relocation_name(const struct imports *imports, const GElf_Shdr *header, const GElf_Rela *relocation)
{
	Elf *elf = imports->file->elf;
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	if (type == R_X86_64_IRELATIVE && !imports->file->is_32_bit) {
		const struct symbol *resolver = symbols_find(imports->symbols, (uint64_t)relocation->r_addend);
		return resolver && resolver->start == (uint64_t)relocation->r_addend ? resolver->name : NULL;
	}
	/* These two have the same numbers on i386. */
	if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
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

static bool starts_relative(Elf_Data *data)
{
	GElf_Rela relocation;
	return read_relocation(data, 0, &relocation) && GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE;
}

static void read_slots(struct imports *imports)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(imports->file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		/* Linkers put the relative ones first, and a large library has a hundred thousand. */
		int first = 0;
		for (int step = 1 << 24; step > 0; step /= 2)
			if (read_relocation(data, first + step, &relocation) &&
			    GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE && starts_relative(data))
				first += step;
		for (int i = first; i < INT32_MAX && read_relocation(data, i, &relocation); i++) {
			const char *name = relocation_name(imports, &header, &relocation);
			if (!name || !name[0] || relocation.r_offset > INT64_MAX)
				continue;
			map_put_pointer(&imports->names, relocation.r_offset, 0, name);
			vec_add(&imports->found.all,
				{ relocation.r_offset, name, imports->file->is_32_bit ? 4 : 8, 0, SYMBOL_GOT_SLOT });
		}
	}
}

/* The slot that a stub jumps through. Reading the jump, rather than counting stubs, works for every linker. */
static uint64_t slot_of_stub(const struct imports *imports, struct cursor stub, uint64_t vaddr)
{
	bool is_32_bit = imports->file->is_32_bit;
	struct decoded instruction;
	while (disasm_decode(is_32_bit ? DISASM_32_BIT : DISASM_64_BIT, stub, vaddr, &instruction) == 0) {
		uint32_t operand;
		GElf_Shdr table;
		if (instruction.flow == FLOW_JUMP && is_32_bit && cursor_peek(stub, 2, &operand) == 0) {
			if (cursor_accept(&stub, "\xff\x25"))
				return operand;
			bool has_base = elf_file_section(imports->file, ".got.plt", &table) ||
					elf_file_section(imports->file, ".got", &table);
			return has_base && cursor_accept(&stub, "\xff\xa3") ? (uint32_t)(table.sh_addr + operand) : 0;
		}
		if (instruction.flow == FLOW_JUMP)
			return instruction.reference;
		cursor_skip(&stub, instruction.length);
		vaddr += instruction.length;
	}
	return 0;
}

static void read_stubs(struct imports *imports, const char *section_name)
{
	GElf_Shdr header;
	if (!elf_file_section(imports->file, section_name, &header) || header.sh_addr > INT64_MAX)
		return;
	struct cursor bytes = elf_file_section_bytes(imports->file, section_name);
	for (uint64_t vaddr = header.sh_addr; bytes.left > 0;) {
		/* A jump and a two-byte nop make a short stub. */
		uint16_t after_jump = 0;
		cursor_peek(bytes, 6, &after_jump);
		struct cursor stub;
		if (cursor_take(&bytes, after_jump == 0x9066 || header.sh_entsize == 8 ? 8 : STUB_BYTES, &stub) < 0)
			return;
		const char *name = map_get_pointer(&imports->names, slot_of_stub(imports, stub, vaddr), 0);
		if (name && !symbols_find(imports->symbols, vaddr))
			vec_add(&imports->found.all, { vaddr, name, (uint32_t)stub.left, 0, SYMBOL_PLT_STUB });
		vaddr += stub.left;
	}
}

void plt_add_symbols(struct symbols *symbols, const struct elf_file *file)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };
	struct imports imports = { .file = file, .symbols = symbols };
	read_slots(&imports);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		read_stubs(&imports, sections[i]);
	symbols_sort(&imports.found);
	symbols_merge(symbols, &imports.found);
	map_clear(&imports.names);
}
