#include "elf/demangle.h"

#include <setjmp.h>

#include "common/base.h"
#include "common/bounds.h"

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* libiberty's demanglers use stack space in proportion to the length of a symbol, so longer ones stay mangled. */
#define MAX_MANGLED_BYTES (16 * KIB)

typedef int demangler(const char *symbol, int options, demangle_callbackref callback, void *context);

struct output {
	jmp_buf too_long;
	size_t length;
	char text[DEFAULT_NAME_BYTES];
};

/* Back references let a short symbol expand exponentially. libiberty's callback cannot ask it to stop, so this one
 * jumps out of the demangler when the buffer is full. */
static void on_text(const char *text, size_t length, void *context)
{
	struct output *output = context;
	if (length >= sizeof(output->text) - output->length)
		longjmp(output->too_long, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

static char *try_demangler(demangler *run, const char *symbol)
{
	struct output output;
	output.length = 0;
	if (setjmp(output.too_long) != 0)
		return NULL;
	if (!run(symbol, DMGL_PARAMS | DMGL_ANSI, on_text, &output))
		return NULL;
	return xstrndup(output.text, output.length);
}

char *demangle(const char *symbol)
{
	/* The version follows an "@". A name with a slash is not versioned: it is a Go package path, which may have
	 * one. */
	const char *version = symbol[0] ? strchr(symbol + 1, '@') : NULL;
	_cleanup_free_ char *bare =
		version && !strchr(symbol, '/') ? xstrndup(symbol, (size_t)(version - symbol)) : xstrdup(symbol);
	if (bare[0] != '_' || strlen(bare) > MAX_MANGLED_BYTES)
		return take_ptr(bare);
	/* Rust is tried first, because its legacy symbols are also valid C++ symbols, which would demangle differently.
	 */
	char *name = try_demangler(rust_demangle_callback, bare);
	if (!name)
		name = try_demangler(cplus_demangle_v3_callback, bare);
	return name ? name : take_ptr(bare);
}
