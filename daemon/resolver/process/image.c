#include "daemon/resolver/process/image.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/unwind.h"
#include "elf/debug_file.h"
#include "elf/debug_info.h"
#include "elf/plt.h"

struct shared_fd *shared_fd_new(int fd)
{
	return xcopy(&(struct shared_fd){ fd, 1 }, sizeof(struct shared_fd));
}

struct shared_fd *shared_fd_ref(struct shared_fd *shared)
{
	if (shared)
		shared->references++;
	return shared;
}

void shared_fd_unref(struct shared_fd *shared)
{
	if (!shared || --shared->references > 0)
		return;
	closep(&shared->fd);
	free(shared);
}

/* The change time would do too, but it also moves when the file is merely renamed or deleted. An inode's number cannot
 * be used again while the file is mapped here. */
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

struct image *images_get_file(struct images *images, int fd, const struct stat *status, const char *path,
			      struct shared_fd *root)
{
	/* The report calls code by its file's name, so each hard link is an image of its own. */
	uint64_t link = hash_pair(status->st_dev, hash_bytes(base_name(path), strlen(base_name(path))));
	struct image *image = map_get_pointer(&images->by_inode, link, status->st_ino);
	if (!image || !is_same_content(&image->identity, status)) {
		image = add_image(images, link, status->st_ino, path);
		image->identity = *status;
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
		unwind_rules_free(image->rules);
		debug_info_free(image->debug_info);
		elf_file_free(image->debug_file);
		elf_file_free(image->mini_debug_file);
		elf_file_free(image->file);
		map_clear(&image->codes);
		map_clear(&image->locations);
		map_clear(&image->copied);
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

bool image_has_changed(struct image *image)
{
	struct stat status;
	if (image->fd >= 0 && (fstat(image->fd, &status) < 0 || !is_same_content(&image->identity, &status)))
		image->error = -ESTALE;
	return image->error == -ESTALE;
}

const struct elf_file *image_file(struct image *image)
{
	if (!image->file && image->error == 0 && !image_has_changed(image))
		image->error = elf_file_open(image->fd, &image->file);
	return image->error ? NULL : image->file;
}

static bool has_dwarf(const struct elf_file *file)
{
	return elf_file_section_bytes(file, ".debug_info").left > 0 ||
	       elf_file_section_bytes(file, ".zdebug_info").left > 0;
}

const struct symbols *image_symbols(struct image *image)
{
	if (image->has_symbols)
		return &image->symbols;
	image->has_symbols = true;
	symbols_add_file(&image->symbols, image->file, image->file);
	if (!has_dwarf(image->file))
		image->debug_file = debug_file_find(image->file, image->path, shared_fd_get(image->root));
	if (!image->symbols.has_locals && image->debug_file)
		symbols_add_file(&image->symbols, image->file, image->debug_file);
	if (!image->symbols.has_locals && (image->mini_debug_file = debug_file_unpack_mini(image->file)))
		symbols_add_file(&image->symbols, image->file, image->mini_debug_file);
	symbols_sort(&image->symbols);
	plt_add_symbols(&image->symbols, image->file);
	return &image->symbols;
}

struct debug_info *image_debug_info(struct image *image, size_t max_bytes)
{
	image_symbols(image);
	const struct elf_file *file = image->debug_file ? image->debug_file : image->file;
	if (!image->has_debug_info && has_dwarf(file))
		image->debug_info = debug_info_open(file, image->path, shared_fd_get(image->root), max_bytes);
	image->has_debug_info = true;
	return image->debug_info;
}
