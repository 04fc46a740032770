#include "common/base.h"

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && streq(text + length - suffix_length, suffix);
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

void copy_text(char *buffer, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);
	memmove(buffer, text, length);
	buffer[length] = '\0';
}

static void *checked(void *memory)
{
	if (!memory) {
		dprintf(STDERR_FILENO, "%s: out of memory\n", program_invocation_short_name);
		_exit(EXIT_NO_MEMORY);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size));
}

void *xcopy(const void *memory, size_t size)
{
	void *copy = xreallocarray(NULL, size, 1);
	return size ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(length ? text : "", length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text = NULL;
	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(needed, *capacity + *capacity / 2 + 4);
	return xreallocarray(items, *capacity, item_size);
}

int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
