#include "client/analysis/source/source_index.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "client/analysis/source/library_paths.h"
#include "common/map.h"

struct indexed_file {
	char *path;
	size_t next; /* 1 + the index of the previous file whose name has the same hash, or 0 */
};

struct source_index {
	VEC(struct indexed_file) files;
	VEC(char *) directories; /* each ends in a slash; the walk's queue */
	struct map by_name;      /* the hash of a last name -> 1 + the index of its latest file */
	struct map visited;      /* device and inode of each directory, since one root may hold another */
	size_t entries_left;
};

static unsigned char entry_type(DIR *directory, const struct dirent *entry)
{
	struct stat status;
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type;
	if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return DT_UNKNOWN;
	return IFTODT(status.st_mode);
}

static void add_file(struct source_index *index, const char *directory, const char *name)
{
	uint64_t hash = hash_bytes(name, strlen(name));
	vec_add(&index->files, { xasprintf("%s%s", directory, name), map_get(&index->by_name, hash, 0) });
	map_put(&index->by_name, hash, 0, index->files.count);
}

static void read_directory(struct source_index *index, const char *path)
{
	struct stat status;
	_cleanup_(closedirp) DIR *directory = opendir(path);
	if (!directory || fstat(dirfd(directory), &status) < 0)
		return;
	if (map_get(&index->visited, status.st_dev, status.st_ino))
		return;
	map_put(&index->visited, status.st_dev, status.st_ino, 1);
	for (struct dirent *entry; index->entries_left > 0 && (entry = readdir(directory));) {
		if (entry->d_name[0] == '.')
			continue;
		index->entries_left--;
		unsigned char type = entry_type(directory, entry);
		if (type == DT_REG)
			add_file(index, path, entry->d_name);
		if (type != DT_DIR)
			continue;
		_cleanup_free_ char *child = xasprintf("%s%s/", path, entry->d_name);
		if (!library_path_below(child, strlen(path)))
			vec_add(&index->directories, take_ptr(child));
	}
}

struct source_index *source_index_new(const struct source_roots *roots, size_t max_entries)
{
	struct source_index *index = xcalloc(1, sizeof(*index));
	index->entries_left = max_entries;
	for (size_t i = 0; source_roots_path(roots, i); i++)
		if (!streq(source_roots_path(roots, i), "/"))
			vec_add(&index->directories, xstrdup(source_roots_path(roots, i)));
	for (size_t i = 0; i < index->directories.count && index->entries_left > 0; i++)
		read_directory(index, index->directories.items[i]);
	return index;
}

void source_index_free(struct source_index *index)
{
	if (!index)
		return;
	vec_foreach(file, &index->files)
		free(file->path);
	vec_foreach(directory, &index->directories)
		free(*directory);
	vec_free(&index->files);
	vec_free(&index->directories);
	map_clear(&index->by_name);
	map_clear(&index->visited);
	free(index);
}

void source_index_find(const struct source_index *index, const char *name, word_vec *paths)
{
	for (size_t next = map_get(&index->by_name, hash_bytes(name, strlen(name)), 0); next != 0;) {
		const struct indexed_file *file = &index->files.items[next - 1];
		if (streq(base_name(file->path), name))
			vec_add(paths, file->path);
		next = file->next;
	}
}

bool source_index_is_partial(const struct source_index *index)
{
	return index->entries_left == 0;
}
