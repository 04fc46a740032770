#include "daemon/resolver/process/image.h"

#include <fcntl.h>

#include "common/os/clock.h"
#include "daemon/resolver/process/target_file.h"
#include "elf/cfi.h"
#include "elf/debug_info.h"
#include "elf/decompress.h"
#include "elf/pclntab.h"
#include "elf/plt.h"

/* Compares the size and mtime of one inode at two times. ctime is not used, because it also changes when the file is
 * merely renamed or unlinked. The inode cannot be another file's by now: its number is not reused while it is mapped.
 */
static bool is_same_content(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim);
}

static struct image *add_image(struct images *images, uint64_t a, uint64_t b, const char *path)
{
	struct image *image = xcalloc(1, sizeof(*image));
	image->path = xstrdup(path);
	image->fd = -1;
	vec_add(&images->all, image);
	map_put_pointer(&images->by_inode, a, b, image);
	return image;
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
	return image_ref(image);
}

struct image *images_get_memory(struct images *images, struct cursor bytes, const char *name)
{
	uint64_t hash = hash_bytes(bytes.at, bytes.left);
	struct image *image = map_get_pointer(&images->by_inode, UINT64_MAX, hash);
	if (!image) {
		image = add_image(images, UINT64_MAX, hash, name);
		image->error = elf_file_adopt_memory(xcopy(bytes.at, bytes.left), bytes.left, &image->file);
	}
	return image_ref(image);
}

void images_clear(struct images *images)
{
	vec_foreach(entry, &images->all) {
		struct image *image = *entry;
		closep(&image->fd);
		shared_fd_unref(image->root);
		vec_free(&image->symbols.all);
		cfi_table_free(image->cfi);
		pclntab_free(image->pclntab);
		debug_info_free(image->debug_info);
		elf_file_free(image->debug_file);
		elf_file_free(image->mini_debug_file);
		elf_file_free(image->file);
		map_clear(&image->codes);
		map_clear(&image->locations);
		map_clear(&image->copied);
		map_clear(&image->namesakes);
		function_starts_clear(&image->starts);
		free(image->path);
		free(image);
	}
	vec_free(&images->all);
	map_clear(&images->by_inode);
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
	return image->error ? NULL : image->file;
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
	return image->debug_info;
}

struct cfi_table *image_cfi(struct image *image)
{
	if (!image->cfi)
		image->cfi = cfi_table_new(image->file);
	return image->cfi;
}
