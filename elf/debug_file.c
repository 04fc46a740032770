#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* A search for one file. A candidate must have the id, or if that is empty the CRC-32. */
struct wanted {
	const char *id;   /* in hex digits */
	bool is_checksum; /* the id is the checksum of a .debug_sup section, and not a build id */
	uint32_t crc;
	bool has_seen_other; /* a candidate was refused */
};

/* Reads .debug_sup (DWARF 5, section 7.3.6), which a supplementary file has as well as those that refer to it. */
static bool read_debug_sup(const struct elf_file *file, bool is_supplement, const char **ret_name,
			   char checksum[BUILD_ID_TEXT_BYTES])
{
	struct cursor input = elf_file_section_bytes(file, ".debug_sup"), bytes;
	uint16_t version;
	uint8_t flag, size; /* the size is a LEB128, but one of several bytes is too large anyway */
	if (cursor_read(&input, &version) < 0 || version != 5 || cursor_read(&input, &flag) < 0 ||
	    flag != is_supplement)
		return false;
	if (cursor_string(&input, ret_name) < 0 || cursor_read(&input, &size) < 0 ||
	    cursor_take(&input, size, &bytes) < 0)
		return false;
	return elf_file_format_build_id(bytes.at, size, checksum);
}

static bool read_debugaltlink(const struct elf_file *file, const char **ret_name, char build_id[BUILD_ID_TEXT_BYTES])
{
	struct cursor input = elf_file_section_bytes(file, ".gnu_debugaltlink");
	return cursor_string(&input, ret_name) == 0 &&
	       elf_file_format_build_id(input.at, (ssize_t)input.left, build_id);
}

static bool is_wanted(const struct elf_file *file, const struct wanted *wanted)
{
	const char *name;
	char checksum[BUILD_ID_TEXT_BYTES];
	if (wanted->is_checksum)
		return read_debug_sup(file, true, &name, checksum) && streq(checksum, wanted->id);
	if (wanted->id[0])
		return streq(file->build_id, wanted->id);
	return libdeflate_crc32(0, file->bytes.at, file->bytes.left) == wanted->crc;
}

static struct elf_file *try_path(const struct debug_search *search, const char *path, struct wanted *wanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(search->root_fds); i++) {
		_cleanup_close_ int fd = search->open(search->root_fds[i], path);
		_cleanup_(elf_file_freep) struct elf_file *file = NULL;
		if (fd < 0)
			continue;
		if (elf_file_open(fd, &file) == 0 && is_wanted(file, wanted))
			return take_ptr(file);
		wanted->has_seen_other = true;
	}
	return NULL;
}

static struct elf_file *find_by_id(const struct debug_search *search, struct wanted *wanted)
{
	if (strlen(wanted->id) <= 2)
		return NULL;
	_cleanup_free_ char *path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", wanted->id, wanted->id + 2);
	return try_path(search, path, wanted);
}

char *debug_file_place(const struct debug_search *search, size_t place, const char *name)
{
	/* The text before and after the file's own directory. */
	static const char *const places[DEBUG_PLACE_COUNT][2] = { { "", "" },
								  { "", ".debug/" },
								  { DEBUG_DIRECTORY, "" } };
	if (name[0] == '/')
		return xstrdup(name);
	int directory_length = (int)(base_name(search->path) - search->path);
	return xasprintf("%s%.*s%s%s", places[place][0], directory_length, search->path, places[place][1], name);
}

static struct elf_file *find_by_name(const struct debug_search *search, const char *name, struct wanted *wanted)
{
	for (size_t place = 0; place < DEBUG_PLACE_COUNT; place++) {
		_cleanup_free_ char *path = debug_file_place(search, place, name);
		/* A debug file may have the same name as the stripped file, whose build id matches too. */
		struct elf_file *found = streq(path, search->path) ? NULL : try_path(search, path, wanted);
		if (found)
			return found;
	}
	return NULL;
}

struct elf_file *debug_file_find(const struct elf_file *file, const struct debug_search *search)
{
	struct wanted wanted = { file->build_id };
	struct elf_file *found = find_by_id(search, &wanted);
	if (found)
		return found;
	const char *name = dwelf_elf_gnu_debuglink(file->elf, &wanted.crc);
	return name ? find_by_name(search, name, &wanted) : NULL;
}

struct elf_file *debug_file_find_supplement(const struct elf_file *file, const struct debug_search *search,
					    struct dwarf_fault *ret_fault)
{
	const char *name;
	char id[BUILD_ID_TEXT_BYTES];
	struct wanted wanted = { id, .is_checksum = read_debug_sup(file, false, &name, id) };
	if (!wanted.is_checksum && !read_debugaltlink(file, &name, id))
		return NULL;
	struct elf_file *found = find_by_name(search, name, &wanted);
	if (!found)
		found = find_by_id(search, &wanted);
	if (!found)
		*ret_fault = (struct dwarf_fault){ wanted.has_seen_other ? DWARF_SUPPLEMENT_MISMATCH
									 : DWARF_SUPPLEMENT_MISSING,
						   name };
	return found;
}
