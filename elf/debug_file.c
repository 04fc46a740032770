#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* What a candidate must match: the build id, or if that is empty the CRC-32 of the whole file. */
struct identity {
	const char *build_id;
	uint32_t crc;
};

static bool has_identity(const struct elf_file *file, struct identity wanted)
{
	if (wanted.build_id[0])
		return streq(file->build_id, wanted.build_id);
	return libdeflate_crc32(0, file->bytes.at, file->bytes.left) == wanted.crc;
}

static struct elf_file *try_path(const struct debug_search *search, const char *path, struct identity wanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(search->root_fds); i++) {
		_cleanup_close_ int fd = search->open(search->root_fds[i], path);
		_cleanup_(elf_file_freep) struct elf_file *file = NULL;
		if (fd < 0 || elf_file_open(fd, &file) < 0)
			continue;
		if (has_identity(file, wanted))
			return take_ptr(file);
	}
	return NULL;
}

static struct elf_file *find_by_build_id(const struct debug_search *search, const char *build_id)
{
	if (strlen(build_id) <= 2)
		return NULL;
	_cleanup_free_ char *path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	return try_path(search, path, (struct identity){ build_id });
}

/* The length of a path's directory, with its final slash. */
static int directory_length(const char *path)
{
	return (int)(base_name(path) - path);
}

static struct elf_file *find_by_debug_link(const struct elf_file *file, const struct debug_search *search)
{
	/* The text before and after the file's own directory. */
	static const char *const places[][2] = { { "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY, "" } };
	struct identity wanted = { file->build_id };
	const char *name = dwelf_elf_gnu_debuglink(file->elf, &wanted.crc);
	if (!name)
		return NULL;
	/* A debug file may have the same name as the stripped file. The first place would then find the stripped file,
	 * whose build id matches too. */
	size_t first = streq(name, base_name(search->path)) ? 1 : 0;
	for (size_t i = first; i < ARRAY_SIZE(places); i++) {
		_cleanup_free_ char *path = xasprintf("%s%.*s%s%s", places[i][0], directory_length(search->path),
						      search->path, places[i][1], name);
		struct elf_file *found = try_path(search, path, wanted);
		if (found)
			return found;
	}
	return NULL;
}

struct elf_file *debug_file_find(const struct elf_file *file, const struct debug_search *search)
{
	struct elf_file *found = find_by_build_id(search, file->build_id);
	return found ? found : find_by_debug_link(file, search);
}

struct elf_file *debug_file_find_supplement(Dwarf *dwarf, const struct debug_search *search)
{
	const char *name = NULL;
	const void *id_bytes = NULL;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id_bytes);
	char build_id[BUILD_ID_TEXT_BYTES];
	if (!elf_file_format_build_id(id_bytes, id_size, build_id))
		return NULL;
	int prefix_length = name[0] == '/' ? 0 : directory_length(search->path);
	_cleanup_free_ char *path = xasprintf("%.*s%s", prefix_length, search->path, name);
	struct elf_file *found = try_path(search, path, (struct identity){ build_id });
	return found ? found : find_by_build_id(search, build_id);
}
