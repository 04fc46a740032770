/* Scoped cleanup, allocation and growing arrays. */
#pragma once

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define _cleanup_(f) __attribute__((cleanup(f)))
#define _cleanup_free_ _cleanup_(freep)
#define _cleanup_close_ _cleanup_(closep)
#define _printf_(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

/* Defines f##p, the form of a destructor that _cleanup_ takes. */
#define DEFINE_CLEANUP(type, f) \
	static inline void f##p(type *object) \
	{ \
		if (*object) \
			f(*object); \
	}

#define take_ptr(pointer) \
	({ \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL; \
		taken_; \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd if it is open, and leaves it at -1. */
static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(take_fd(fd));
}

DEFINE_CLEANUP(DIR *, closedir)
DEFINE_CLEANUP(FILE *, fclose)

/* The failure that errno holds, as a return code that is certain to be negative. */
static inline int negative_errno(void)
{
	int code = -errno;
	return code < 0 ? code : -EIO;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix);

/* The part of path after its last slash. */
const char *base_name(const char *path);

/* Copies as much of text as fits, and always terminates the copy. */
void copy_text(char *buffer, size_t size, const char *text);

/* Every size that reaches these functions has been checked against a limit, so a failure means that the process is at
 * its memory limit. They then end it with EXIT_NO_MEMORY. Memory from xcalloc() is zeroed. */
#define EXIT_NO_MEMORY 71
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *xcopy(const void *memory, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) _printf_(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) __attribute__((returns_nonnull, format(printf, 1, 0)));

/* A growing array; all zeroes is an empty one. Adding to it may move its items. */
#define VEC(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

typedef VEC(uint8_t) byte_vec;
typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(int) int_vec;

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));

#define vec_item_size(v) sizeof(__typeof__(*(v)->items))

/* Makes room for `extra` more items. */
#define vec_reserve(v, extra) \
	((v)->items = vec_grow((v)->items, &(v)->capacity, (v)->count + (extra), vec_item_size(v)))

/* Appends a value and gives its address. */
#define vec_add(v, ...) \
	({ \
		__typeof__(*(v)->items) added_ = __VA_ARGS__; \
		vec_reserve(v, 1); \
		(v)->items[(v)->count] = added_; \
		&(v)->items[(v)->count++]; \
	})

#define vec_append(v, source, n) \
	({ \
		size_t appended_ = (n); \
		vec_reserve(v, appended_); \
		if (appended_ > 0) \
			memcpy((v)->items + (v)->count, (source), appended_ * vec_item_size(v)); \
		(v)->count += appended_; \
	})

/* Grows the array with zeroes until index is valid, and gives that item's address. */
#define vec_at(v, index) \
	({ \
		size_t wanted_ = (index); \
		if (wanted_ >= (v)->count) { \
			vec_reserve(v, wanted_ + 1 - (v)->count); \
			memset((v)->items + (v)->count, 0, (wanted_ + 1 - (v)->count) * vec_item_size(v)); \
			(v)->count = wanted_ + 1; \
		} \
		&(v)->items[wanted_]; \
	})

/* Removes n items from index on, keeping the order of the rest. */
#define vec_remove(v, index, n) \
	({ \
		size_t from_ = (index), removed_ = (n); \
		(v)->count -= removed_; \
		if ((v)->count > from_) \
			memmove((v)->items + from_, (v)->items + from_ + removed_, \
				((v)->count - from_) * vec_item_size(v)); \
	})

/* Removes the last item that equals a value, if there is one. */
#define vec_remove_value(v, value) \
	({ \
		size_t after_ = (v)->count; \
		while (after_ > 0 && (v)->items[after_ - 1] != (value)) \
			after_--; \
		if (after_ > 0) \
			vec_remove(v, after_ - 1, 1); \
	})

#define vec_insert(v, index, ...) \
	({ \
		size_t at_ = (index); \
		__typeof__(*(v)->items) inserted_ = __VA_ARGS__; \
		vec_reserve(v, 1); \
		memmove((v)->items + at_ + 1, (v)->items + at_, ((v)->count++ - at_) * vec_item_size(v)); \
		(v)->items[at_] = inserted_; \
	})

#define vec_foreach(item, v) \
	for (__typeof__(*(v)->items) *item = (v)->items; item && item < (v)->items + (v)->count; item++)

#define vec_sort(v, compare) ((v)->count > 1 ? qsort((v)->items, (v)->count, vec_item_size(v), compare) : (void)0)

#define vec_free(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

/* Frees a local array at the end of its scope: its items are its first member. */
#define _cleanup_vec_ _cleanup_(freep)

/* The number of leading items for which `condition`, an expression in `it`, holds. It must hold for a prefix. */
#define partition_point(array, count, condition) \
	({ \
		size_t low_ = 0, high_ = (count); \
		while (low_ < high_) { \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			__auto_type it = &(array)[middle_]; \
			if (condition) \
				low_ = middle_ + 1; \
			else \
				high_ = middle_; \
		} \
		low_; \
	})

#define vec_partition_point(v, condition) partition_point((v)->items, (v)->count, condition)

int compare_u32(const void *a, const void *b);
int compare_u64(const void *a, const void *b);
