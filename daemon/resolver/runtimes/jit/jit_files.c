#include "daemon/resolver/runtimes/jit/jit_files.h"

#include "common/os/clock.h"
#include "daemon/resolver/process/target_file.h"
#include "daemon/resolver/runtimes/jit/jitdump.h"
#include "daemon/resolver/runtimes/jit/perf_map.h"

static void look_for_map(struct jit_files *files, struct process *process)
{
	char path[40];
	struct stat status;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", process->inner_pid ? process->inner_pid : process->pid);
	_cleanup_close_ int path_fd = target_file_find(shared_fd_get(process->root), path, false);
	if (path_fd < 0 || fstat(path_fd, &status) < 0)
		return;
	uint64_t identity = hash_pair(status.st_ino, timespec_ns(status.st_ctim));
	if (identity == files->refused_inode)
		return;
	struct jit_table *table = jit_table_open(&perf_map_format, process, path, path_fd);
	if (!table) {
		files->refused_inode = identity;
		return;
	}
	table->polled_ns = files->searched_ns;
	jit_table_unref(files->tables[JIT_OWN_MAP]);
	files->tables[JIT_OWN_MAP] = table;
	jit_table_poll(table, UINT64_MAX);
}

void jit_files_poll(struct jit_files *files, struct process *process, uint64_t time_ns)
{
	if (files->searched_ns > time_ns)
		return;
	uint64_t now = now_ns();
	for (size_t i = 0; i < JIT_FILE_COUNT; i++)
		if (files->tables[i])
			jit_table_poll(files->tables[i], time_ns);
	if (!files->tables[JIT_OWN_MAP] || files->tables[JIT_OWN_MAP]->status.st_nlink == 0)
		look_for_map(files, process);
	files->searched_ns = now;
}

struct jit_entry jit_files_find(struct jit_files *files, uint64_t address, uint64_t time_ns, bool is_shared_memory)
{
	for (size_t i = 0; i < JIT_FILE_COUNT; i++) {
		/* After a fork, the parent's new code is the child's too only in memory that they share. */
		uint32_t limit = i < JIT_PARENT_DUMP || is_shared_memory ? UINT32_MAX : files->entries_at_fork[i];
		uint32_t number =
			files->tables[i] ? jit_table_find(files->tables[i], address, time_ns, limit) : NO_RANGE;
		if (number != NO_RANGE)
			return (struct jit_entry){ files->tables[i], number };
	}
	return (struct jit_entry){ NULL, NO_RANGE };
}

void jit_files_add_dump(struct jit_files *files, struct process *process, const struct mapping *marker)
{
	const char *path = catalog_text(&process->context->catalog, marker->path);
	_cleanup_close_ int found_fd = marker->image ? -1 : target_file_find(shared_fd_get(process->root), path, false);
	int fd = marker->image ? marker->image->fd : found_fd;
	struct stat status, known;
	struct jit_table **slot = &files->tables[JIT_OWN_DUMP];
	if (fd < 0 || fstat(fd, &status) < 0)
		return;
	/* A file that was found by its path may have replaced the one that was mapped. */
	if (!marker->image && status.st_ino != marker->inode)
		return;
	bool is_open_already = *slot && fstat((*slot)->fd, &known) == 0 && known.st_ino == status.st_ino;
	if (is_open_already)
		return;
	jit_table_unref(*slot);
	*slot = jit_table_open(&jitdump_format, process, path, fd);
}

void jit_files_inherit(struct jit_files *child, struct jit_files *parent)
{
	for (size_t own = JIT_OWN_DUMP, inherited = JIT_PARENT_DUMP; inherited < JIT_FILE_COUNT; own++, inherited++) {
		struct jit_table *table = parent->tables[own];
		child->tables[inherited] = jit_table_ref(table ? table : parent->tables[inherited]);
		child->entries_at_fork[inherited] =
			table ? (uint32_t)table->index.ranges.count : parent->entries_at_fork[inherited];
	}
}

void jit_files_forget_answers(struct jit_files *files)
{
	for (size_t i = 0; i < JIT_FILE_COUNT; i++)
		if (files->tables[i])
			map_clear(&files->tables[i]->index.answers);
}

void jit_files_clear(struct jit_files *files)
{
	for (size_t i = 0; i < JIT_FILE_COUNT; i++)
		jit_table_unref(take_ptr(files->tables[i]));
}
