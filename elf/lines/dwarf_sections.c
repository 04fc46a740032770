#include "elf/lines/dwarf_sections.h"

#include "elf/decompress.h"

/* This array is also the content of a view's table of section names. */
static const char names[DEBUG_SECTION_COUNT][24] = {
	[DEBUG_INFO] = ".debug_info",
	[DEBUG_ABBREV] = ".debug_abbrev",
	[DEBUG_ARANGES] = ".debug_aranges",
	[DEBUG_LINE] = ".debug_line",
	[DEBUG_LINE_STR] = ".debug_line_str",
	[DEBUG_STR] = ".debug_str",
	[DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[DEBUG_ADDR] = ".debug_addr",
	[DEBUG_RANGES] = ".debug_ranges",
	[DEBUG_RNGLISTS] = ".debug_rnglists",
	[DEBUG_FRAME] = ".debug_frame",
	[DEBUG_CU_INDEX] = ".debug_cu_index",
	[DEBUG_LOC] = ".debug_loc",
	[DEBUG_LOCLISTS] = ".debug_loclists",
};

/* libdw before 0.189 does not check that a string ends inside its section. */
static void drop_unterminated_string(struct cursor *strings)
{
	const uint8_t *last = strings->left ? memrchr(strings->at, 0, strings->left) : NULL;
	strings->left = last ? (size_t)(last - strings->at) + 1 : 0;
}

int dwarf_sections_load(const struct elf_file *file, bool is_split, size_t *room_bytes, struct dwarf_sections *ret)
{
	struct packed_section packed[DEBUG_SECTION_COUNT];
	size_t room = *room_bytes, count = is_split ? DEBUG_SECTION_COUNT : DEBUG_LOC;
	for (size_t i = 0; i < count; i++) {
		_cleanup_free_ char *name = xasprintf("%s%s", names[i], is_split && i != DEBUG_CU_INDEX ? ".dwo" : "");
		packed[i] = decompress_find_section(file, name);
		if (packed[i].compression == 0)
			continue;
		if (packed[i].size > room)
			return -EFBIG;
		room -= packed[i].size;
	}

	struct dwarf_sections sections = { 0 };
	for (size_t i = 0; i < count; i++) {
		sections.bytes[i] = packed[i].bytes;
		if (packed[i].compression == 0)
			continue;
		sections.unpacked[i] = decompress_section(&packed[i]);
		if (!sections.unpacked[i]) {
			dwarf_sections_clear(&sections);
			return -EBADMSG;
		}
		sections.bytes[i] = cursor_of(sections.unpacked[i], packed[i].size);
	}
	drop_unterminated_string(&sections.bytes[DEBUG_STR]);
	drop_unterminated_string(&sections.bytes[DEBUG_LINE_STR]);
	*room_bytes = room;
	*ret = sections;
	return 0;
}

void dwarf_sections_load_locations(const struct elf_file *file, enum dwarf_section section, size_t *room_bytes,
				   struct dwarf_sections *sections)
{
	struct packed_section packed = decompress_find_section(file, names[section]);
	if (packed.compression == 0) {
		sections->bytes[section] = packed.bytes;
		return;
	}
	sections->unpacked[section] = packed.size <= *room_bytes ? decompress_section(&packed) : NULL;
	if (!sections->unpacked[section])
		return;
	sections->bytes[section] = cursor_of(sections->unpacked[section], packed.size);
	*room_bytes -= packed.size;
}

void dwarf_sections_clear(struct dwarf_sections *sections)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		free(sections->unpacked[i]);
	*sections = (struct dwarf_sections){ 0 };
}

/* A view's sections are the null section, the names, and then those before DEBUG_CU_INDEX. The rest are not for libdw.
 */
enum {
	VIEW_NAMES = 1,
	VIEW_FIRST,
	VIEW_COUNT = VIEW_FIRST + DEBUG_CU_INDEX
};

/* Defines a function that makes the ELF file of a view. Each DWARF section has one byte for now. */
#define DEFINE_MAKE_HEADER(bits) \
	static int make_header_##bits(uint16_t machine, struct elf_file **ret) \
	{ \
		struct header { \
			Elf##bits##_Ehdr file; \
			Elf##bits##_Shdr sections[VIEW_COUNT]; \
			char names[sizeof(names)]; \
		} *header = xcalloc(1, sizeof(*header)); \
		header->file = (Elf##bits##_Ehdr){ \
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, ELFDATA2LSB, EV_CURRENT }, \
			.e_type = ET_DYN, \
			.e_machine = machine, \
			.e_version = EV_CURRENT, \
			.e_shoff = offsetof(struct header, sections), \
			.e_ehsize = sizeof(header->file), \
			.e_shentsize = sizeof(header->sections[0]), \
			.e_shnum = VIEW_COUNT, \
			.e_shstrndx = VIEW_NAMES, \
		}; \
		memcpy(header->names, names, sizeof(names)); \
		header->sections[VIEW_NAMES] = (Elf##bits##_Shdr){ .sh_name = sizeof(names) - 1, \
								   .sh_type = SHT_STRTAB, \
								   .sh_offset = offsetof(struct header, names), \
								   .sh_size = sizeof(names) }; \
		for (uint32_t i = 0; VIEW_FIRST + i < VIEW_COUNT; i++) \
			header->sections[VIEW_FIRST + i] = (Elf##bits##_Shdr){ .sh_name = i * sizeof(names[0]), \
									       .sh_type = SHT_PROGBITS, \
									       .sh_size = 1 }; \
		return elf_file_adopt_memory(header, sizeof(*header), ret); \
	}

DEFINE_MAKE_HEADER(32)
DEFINE_MAKE_HEADER(64)

/* Some versions of libdw ask libelf for a section's raw data, and others for its converted data. */
static int point_section_at(Elf_Scn *section, struct cursor bytes)
{
	Elf_Data *raw = elf_rawdata(section, NULL);
	Elf_Data *converted = elf_getdata(section, NULL);
	if (!raw || !converted)
		return -EBADMSG;
	raw->d_buf = converted->d_buf = (void *)bytes.at;
	raw->d_size = converted->d_size = bytes.left;
	return 0;
}

int dwarf_view_open(const struct elf_file *file, const struct cursor bytes[DEBUG_SECTION_COUNT], struct dwarf_view *ret)
{
	_cleanup_(elf_file_freep) struct elf_file *header = NULL;
	int r = gelf_getclass(file->elf) == ELFCLASS32 ? make_header_32(file->isa->elf_machine, &header)
						       : make_header_64(file->isa->elf_machine, &header);
	for (size_t i = 0; r == 0 && VIEW_FIRST + i < VIEW_COUNT; i++) {
		/* An absent .debug_line keeps its one byte, or libdw would refuse a supplementary file that has only
		 * strings. */
		if (i != DEBUG_LINE || bytes[i].left > 0)
			r = point_section_at(elf_getscn(header->elf, VIEW_FIRST + i), bytes[i]);
	}
	Dwarf *dwarf = r == 0 ? dwarf_begin_elf(header->elf, DWARF_C_READ, NULL) : NULL;
	if (!dwarf)
		return -EBADMSG;
	*ret = (struct dwarf_view){ dwarf, take_ptr(header) };
	return 0;
}

void dwarf_view_close(struct dwarf_view *view)
{
	dwarf_end(take_ptr(view->dwarf));
	elf_file_free(take_ptr(view->header));
}
