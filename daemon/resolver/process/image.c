#include "daemon/resolver/process/image.h"

#include <fcntl.h>

#include "common/os/clock.h"
#include "common/os/io.h"
#include "daemon/resolver/process/target_file.h"
#include "elf/cfi.h"
#include "elf/debug_info.h"
#include "elf/decompress.h"
#include "elf/pclntab.h"
#include "elf/plt.h"

#define MAX_UNUSED_OPEN_IMAGES 64

/* Compares the size and mtime of one inode at two times. ctime is not used, because it also changes when the file is
 * merely renamed or unlinked. The inode cannot be another file's by now: its number is not reused while it is mapped.
 */
static bool is_same_content(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim);
}

/* Frees all that was read from the file, which can be read again. */
static void close_image(struct image *image)
{
	closep(&image->fd);
	shared_fd_unref(take_ptr(image->root));
	vec_free(&image->symbols.all);
	image->symbols = (struct symbols){ 0 };
	function_starts_clear(&image->starts);
	image->starts = (struct function_starts){ 0 };
	cfi_table_free(take_ptr(image->cfi));
	pclntab_free(take_ptr(image->pclntab));
	image_free_debug_info(image);
	elf_file_free(take_ptr(image->debug_file));
	elf_file_free(take_ptr(image->mini_debug_file));
	elf_file_free(take_ptr(image->file));
	map_clear(&image->copied);
	free(take_ptr(image->builtins));
	image->has_symbols = image->is_open = false;
}

static void free_image(struct images *images, struct image *image)
{
	if (map_get_pointer(&images->by_inode, image->key[0], image->key[1]) == image)
		map_put(&images->by_inode, image->key[0], image->key[1], 0);
	close_image(image);
	map_clear(&image->codes);
	id_index_clear(&image->locations);
	map_clear(&image->namesakes);
	vec_free(&image->dwarf_use.waiting);
	free(image->path);
	free(image);
}

/* The image takes the place of any other with its key, which was an earlier content of the file. */
static struct image *add_image(struct images *images, uint64_t a, uint64_t b, const char *path)
{
	struct image *outdated = map_get_pointer(&images->by_inode, a, b);
	if (outdated && !outdated->is_open)
		free_image(images, outdated);
	struct image *image = xcopy(&(struct image){ xstrdup(path), .fd = -1, .key = { a, b } }, sizeof(*image));
	map_put_pointer(&images->by_inode, a, b, image);
	return image;
}

static struct image *use_image(struct images *images, struct image *image)
{
	if (!image->is_open)
		vec_add(&images->open, image);
	image->is_open = true;
	image->last_use = ++images->uses;
	return image_ref(image);
}

struct image *images_get_file(struct images *images, int fd, const struct stat *status, uint64_t offset,
			      const char *path, struct shared_fd *root)
{
	/* A report names code after its file, so the base name is part of the key: hard links with different names are
	 * different images. */
	uint64_t link = hash_pair(status->st_dev, hash_bytes(base_name(path), strlen(base_name(path)))) + offset;
	struct image *image = map_get_pointer(&images->by_inode, link, status->st_ino);
	if (!image || !is_same_content(&image->identity, status)) {
		image = add_image(images, link, status->st_ino, path);
		image->identity = *status;
		image->offset = offset;
	}
	if (image->fd < 0)
		image->fd = take_fd(&fd);
	closep(&fd);
	if (!image->root)
		image->root = shared_fd_ref(root);
	return use_image(images, image);
}

struct image *images_get_memory(struct images *images, struct cursor bytes, const char *name)
{
	uint64_t hash = hash_bytes(bytes.at, bytes.left);
	struct image *image = map_get_pointer(&images->by_inode, UINT64_MAX, hash);
	if (!image)
		image = add_image(images, UINT64_MAX, hash, name);
	if (!image->is_open)
		image->error = elf_file_adopt_memory(xcopy(bytes.at, bytes.left), bytes.left, &image->file);
	return use_image(images, image);
}

void images_clear(struct images *images)
{
	map_foreach(slot, &images->by_inode) {
		struct image *image = map_slot_pointer(slot);
		if (!image->is_open)
			vec_add(&images->open, image);
	}
	vec_foreach(image, &images->open)
		free_image(images, *image);
	vec_free(&images->open);
	map_clear(&images->by_inode);
}

static void release_pages(const struct image *image)
{
	if (image->keeps_pages)
		return;
	elf_file_release_pages(image->file);
	elf_file_release_pages(image->debug_file);
}

static int compare_latest_first(const void *a, const void *b)
{
	return COMPARE((*(struct image *const *)b)->last_use, (*(struct image *const *)a)->last_use);
}

void images_trim(struct images *images)
{
	size_t kept = 0, unused = 0;
	vec_sort(&images->open, compare_latest_first);
	vec_foreach(entry, &images->open) {
		struct image *image = *entry;
		bool is_outdated = map_get_pointer(&images->by_inode, image->key[0], image->key[1]) != image;
		bool may_serve_again = image->file && !is_outdated;
		if (image->references > 0 || (may_serve_again && ++unused <= MAX_UNUSED_OPEN_IMAGES)) {
			release_pages(image);
			images->open.items[kept++] = image;
		} else if (is_outdated || image->codes.count == 0) {
			free_image(images, image);
		} else {
			close_image(image);
		}
	}
	images->open.count = kept;
}

static void collect_image(struct image *image, const struct marks *marks)
{
	/* Over months, nearly every unit of a file would get a sample. */
	if (marks->code_samples)
		debug_info_forget_units(image->debug_info);
	marks_filter_codes(marks, &image->codes);
	id_index_retain(&image->locations, marks->locations);
	map_retain(&image->namesakes, marks->methods[it->a]);
	lines_job_vec *waiting = &image->dwarf_use.waiting;
	size_t kept = 0;
	vec_foreach(job, waiting)
		if (marks_has_code(marks, job->code))
			waiting->items[kept++] = *job;
	waiting->count = kept;
}

