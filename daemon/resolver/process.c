#include "daemon/resolver/process.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "common/clock.h"
#include "daemon/resolver/sources.h"
#include "daemon/resolver/target_file.h"

#define MAX_VDSO_BYTES (256 * KIB)
#define PAGE_BYTES 2048 /* half of the kernel's, which is quicker to copy */
#define CACHED_PAGES 97

struct read_cache {
	const struct process *owner;
	unsigned depth;
	uint64_t pages[CACHED_PAGES];
	uint8_t bytes[CACHED_PAGES][PAGE_BYTES];
};

void workspace_init(struct workspace *workspace, const struct trial_limits *limits, bool may_read_memory)
{
	*workspace = (struct workspace){ .limits = *limits, .may_read_memory = may_read_memory };
	workspace->own_root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	workspace->read_cache = xcalloc(1, sizeof(*workspace->read_cache));
	catalog_init(&workspace->catalog, limits->name_bytes);
}

void workspace_clear(struct workspace *workspace)
{
	free(workspace->read_cache);
	map_clear(&workspace->frame_shapes);
	vec_free(&workspace->lines_jobs);
	images_clear(&workspace->images);
	catalog_clear(&workspace->catalog);
	closep(&workspace->own_root_fd);
}

struct process *process_new(struct workspace *workspace)
{
	return xcopy(&(struct process){ .workspace = workspace, .memory_fd = -1 }, sizeof(struct process));
}

static void remove_mappings(struct process *process, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++)
		image_unref(process->mappings.items[i].image);
	vec_remove(&process->mappings, first, count);
	process->workspace->mapping_count -= count;
}

static void insert_mapping(struct process *process, size_t index, struct mapping mapping)
{
	image_ref(mapping.image);
	vec_insert(&process->mappings, index, mapping);
	process->workspace->mapping_count++;
}

static void forget_program(struct process *process)
{
	sources_settle(process);
	sources_forget(process);
	remove_mappings(process, 0, process->mappings.count);
	image_unref(take_ptr(process->before_next.image));
	closep(&process->memory_fd);
}

void process_end(struct process *process)
{
	forget_program(process);
	vec_free(&process->mappings);
	shared_fd_unref(take_ptr(process->root));
	shared_fd_unref(take_ptr(process->mounts));
}

static void inherit(struct process *process, struct process *parent)
{
	vec_foreach(mapping, &parent->mappings)
		insert_mapping(process, process->mappings.count, *mapping);
	/* A child that is already gone leaves no root of its own. */
	process->root = shared_fd_ref(parent->root);
	process->mounts = shared_fd_ref(parent->mounts);
	sources_inherit(process, parent);
}

static void replace_shared(struct shared_fd **shared, int fd)
{
	if (fd < 0)
		return;
	shared_fd_unref(*shared);
	*shared = shared_fd_new(fd);
}

void process_change(struct process *process, const struct process_record *record, struct process *parent,
		    const int fds[PROCESS_FD_COUNT])
{
	if (record->change == PROCESS_EXECED)
		forget_program(process);
	else if (record->change == PROCESS_VOIDED)
		remove_mappings(process, 0, process->mappings.count);
	else if (record->change == PROCESS_FORKED && parent && parent != process && !process->root)
		inherit(process, parent);

	process->pid = record->pid;
	process->inner_pid = record->inner_pid;
	process->uid = record->uid;
	process->started_ns = record->time_ns;
	process->clock_offset_ns = record->clock_offset_ns;
	_cleanup_free_ char *name = xstrndup(record->name, sizeof(record->name));
	process->name = catalog_string(&process->workspace->catalog, name);
	replace_shared(&process->root, fds[PROCESS_FD_ROOT]);
	replace_shared(&process->mounts, fds[PROCESS_FD_MOUNTS]);
	if (fds[PROCESS_FD_MEMORY] >= 0) {
		closep(&process->memory_fd);
		process->memory_fd = fds[PROCESS_FD_MEMORY];
	}
	if (record->change == PROCESS_ENDED)
		process_end(process);
}

/* What is at the path now counts only if it is the very inode, and was there before it was mapped. */
static int open_by_path(int root_fd, const struct mapping_record *record, const char *path, struct stat *ret_status)
{
	_cleanup_close_ int fd = target_file_open(root_fd, path, ret_status);
	if (fd >= 0 && (ret_status->st_ino != record->inode ||
			clock_to_monotonic(CLOCK_REALTIME, timespec_ns(ret_status->st_ctim)) > record->time_ns))
		return -ESTALE;
	return take_fd(&fd);
}

static void open_file(struct process *process, const struct mapping_record *record, const char *path, int path_fd,
		      struct mapping *mapping)
{
	struct workspace *workspace = process->workspace;
	struct stat status;
	int fd = path_fd >= 0 ? target_file_reopen(path_fd, &status)
			      : open_by_path(shared_fd_get(process->root), record, path, &status);
	mapping->error = MIN(fd, 0);
	/* /proc spells the paths of a process in a chroot as they are seen from outside it. */
	if (fd < 0 && path_fd < 0)
		fd = open_by_path(workspace->own_root_fd, record, path, &status);
	if (fd >= 0) {
		mapping->error = 0;
		mapping->image = images_get_file(&workspace->images, fd, &status, path, process->root);
	}
}

