#include "daemon/resolver/symbolizer/symbolizer.h"

#include <fcntl.h>

#include "common/log.h"
#include "common/os/io.h"
#include "common/symbolizer_messages.h"
#include "daemon/resolver/sandbox.h"
#include "daemon/resolver/symbolizer/renaming.h"

#define MAX_DWARF_BYTES (SYMBOLIZER_MEMORY_BYTES / 2)

static_assert((int)SYMBOLIZER_FD_REQUESTS == RESOLVER_FD_RECORDS && (int)SYMBOLIZER_FD_ANSWERS == RESOLVER_FD_PROFILE,
	      "the sandbox allows only the resolver's descriptors");
static_assert(SYMBOLIZER_ID_BYTES == BUILD_ID_TEXT_BYTES, "an identity holds any build id");

static bool has_section(const struct elf_file *file, const char *name)
{
	return elf_file_section_bytes(file, name).left > 0;
}

/* .gnu_debugaltlink holds a path and then a build id. libdw would read it only after decompressing all the DWARF. */
static void read_supplement_id(const struct elf_file *file, char build_id[BUILD_ID_TEXT_BYTES])
{
	struct cursor link = elf_file_section_bytes(file, ".gnu_debugaltlink");
	const char *path;
	if (cursor_string(&link, &path) == 0)
		elf_file_format_build_id(link.at, (ssize_t)link.left, build_id);
}

static void identify(int fd, byte_vec *answer)
{
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	if (elf_file_open(fd, &file) < 0)
		return;
	struct symbol_file_identity identity = {
		.has_symbols = has_section(file, ".symtab"),
		.has_dwarf = has_section(file, ".debug_info") || has_section(file, ".zdebug_info"),
	};
	copy_text(identity.build_id, sizeof(identity.build_id), file->build_id);
	read_supplement_id(file, identity.supplement_build_id);
	vec_append(answer, &identity, sizeof(identity));
}

/* No path can be opened here. The client has found the supplement, and its descriptor stands in for the root. */
static int open_supplement(int supplement_fd, const char *path)
{
	return supplement_fd < 0 ? -ENOENT : fcntl(supplement_fd, F_DUPFD_CLOEXEC, 0);
}

static void name(int tables_fd, int file_fd, int supplement_fd, byte_vec *answer)
{
	_cleanup_vec_ byte_vec tables = { 0 };
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	if (io_read_all(tables_fd, MAX_PROFILE_BYTES, &tables) < 0)
		return;
	if (elf_file_open(file_fd, &file) < 0)
		return;
	struct debug_search search = { .path = "", .root_fds = { supplement_fd, -1 }, .open = open_supplement };
	struct debug_info *info = debug_info_open(file, &search, MAX_DWARF_BYTES);
	renaming_run(cursor_of(tables.items, tables.count), file, info, answer);
	debug_info_free(info);
}

static int answer_request(uint8_t request, const int_vec *fds)
{
	_cleanup_vec_ byte_vec answer = { 0 };
	if (request == SYMBOLIZER_IDENTIFY && fds->count == 1)
		identify(fds->items[0], &answer);
	else if (request == SYMBOLIZER_NAME && fds->count >= 2)
		name(fds->items[0], fds->items[1], fds->count > 2 ? fds->items[2] : -1, &answer);
	uint64_t size = answer.count;
	int r = io_write_all(SYMBOLIZER_FD_ANSWERS, &size, sizeof(size));
	return r < 0 ? r : io_write_all(SYMBOLIZER_FD_ANSWERS, answer.items, size);
}

int symbolizer_run(void)
{
	elf_file_survive_truncation();
	int r = sandbox_enter_without_files(SYMBOLIZER_MEMORY_BYTES);
	if (r < 0)
		return log_failure(EXIT_FAILURE, "cannot enter the sandbox: %s.", strerror(-r));
	while (r == 0) {
		_cleanup_vec_ int_vec fds = { 0 };
		uint8_t request;
		ssize_t got = io_receive_fds(SYMBOLIZER_FD_REQUESTS, &request, sizeof(request), &fds, 0);
		if (got <= 0)
			return got == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
		r = answer_request(request, &fds);
		vec_foreach(fd, &fds)
			close(*fd);
	}
	return EXIT_FAILURE;
}
