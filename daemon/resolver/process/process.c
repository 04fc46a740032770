#include "daemon/resolver/process/process.h"

#include <sys/auxv.h>

#include "common/os/clock.h"
#include "elf/embedded.h"

#define MAX_VDSO_BYTES (256 * KIB)

struct process *process_new(struct resolver_context *context, uint32_t number)
{
	struct process process = { .context = context, .number = number, .memory_fd = -1 };
	process_forget_steps(&process);
	return xcopy(&process, sizeof(process));
}

void process_forget_steps(struct process *process)
{
	process->code_version = step_cache_new_version(&process->context->steps);
}

static void recount_mappings(struct process *process)
{
	size_t held = mapping_tree_count(&process->mappings);
	process->context->mapping_count -= process->counted_mappings;
	process->counted_mappings = held - MIN(process->unmapped.count, held);
	process->context->mapping_count += process->counted_mappings;
}

static void remove_mappings(struct process *process)
{
	mapping_tree_clear(&process->mappings);
	process_forget_steps(process);
	vec_free(&process->unmapped);
	recount_mappings(process);
}

void process_find_unmapped(struct process *process)
{
	if (process->memory_fd < 0)
		return;
	uint8_t byte;
	process->unmapped.count = 0;
	mapping_tree_foreach(mapping, &process->mappings)
		if (process_read(process, mapping->start, &byte, 1) < 0 &&
		    process_read(process, mapping->end - 1, &byte, 1) < 0)
			vec_add(&process->unmapped, { mapping->start, mapping->end });
	process->unmapped_ns = now_ns();
	recount_mappings(process);
}

/* Removes the mappings that process_find_unmapped() found gone, once the records have reached the time of that search.
 * Each is read once more first, since mremap() or a file that grew can bring one back with no record. */
static void remove_unmapped(struct process *process, uint64_t time_ns)
{
	if (time_ns <= process->unmapped_ns)
		return;
	uint8_t byte;
	vec_foreach(range, &process->unmapped) {
		const struct mapping *mapping = mapping_tree_find(&process->mappings, range->start);
		if (mapping && mapping->start == range->start && mapping->end == range->end &&
		    process_read(process, range->start, &byte, 1) < 0)
			mapping_tree_cut(&process->mappings, range->start, range->end);
	}
	vec_free(&process->unmapped);
}

static void forget_program(struct process *process)
{
	remove_mappings(process);
	process->has_jit_memory = false;
	image_unref(take_ptr(process->last_file.image));
	closep(&process->memory_fd);
}

void process_free(struct process *process)
{
	forget_program(process);
	shared_fd_unref(take_ptr(process->root));
	shared_fd_unref(take_ptr(process->mounts));
	free(process);
}

void process_collect(struct process *process, struct marks *marks)
{
	marks_keep_string(marks, process->name);
	marks_keep_string(marks, process->last_file.path);
	mapping_tree_foreach(mapping, &process->mappings)
		marks_keep_string(marks, mapping->path);
	process_forget_steps(process);
}

void process_inherit(struct process *process, const struct process *parent)
{
	remove_mappings(process);
	process->mappings = mapping_tree_copy(&parent->mappings);
	recount_mappings(process);
	process->has_jit_memory = parent->has_jit_memory;
	/* A child that is already gone leaves no root of its own. */
	process->root = shared_fd_ref(parent->root);
	process->mounts = shared_fd_ref(parent->mounts);
}

static void replace_shared(struct shared_fd **shared, int fd)
{
	if (fd < 0)
		return;
	shared_fd_unref(*shared);
	*shared = shared_fd_new(fd);
}

void process_change(struct process *process, const struct process_record *record, const int fds[PROCESS_FD_COUNT])
{
	if (record->change == PROCESS_EXECED)
		forget_program(process);
	else if (record->change == PROCESS_INVALIDATED)
		remove_mappings(process);

	process->pid = record->pid;
	process->inner_pid = record->inner_pid;
	process->uid = record->uid;
	process->is_kernel_thread = record->is_kernel_thread;
	process->is_presumed = record->is_presumed;
	process->can_change_uid = record->can_change_uid;
	process->started_ns = record->time_ns;
	process->clock_offset_ns = record->clock_offset_ns;
	_cleanup_free_ char *name = xstrndup(record->name, sizeof(record->name));
	process->name = catalog_string(&process->context->catalog, name);
	replace_shared(&process->root, fds[PROCESS_FD_ROOT]);
	replace_shared(&process->mounts, fds[PROCESS_FD_MOUNTS]);
	if (fds[PROCESS_FD_MEMORY] >= 0) {
		closep(&process->memory_fd);
		process->memory_fd = fds[PROCESS_FD_MEMORY];
	}
}

static void open_file(struct process *process, const struct mapping_record *record, const char *path, int path_fd,
		      struct mapping *mapping)
{
	struct resolver_context *context = process->context;
	struct stat status;
	int fd = mapped_file_open(&context->files, record, path, path_fd, shared_fd_get(process->root), &status);
	/* A program that root started may have run as any user, whose files are not for root's resolver to parse. */
	bool may_be_foreign = process->is_presumed && process->can_change_uid;
	if (fd >= 0 && may_be_foreign && status.st_uid != 0 && status.st_uid != process->uid)
		closep(&fd);
	if (fd < 0) {
		mapping->error = process->is_presumed ? -PROCESS_WAS_PRESUMED : fd;
		return;
	}
	/* A shared mapping is a JIT compiler's second view of its memory, which would be searched in vain. */
	bool may_be_embedded = record->is_executable && !record->is_shared;
	uint64_t offset = may_be_embedded ? embedded_elf_find(fd, record->file_offset) : 0;
	mapping->file_start += offset;
	mapping->image = images_get_file(&context->images, fd, &status, offset, path, process->root);
}

