#include "elf/debug_file.h"

#include <endian.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "common/bounds.h"
#include "daemon/resolver/process/target_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_MINI_BYTES (128 * MIB)
#define COMPRESSED_WITH_ZSTD 2

/* With a build id it must match that, and otherwise the checksum. */
static struct elf_file *try_path(int root_fd, char *path_to_free, const char *build_id, uint32_t checksum)
{
	_cleanup_free_ char *path = path_to_free;
	_cleanup_close_ int own_root_fd = open("/", O_PATH | O_CLOEXEC);
	const int roots[] = { root_fd, own_root_fd };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		struct stat status;
		_cleanup_close_ int fd = target_file_open(roots[i], path, &status);
		_cleanup_(elf_file_freep) struct elf_file *file = NULL;
		if (fd >= 0 && elf_file_open(fd, &file) == 0 &&
		    (build_id[0] ? streq(file->build_id, build_id)
				 : libdeflate_crc32(0, file->bytes.at, file->bytes.left) == checksum))
			return take_ptr(file);
	}
	return NULL;
}

static struct elf_file *find_by_build_id(int root_fd, const char *id)
{
	return strlen(id) > 2
		       ? try_path(root_fd, xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2), id, 0)
		       : NULL;
}

struct elf_file *debug_file_find(const struct elf_file *file, const char *path, int root_fd)
{
	static const char *const places[][2] = { { "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY, "" } };
	struct elf_file *found = find_by_build_id(root_fd, file->build_id);
	struct cursor link = elf_file_section_bytes(file, ".gnu_debuglink");
	const char *name;
	uint32_t checksum;
	if (found || link.left < sizeof(checksum) || cursor_peek(link, link.left - sizeof(checksum), &checksum) < 0 ||
	    cursor_string(&link, &name) < 0)
		return found;
	for (size_t i = 0; i < ARRAY_SIZE(places) && !found; i++) {
		/* A link may give the file's own name, and mean one of the other places. */
		if (i > 0 || !streq(name, base_name(path)))
			found = try_path(root_fd,
					 xasprintf("%s%.*s%s%s", places[i][0], (int)(base_name(path) - path), path,
						   places[i][1], name),
					 file->build_id, checksum);
	}
	return found;
}

struct elf_file *debug_file_find_shared(const struct elf_file *debug, const char *path, int root_fd)
{
	struct cursor link = elf_file_section_bytes(debug, ".gnu_debugaltlink");
	char id[sizeof(debug->build_id)] = "";
	const char *name;
	if (cursor_string(&link, &name) < 0 || link.left == 0 || 2 * link.left >= sizeof(id))
		return NULL;
	for (size_t i = 0; i < link.left; i++)
		snprintf(id + 2 * i, 3, "%02x", link.at[i]);
	struct elf_file *found = try_path(
		root_fd, xasprintf("%.*s%s", name[0] == '/' ? 0 : (int)(base_name(path) - path), path, name), id, 0);
	return found ? found : find_by_build_id(root_fd, id);
}

struct elf_file *debug_file_unpack_mini(const struct elf_file *file)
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
	uint64_t size;
	uint32_t compression; /* 0 for none */
};

static struct packed_section find_section(const struct elf_file *debug, const char *name)
{
	GElf_Shdr header;
	GElf_Chdr compressed;
	Elf_Scn *section = elf_file_section(debug, name, &header);
	_cleanup_free_ char *old_name = xasprintf(".z%s", name + 1);
	struct packed_section found = { elf_file_section_bytes(debug, section ? name : old_name) };
	found.size = found.bytes.left;
	if (section && header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compressed)) {
		cursor_skip(&found.bytes, debug->is_32_bit ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr));
		found.size = compressed.ch_size;
		found.compression = compressed.ch_type;
	} else if (!section && found.size > 0 && cursor_accept(&found.bytes, "ZLIB") &&
		   cursor_read(&found.bytes, &found.size) == 0) {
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

struct elf_file *debug_file_decompress(const struct elf_file *debug, size_t max_bytes)
{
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
					  ".debug_frame" };
	enum {
		NAMES = 1,
		COUNT = ARRAY_SIZE(names)
	};
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[COUNT];
	} head = { .file = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			     ET_DYN,
			     EM_X86_64,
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
		head.sections[i] = (Elf64_Shdr){ i * sizeof(names[0]),
						 i == NAMES       ? SHT_STRTAB
						 : packed[i].size ? SHT_PROGBITS
								  : SHT_NOBITS,
						 .sh_offset = size, .sh_size = packed[i].size, .sh_addralign = 1 };
		size += packed[i].size;
	}
	if (!is_compressed)
		return NULL;

	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, size, 1);
	memcpy(bytes, &head, sizeof(head));
	for (size_t i = NAMES; i < COUNT; i++)
		if (!unpack(&packed[i], bytes + head.sections[i].sh_offset))
			return NULL;
	struct elf_file *plain = NULL;
	elf_file_adopt_memory(take_ptr(bytes), size, &plain);
	return plain;
}
