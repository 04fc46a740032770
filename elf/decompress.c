#include "elf/decompress.h"

#include <endian.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "common/bounds.h"

#define MAX_MINI_BYTES (128 * MIB)
/* ELFCOMPRESS_ZSTD, which <elf.h> lacks before glibc 2.37. */
#define COMPRESSED_WITH_ZSTD 2

struct elf_file *decompress_mini_debug_info(const struct elf_file *file)
{
	struct cursor packed = elf_file_section_bytes(file, ".gnu_debugdata");
	_cleanup_(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	if (packed.left == 0 || lzma_stream_decoder(&stream, MAX_MINI_BYTES, 0) != LZMA_OK)
		return NULL;
	_cleanup_vec_ byte_vec bytes = { 0 };
	stream.next_in = packed.at;
	stream.avail_in = packed.left;
	lzma_ret result = LZMA_OK;
	while (result == LZMA_OK && bytes.count < MAX_MINI_BYTES) {
		vec_reserve(&bytes, 64 * KIB);
		stream.next_out = bytes.items + bytes.count;
		stream.avail_out = bytes.capacity - bytes.count;
		result = lzma_code(&stream, LZMA_FINISH);
		bytes.count = stream.total_out;
	}
	struct elf_file *mini = NULL;
	if (result == LZMA_STREAM_END)
		elf_file_adopt_memory(take_ptr(bytes.items), bytes.count, &mini);
	return mini;
}

struct packed_section {
	struct cursor bytes;
	uint64_t size;        /* when decompressed */
	uint32_t compression; /* an ELFCOMPRESS_* value, or 0 for none */
};

static struct packed_section find_section(const struct elf_file *debug, const char *name)
{
	GElf_Shdr header;
	GElf_Chdr compressed;
	Elf_Scn *section = elf_file_section(debug, name, &header);
	_cleanup_free_ char *zdebug_name = xasprintf(".z%s", name + 1);
	struct packed_section found = { elf_file_section_bytes(debug, section ? name : zdebug_name) };
	found.size = found.bytes.left;
	if (section && header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compressed)) {
		cursor_skip(&found.bytes, gelf_fsize(debug->elf, ELF_T_CHDR, 1, EV_CURRENT));
		found.size = compressed.ch_size;
		found.compression = compressed.ch_type;
	} else if (!section && cursor_accept(&found.bytes, "ZLIB") && cursor_read(&found.bytes, &found.size) == 0) {
		/* A .zdebug_* section starts with that word and its size, which is big-endian. */
		found.size = be64toh(found.size);
		found.compression = ELFCOMPRESS_ZLIB;
	}
	return found;
}

static bool unpack(const struct packed_section *section, uint8_t *out)
{
	if (section->compression == 0)
		return cursor_copy(&(struct cursor){ section->bytes.at, section->bytes.left }, out, section->size) == 0;
	if (section->compression == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, section->size, section->bytes.at, section->bytes.left) == section->size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool is_whole = inflater && libdeflate_zlib_decompress(inflater, section->bytes.at, section->bytes.left, out,
							       section->size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return is_whole;
}

struct elf_file *decompress_dwarf(const struct elf_file *debug, size_t max_bytes)
{
	/* The sections of the copy. This array is also the content of its table of section names. */
	static const char names[][24] = { "",
					  ".shstrtab",
					  ".debug_info",
					  ".debug_abbrev",
					  ".debug_aranges",
					  ".debug_line",
					  ".debug_line_str",
					  ".debug_str",
					  ".debug_str_offsets",
					  ".debug_addr",
					  ".debug_ranges",
					  ".debug_rnglists",
					  ".debug_frame",
					  ".gnu_debugaltlink" };
	enum {
		NAMES = 1,
		COUNT = ARRAY_SIZE(names)
	};
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[COUNT];
	} head = { .file = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			     ET_DYN,
			     debug->isa->elf_machine,
			     EV_CURRENT,
			     .e_shoff = sizeof(Elf64_Ehdr),
			     .e_ehsize = sizeof(Elf64_Ehdr),
			     .e_shentsize = sizeof(Elf64_Shdr),
			     .e_shnum = COUNT,
			     .e_shstrndx = NAMES } };
	struct packed_section packed[COUNT] = { [NAMES] = { cursor_of(names, sizeof(names)), sizeof(names), 0 } };
	uint64_t size = sizeof(head);
	bool is_compressed = false;
	for (uint32_t i = NAMES; i < COUNT; i++) {
		if (i != NAMES)
			packed[i] = find_section(debug, names[i]);
		if (packed[i].size > max_bytes || size + packed[i].size > max_bytes)
			return NULL;
		is_compressed |= packed[i].compression != 0;
		head.sections[i] = (Elf64_Shdr){ i * sizeof(names[0]), packed[i].size ? SHT_PROGBITS : SHT_NOBITS,
						 .sh_offset = size, .sh_size = packed[i].size, .sh_addralign = 1 };
		size += packed[i].size;
	}
	if (!is_compressed)
		return NULL;
	head.sections[NAMES].sh_type = SHT_STRTAB;

	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	memcpy(bytes, &head, sizeof(head));
	for (size_t i = NAMES; i < COUNT; i++)
		if (!unpack(&packed[i], bytes + head.sections[i].sh_offset))
			return NULL;
	struct elf_file *plain = NULL;
	elf_file_adopt_memory(take_ptr(bytes), size, &plain);
	return plain;
}
