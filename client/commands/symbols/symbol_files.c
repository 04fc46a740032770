#include "client/commands/symbols/symbol_files.h"

#include <elf.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "common/os/io.h"

#define MAX_DIRECTORY_ENTRIES 1000000 /* below one directory; it stops a search of a whole disk */

int symbol_files_open(const char *path)
{
	/* Opening a FIFO would block, and opening a device can have effects. */
	struct stat status;
	if (stat(path, &status) < 0)
		return negative_errno();
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

static int identify(const char *path, struct symbolizer_process *symbolizer, struct symbol_file_identity *ret)
{
	char magic[SELFMAG];
	_cleanup_close_ int fd = symbol_files_open(path);
	if (fd < 0)
		return fd;
	if (io_read_exact_at(fd, magic, sizeof(magic), 0) < 0 || memcmp(magic, ELFMAG, sizeof(magic)) != 0)
		return -ENOEXEC;
	return symbolizer_process_identify(symbolizer, fd, ret);
}

static void warn_about_named_file(const char *path, int error, const struct symbol_file_identity *identity)
{
	if (error == -ECHILD)
		return;
	if (error == -ENOEXEC)
		log_warning("%s is not used: it is not an ELF file, or is damaged. Give the unstripped program, or its "
			    "debug file.",
			    path);
	else if (error < 0)
		log_warning("%s is not used: it could not be read (%s).", path, strerror(-error));
	else if (!identity->build_id[0])
		log_warning("%s is not used: it has no build id to show that it is the profiled build. Link with "
			    "-Wl,--build-id, and profile again.",
			    path);
	else
		log_warning("%s is not used: it is stripped. Give the unstripped program, or its debug file.", path);
}

static void add_file(const char *path, bool is_named, struct symbolizer_process *symbolizer, symbol_file_vec *files)
{
	struct symbol_file_identity identity = { 0 };
	int r = identify(path, symbolizer, &identity);
	if (r == 0 && identity.build_id[0] && (identity.has_symbols || identity.has_dwarf))
		vec_add(files, { xstrdup(path), identity, is_named });
	else if (is_named)
		warn_about_named_file(path, r, &identity);
}

/* Links to files are followed, since .build-id directories consist of them. Links to directories are not. */
static void add_path(const char *path, struct symbolizer_process *symbolizer, symbol_file_vec *files)
{
	FTS *walk = fts_open((char *[]){ (char *)path, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk)
		return;
	size_t count = 0;
	for (const FTSENT *entry; count < MAX_DIRECTORY_ENTRIES && (entry = fts_read(walk)); count++) {
		if (entry->fts_info == FTS_DNR && entry->fts_level == FTS_ROOTLEVEL)
			log_warning("%s is not used: it could not be read (%s).", path, strerror(entry->fts_errno));
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			add_file(entry->fts_path, entry->fts_level == FTS_ROOTLEVEL, symbolizer, files);
	}
	fts_close(walk);
	if (count == MAX_DIRECTORY_ENTRIES)
		log_warning("only the first %d files below %s were searched for symbols.", MAX_DIRECTORY_ENTRIES, path);
}

static int compare_files(const void *a, const void *b)
{
	const struct symbol_file *x = a, *y = b;
	int order = COMPARE(y->identity.has_dwarf, x->identity.has_dwarf);
	return order ? order : strcmp(x->path, y->path);
}

void symbol_files_find(const word_vec *paths, struct symbolizer_process *symbolizer, symbol_file_vec *files)
{
	vec_foreach(path, paths)
		add_path(*path, symbolizer, files);
	vec_sort(files, compare_files);
}

void symbol_files_clear(symbol_file_vec *files)
{
	vec_foreach(file, files)
		free(file->path);
	vec_free(files);
}
