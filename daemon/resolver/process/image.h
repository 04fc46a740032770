/* An image is a file that processes map as code, with what has been read from it: symbols, DWARF and call frame
 * information. All processes that map the file share one image, and each part is read only when a sample needs it.
 * What has been read outlasts the last of them, since a build runs the same few programs again and again. */
#pragma once

#include <sys/stat.h>

#include "common/map.h"
#include "daemon/resolver/process/shared_fd.h"
#include "daemon/resolver/profile/marks.h"
#include "elf/debug_file.h"
#include "elf/functions/function_bounds.h"

#define VDSO_NAME "[vdso]"

/* A request for the source lines of native code. Reading DWARF is slow, so it waits until no samples are queued. */
struct lines_job {
	struct image *image;
	struct code *code;
	bool is_for_variables; /* the job names the variables in the code's operands, and reads no lines */
};

typedef VEC(struct lines_job) lines_job_vec;

/* How much an image's DWARF is in use; see idle_dwarf.h. */
struct dwarf_use {
	uint64_t recent_jobs;
	uint64_t kept_until_samples;
	bool is_released;
	lines_job_vec waiting;    /* since it was released; they hold no reference */
	uint64_t waiting_samples; /* in the code of those jobs */
};

struct image {
	char *path;
	struct stat identity; /* when it was first opened */
	uint64_t checked_ns;  /* when image_had_changed() last looked */
	uint64_t offset;      /* of the ELF file, which is not 0 if that lies inside another file */
	int fd;               /* open while there are references */
	unsigned references;
	uint64_t key[2];        /* in images->by_inode */
	uint64_t last_use;      /* images->uses when it was last mapped */
	bool is_open;           /* it is among images->open */
	struct shared_fd *root; /* the root directory of a process that maps it; held while there are references */

	int error; /* the negative errno that keeps it from being read as ELF, or 0 */
	struct elf_file *file;
	struct symbols symbols;
	struct function_starts starts;
	struct elf_file *debug_file, *mini_debug_file;
	struct debug_info *debug_info;
	struct cfi_table *cfi;
	struct pclntab *pclntab;          /* Go's table of functions, or NULL; image_symbols() looks for it */
	bool has_symbols, has_debug_info; /* reading was tried, whether or not it found any */
	bool keeps_pages;                 /* of its files, for a resolver that will soon exit */

	/* Caches of the native runtime, kept here because they too are shared by all processes. */
	struct dwarf_use dwarf_use;
	struct map codes;          /* struct code, by its start and end vaddr */
	struct id_index locations; /* by hash_pair(vaddr, is_caller) */
	struct map namesakes;      /* see namesakes.c */
	struct map copied;         /* the vaddr for each address in an anonymous copy of its code */
	uint64_t bias;             /* the load bias (address minus vaddr) in the first process that was sampled in it */
	enum {
		BIAS_UNSET,
		BIAS_SHARED,
		BIAS_VARIES
	} bias_state;

	struct builtin_table *builtins; /* a cache of the V8 runtime, for free() */
};

struct images {
	struct map by_inode;
	/* Those that are in use, or were of late. The others are only in `by_inode`, and keep nothing but their entries
	 * in the catalog, so that a file's samples stay together if it is mapped again. */
	VEC(struct image *) open;
	uint64_t uses;
};

/* These find or add an image, and return a new reference. images_get_file() takes ownership of `fd`;
 * images_get_memory() copies the bytes, and is for the vDSO. */
struct image *images_get_file(struct images *images, int fd, const struct stat *status, uint64_t offset,
			      const char *path, struct shared_fd *root);
struct image *images_get_memory(struct images *images, struct cursor bytes, const char *name);
void images_clear(struct images *images);

/* Closes the images without references, except for the most recent ones, and releases the file pages of the rest. */
void images_trim(struct images *images);

/* Drops what is not marked from the images' caches, and frees the closed images that have no code left. */
void images_collect(struct images *images, const struct marks *marks);

struct image *image_ref(struct image *image);
void image_unref(struct image *image);

/* The ELF file, or NULL if the image is not ELF, is damaged or has changed; image->error then says which. */
const struct elf_file *image_file(struct image *image);

/* The next four may be called only after image_file() has succeeded. */

/* Appends up to `size` bytes from a vaddr. A read of the file is quicker than a page fault, and leaves nothing mapped.
 */
void image_copy_bytes(const struct image *image, uint64_t vaddr, size_t size, byte_vec *out);
const struct symbols *image_symbols(struct image *image);
struct cfi_table *image_cfi(struct image *image);

/* The DWARF of the file or of its debug file. NULL if there is none. max_bytes limits its decompression. */
struct debug_info *image_debug_info(struct image *image, size_t max_bytes);

/* Frees the DWARF. The next image_debug_info() reads it again. */
void image_free_debug_info(struct image *image);

/* Where to look for the files that belong to the image. The search owns a descriptor until it is ended. */
struct debug_search image_begin_search(const struct image *image);
void image_end_search(struct debug_search *search);

/* Whether the file has been written to since it was opened, in which case nothing read from it can be trusted. */
bool image_has_changed(struct image *image);

/* Whether it had been by the time of a sample. The samples of one batch share a system call. */
bool image_had_changed(struct image *image, uint64_t time_ns);
