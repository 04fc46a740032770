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

/* gcc gives each type unit of a .dwo file a .debug_info.dwo section of its own, and puts the compilation unit last. */
static Elf_Scn *find_last_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header)
{
	Elf_Scn *last = elf_file_section(file, name, ret_header);
	GElf_Shdr header;
	for (Elf_Scn *section = last; section && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_name == ret_header->sh_name) {
			last = section;
			*ret_header = header;
		}
	}
	return last;
}

struct packed_section decompress_find_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	GElf_Chdr compressed;
	Elf_Scn *section = find_last_section(file, name, &header);
	_cleanup_free_ char *zdebug_name = xasprintf(".z%s", name + 1);
	struct packed_section found = { 0 };
	struct cursor rest = file->bytes;
	if (!section)
		found.bytes = elf_file_section_bytes(file, zdebug_name);
	else if (cursor_skip(&rest, header.sh_offset) == 0)
		cursor_take(&rest, MIN(header.sh_size, rest.left), &found.bytes);
	found.size = found.bytes.left;
	if (section && header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compressed)) {
		cursor_skip(&found.bytes, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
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
	if (section->compression == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, section->size, section->bytes.at, section->bytes.left) == section->size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool is_whole = inflater && libdeflate_zlib_decompress(inflater, section->bytes.at, section->bytes.left, out,
							       section->size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return is_whole;
}

void *decompress_section(const struct packed_section *section)
{
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, MAX(section->size, 1), 1);
	return unpack(section, bytes) ? take_ptr(bytes) : NULL;
}