/* Every 64-bit process has the same one, so it can be read here even if the target is gone. */
static void open_vdso(struct process *process, struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_BYTES);
	_cleanup_free_ uint8_t *copy = xcalloc(size, 1);
	const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (own && mapping->start > UINT32_MAX)
		mapping->image = images_get_memory(
			&process->workspace->images,
			cursor_of(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize), VDSO_NAME);
	else if (process_read(process, mapping->start, copy, size) == 0)
		mapping->image = images_get_memory(&process->workspace->images, cursor_of(copy, size), VDSO_NAME);
	else
		mapping->error = -ESRCH;
}

/* Cuts [start, end) out of the mappings, and returns where a mapping for it belongs. */
static size_t make_room(struct process *process, uint64_t start, uint64_t end)
{
	size_t first = vec_partition_point(&process->mappings, it->end <= start);
	struct mapping *all = process->mappings.items;
	if (first < process->mappings.count && all[first].start < start) {
		struct mapping rest = all[first];
		all[first++].end = rest.start = start;
		insert_mapping(process, first, rest);
		all = process->mappings.items;
	}
	size_t last = vec_partition_point(&process->mappings, it->end <= end);
	if (last < process->mappings.count && all[last].start < end)
		all[last].start = end;
	remove_mappings(process, first, last - first);
	return first;
}

static bool is_anonymous(const char *path)
{
	return path[0] != '/' || starts_with(path, "//anon") || streq(path, "/dev/zero") ||
	       starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV");
}

void process_map(struct process *process, const struct mapping_record *record, const char *recorded_path, int path_fd)
{
	static const char deleted[] = " (deleted)";
	if (record->start >= record->end)
		return;
	_cleanup_free_ char *path = xstrdup(recorded_path);
	if (ends_with(path, deleted))
		path[strlen(path) - strlen(deleted)] = '\0';

	struct mapping mapping = { record->start, record->end, record->start - record->file_offset,
				   .inode = record->inode, .is_shared = record->is_shared };
	const struct mapping *covered = process_mapping(process, record->start);
	const struct mapping *origin = process->before_next.end == record->start ? &process->before_next : covered;
	if (streq(path, VDSO_NAME)) {
		mapping.path = catalog_string(&process->workspace->catalog, path);
		open_vdso(process, &mapping);
	} else if (!is_anonymous(path)) {
		mapping.path = catalog_string(&process->workspace->catalog, path);
		open_file(process, record, path, path_fd, &mapping);
	} else if (origin && origin->image) {
		mapping.is_copy = true;
		mapping.image = image_ref(origin->image);
		mapping.file_start = origin->file_start;
	}

	image_unref(process->before_next.image);
	process->before_next = record->is_executable ? (struct mapping){ 0 } : mapping;
	if (!record->is_executable)
		return;
	insert_mapping(process, make_room(process, mapping.start, mapping.end), mapping);
	sources_notice_mapping(process, &mapping);
	image_unref(mapping.image);
}

const struct mapping *process_mapping(const struct process *process, uint64_t address)
{
	size_t index = vec_partition_point(&process->mappings, it->end <= address);
	return index < process->mappings.count && process->mappings.items[index].start <= address
		       ? &process->mappings.items[index]
		       : NULL;
}

static size_t read_memory(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = process->memory_fd < 0 || address > INT64_MAX - size
			      ? 0
			      : pread(process->memory_fd, buffer, size, (off_t)address);
	return got > 0 ? (size_t)got : 0;
}

size_t process_read_some(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	struct read_cache *cache = process->workspace->read_cache;
	uint64_t page = address / PAGE_BYTES, offset = address % PAGE_BYTES, slot = page % CACHED_PAGES;
	if (cache->depth == 0 || cache->owner != process || page == 0 || size > PAGE_BYTES - offset)
		return read_memory(process, address, buffer, size);
	if (cache->pages[slot] != page)
		cache->pages[slot] =
			read_memory(process, page * PAGE_BYTES, cache->bytes[slot], PAGE_BYTES) == PAGE_BYTES ? page
													      : 0;
	if (cache->pages[slot] != page)
		return 0;
	memcpy(buffer, cache->bytes[slot] + offset, size);
	return size;
}

void process_cache_reads(const struct process *process)
{
	struct read_cache *cache = process->workspace->read_cache;
	assert(cache->depth == 0 || cache->owner == process);
	cache->owner = process;
	if (cache->depth++ == 0)
		memset(cache->pages, 0, sizeof(cache->pages));
}

void process_uncache_reads(const struct process *process)
{
	process->workspace->read_cache->depth--;
}
