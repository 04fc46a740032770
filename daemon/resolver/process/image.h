/* A file that processes map as code. All that map one file share one image, which is read when it is first sampled. */
#pragma once

#include <sys/stat.h>

#include "common/map.h"
#include "elf/symbols.h"

#define VDSO_NAME "[vdso]"

/* A descriptor that several owners keep open. */
struct shared_fd {
	int fd;
	unsigned references;
};

struct image {
	char *path;
	struct stat identity;
	int fd; /* open while there are references */
	unsigned references;
	struct shared_fd *root; /* of a process that maps it, while there are references */

	int error; /* why it has no ELF file, or 0 */
	struct elf_file *file;
	struct symbols symbols;
	struct elf_file *debug_file, *mini_debug_file;
	struct debug_info *debug_info;
	struct unwind_rules *rules;
	bool has_symbols, has_debug_info;

	/* What elf_code.c has made of it. */
	struct map codes, locations;
	struct map copied; /* the vaddr of each address at which a copy of it was seen */
	uint64_t bias;     /* address minus vaddr, in the first process that was sampled in it */
	enum {
		BIAS_UNSET,
		BIAS_SHARED,
		BIAS_VARIES
	} bias_state;
};

struct images {
	struct map by_inode;
	VEC(struct image *) all;
};

struct shared_fd *shared_fd_new(int fd);
struct shared_fd *shared_fd_ref(struct shared_fd *shared);
void shared_fd_unref(struct shared_fd *shared);

static inline int shared_fd_get(const struct shared_fd *shared)
{
	return shared ? shared->fd : -1;
}

/* These return a new reference. The first takes over the descriptor. */
struct image *images_get_file(struct images *images, int fd, const struct stat *status, const char *path,
			      struct shared_fd *root);
struct image *images_get_memory(struct images *images, struct cursor bytes, const char *name);
void images_clear(struct images *images);

struct image *image_ref(struct image *image);
void image_unref(struct image *image);

/* NULL if it is not ELF, is damaged or has changed, as image->error then tells. */
const struct elf_file *image_file(struct image *image);

/* The image must have a file. */
const struct symbols *image_symbols(struct image *image);

/* NULL if there is none, in the file or beside it, or if it would take more than max_bytes to decompress. */
struct debug_info *image_debug_info(struct image *image, size_t max_bytes);

/* Whether the file has been written to since it was opened, in which case nothing read from it can be trusted. */
bool image_has_changed(struct image *image);