void images_collect(struct images *images, const struct marks *marks)
{
	vec_foreach(image, &images->open)
		collect_image(*image, marks);
	_cleanup_vec_ VEC(struct image *) closed = { 0 };
	map_foreach(slot, &images->by_inode) {
		struct image *image = map_slot_pointer(slot);
		if (!image->is_open)
			vec_add(&closed, image);
	}
	vec_foreach(image, &closed) {
		collect_image(*image, marks);
		if ((*image)->codes.count == 0)
			free_image(images, *image);
	}
}

struct image *image_ref(struct image *image)
{
	if (image)
		image->references++;
	return image;
}

void image_unref(struct image *image)
{
	if (!image || --image->references > 0)
		return;
	closep(&image->fd);
	shared_fd_unref(take_ptr(image->root));
}

static bool is_unchanged(const struct image *image)
{
	struct stat status;
	return fstat(image->fd, &status) == 0 && is_same_content(&image->identity, &status);
}

bool image_has_changed(struct image *image)
{
	if (image->fd >= 0 && !is_unchanged(image))
		image->error = -ESTALE;
	return image->error == -ESTALE;
}

bool image_had_changed(struct image *image, uint64_t time_ns)
{
	if (time_ns < image->checked_ns)
		return image->error == -ESTALE;
	image->checked_ns = now_ns();
	return image_has_changed(image);
}

static int open_elf(struct image *image)
{
	if (image->offset == 0)
		return elf_file_open(image->fd, &image->file);
	size_t size = (uint64_t)image->identity.st_size - image->offset;
	return elf_file_open_embedded(image->fd, image->offset, size, &image->file);
}

const struct elf_file *image_file(struct image *image)
{
	bool is_unopened = !image->file && image->error == 0;
	if (is_unopened && !image_has_changed(image))
		image->error = open_elf(image);
	if (image->error == 0 && !isa_runs_here(image->file->isa))
		image->error = -ELF_OTHER_MACHINE;
	return image->error ? NULL : image->file;
}

void image_copy_bytes(const struct image *image, uint64_t vaddr, size_t size, byte_vec *out)
{
	struct cursor bytes = elf_file_bytes_at(image->file, vaddr);
	size = MIN(size, bytes.left);
	if (size == 0)
		return;
	vec_reserve(out, size);
	uint64_t offset = image->offset + (uint64_t)(bytes.at - image->file->bytes.at);
	if (image->fd < 0 || io_read_exact_at(image->fd, out->items + out->count, size, offset) < 0)
		memcpy(out->items + out->count, bytes.at, size);
	out->count += size;
}

static bool has_dwarf(const struct elf_file *file)
{
	return elf_file_section_bytes(file, ".debug_info").left > 0 ||
	       elf_file_section_bytes(file, ".zdebug_info").left > 0;
}

static int open_debug_file(int root_fd, const char *path)
{
	struct stat status;
	return target_file_open(root_fd, path, &status);
}

/* Debug files are looked for under the target's root and then under the resolver's own, since a container often has
 * none while its host does. The result owns a descriptor, which image_end_search() closes. */
struct debug_search image_begin_search(const struct image *image)
{
	int own_root_fd = open("/", O_PATH | O_CLOEXEC);
	return (struct debug_search){ image->path, { shared_fd_get(image->root), own_root_fd }, open_debug_file };
}

void image_end_search(struct debug_search *search)
{
	closep(&search->root_fds[1]);
}

const struct symbols *image_symbols(struct image *image)
{
	if (image->has_symbols)
		return &image->symbols;
	image->has_symbols = true;
	symbols_add_file(&image->symbols, image->file, image->file);
	if (!has_dwarf(image->file)) {
		_cleanup_(image_end_search) struct debug_search search = image_begin_search(image);
		image->debug_file = debug_file_find(image->file, &search);
	}
	/* A stripped file has only its exported symbols. The rest come from the first of these that has a .symtab. */
	if (!image->symbols.has_locals && image->debug_file)
		symbols_add_file(&image->symbols, image->file, image->debug_file);
	if (!image->symbols.has_locals)
		image->mini_debug_file = decompress_mini_debug_info(image->file);
	if (image->mini_debug_file)
		symbols_add_file(&image->symbols, image->file, image->mini_debug_file);
	image->pclntab = pclntab_open(image->file);
	pclntab_add_symbols(image->pclntab, &image->symbols);
	symbols_sort(&image->symbols);
	plt_add_symbols(&image->symbols, image->file);
	release_pages(image);
	return &image->symbols;
}

struct debug_info *image_debug_info(struct image *image, size_t max_bytes)
{
	if (image->has_debug_info)
		return image->debug_info;
	image->has_debug_info = true;
	image_symbols(image); /* finds the debug file */
	const struct elf_file *file = image->debug_file ? image->debug_file : image->file;
	if (has_dwarf(file)) {
		_cleanup_(image_end_search) struct debug_search search = image_begin_search(image);
		image->debug_info = debug_info_open(file, &search, max_bytes);
	}
	if (debug_info_unpacked_bytes(image->debug_info) > 0)
		elf_file_release_pages(file);
	return image->debug_info;
}

void image_free_debug_info(struct image *image)
{
	debug_info_free(take_ptr(image->debug_info));
	image->has_debug_info = false;
}

struct cfi_table *image_cfi(struct image *image)
{
	if (!image->cfi)
		image->cfi = cfi_table_new(image->file);
	return image->cfi;
}