/* All 64-bit processes have the same vDSO, so the resolver's own is used, which works even if the target is gone. A
 * 32-bit process has another, which is read from its memory. */
static void open_vdso(struct process *process, struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_BYTES);
	_cleanup_free_ uint8_t *copy = xcalloc(size, 1);
	const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (own && mapping->start > UINT32_MAX)
		mapping->image = images_get_memory(
			&process->context->images,
			cursor_of(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize), VDSO_NAME);
	else if (process_read(process, mapping->start, copy, size) == 0)
		mapping->image = images_get_memory(&process->context->images, cursor_of(copy, size), VDSO_NAME);
	else
		mapping->error = -ESRCH;
}

static bool is_anonymous(const char *path)
{
	return path[0] != '/' || starts_with(path, "//anon") || streq(path, "/dev/zero") ||
	       starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV");
}

/* Whether a range lies where the ELF file of a mapping has code. The mapping may be of any segment, so each is tried.
 */
static bool is_in_text_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	const struct elf_file *file = mapping->image ? image_file(mapping->image) : NULL;
	if (!file)
		return false;
	vec_foreach(mapped, &file->segments) {
		if (mapped->p_type != PT_LOAD)
			continue;
		uint64_t bias = mapping->file_start + mapped->p_offset - mapped->p_vaddr;
		vec_foreach(text, &file->segments) {
			bool is_text = text->p_type == PT_LOAD && text->p_flags & PF_X;
			if (is_text && bias + text->p_vaddr < end && start < bias + text->p_vaddr + text->p_filesz)
				return true;
		}
	}
	return false;
}

/* Some programs move their text to anonymous huge pages. Anonymous code may be such a copy if it replaces a file's
 * mapping or, when that happened before the trial, lies in the text of the file that /proc lists before it. This gives
 * that file's mapping, or one with no image; elf_mapping.c compares the bytes. */
static struct mapping find_original(const struct process *process, const struct mapping_record *record)
{
	const struct mapping *covered = process_mapping(process, record->start);
	if (covered && covered->image)
		return *covered;
	return is_in_text_of(&process->last_file, record->start, record->end) ? process->last_file
									      : (struct mapping){ 0 };
}

const struct mapping *process_map(struct process *process, const struct mapping_record *record,
				  const char *recorded_path, int path_fd)
{
	static const char deleted[] = " (deleted)";
	if (record->start >= record->end)
		return NULL;
	_cleanup_free_ char *path = xstrdup(recorded_path);
	if (ends_with(path, deleted))
		path[strlen(path) - strlen(deleted)] = '\0';

	struct mapping mapping = { record->start,
				   record->end,
				   record->start - record->file_offset,
				   .inode = record->inode,
				   .is_shared = record->is_shared,
				   .is_writable = record->is_writable };
	if (streq(path, VDSO_NAME)) {
		mapping.path = catalog_string(&process->context->catalog, path);
		open_vdso(process, &mapping);
	} else if (!is_anonymous(path)) {
		mapping.path = catalog_string(&process->context->catalog, path);
		open_file(process, record, path, path_fd, &mapping);
		image_unref(process->last_file.image);
		process->last_file = mapping;
		image_ref(mapping.image);
	} else {
		struct mapping original = find_original(process, record);
		if (original.image) {
			mapping.is_copy = true;
			mapping.image = image_ref(original.image);
			mapping.file_start = original.file_start;
		}
	}

	if (!record->is_executable) {
		image_unref(mapping.image);
		return NULL;
	}
	remove_unmapped(process, record->time_ns);
	mapping_tree_put(&process->mappings, mapping);
	process_forget_steps(process);
	recount_mappings(process);
	process->has_jit_memory |= !mapping.image || mapping.is_copy || mapping.is_shared;
	image_unref(mapping.image);
	return process_mapping(process, record->start);
}

const struct mapping *process_mapping(const struct process *process, uint64_t address)
{
	return mapping_tree_find(&process->mappings, address);
}

static size_t read_memory(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	if (process->memory_fd < 0 || address > INT64_MAX - size)
		return 0;
	ssize_t got = pread(process->memory_fd, buffer, size, (off_t)address);
	return got > 0 ? (size_t)got : 0;
}

size_t process_read_some(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	struct read_cache *cache = process->context->read_cache;
	uint64_t page = address / READ_CACHE_PAGE_BYTES, offset = address % READ_CACHE_PAGE_BYTES,
		 slot = page % READ_CACHE_PAGES;
	if (cache->depth == 0 || cache->owner != process || page == 0 || size > READ_CACHE_PAGE_BYTES - offset)
		return read_memory(process, address, buffer, size);
	if (cache->pages[slot] != page) {
		size_t got =
			read_memory(process, page * READ_CACHE_PAGE_BYTES, cache->bytes[slot], READ_CACHE_PAGE_BYTES);
		cache->pages[slot] = got == READ_CACHE_PAGE_BYTES ? page : 0;
	}
	if (cache->pages[slot] != page)
		return 0;
	memcpy(buffer, cache->bytes[slot] + offset, size);
	return size;
}

void process_cache_reads(const struct process *process)
{
	struct read_cache *cache = process->context->read_cache;
	assert(cache->depth == 0 || cache->owner == process);
	cache->owner = process;
	if (cache->depth++ == 0)
		memset(cache->pages, 0, sizeof(cache->pages));
}

void process_uncache_reads(const struct process *process)
{
	process->context->read_cache->depth--;
}
