#include "elf/demangle.h"

#include <setjmp.h>

#include "common/base.h"
#include "common/bounds.h"
#include "common/clone_suffix.h"
#include "elf/names/rust_legacy.h"

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* libiberty's demanglers work on the stack. A symbol that could need more of it than this, out of the usual 8 MiB,
 * stays mangled. */
#define MAX_DEMANGLER_STACK_BYTES (6 * MIB)
/* For each byte of a symbol: its share of libiberty's arrays, and one level of recursion. */
#define STACK_BYTES_PER_BYTE 256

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

static char *try_demangler(demangler *run, const char *symbol, int options)
{
	struct output output;
	output.length = 0;
	if (setjmp(output.too_long) != 0)
		return NULL;
	if (!run(symbol, DMGL_PARAMS | DMGL_ANSI | options, on_text, &output))
		return NULL;
	return xstrndup(output.text, output.length);
}

/* An upper bound on the stack that demangling takes. To print a name, libiberty makes an array with two pointers for
 * each pair of a template ("I") and a reference to a template parameter, and may count each of those twice. */
static uint64_t stack_bytes(const char *symbol)
{
	uint64_t length = 0, templates = 0, references = 0;
	for (const char *at = symbol; *at; at++, length++) {
		templates += at[0] == 'I';
		references += (at[0] == 'R' || at[0] == 'O') && (at[1] == 'T' || at[1] == 'S');
	}
	return length * STACK_BYTES_PER_BYTE + 2 * templates * 2 * references * 2 * sizeof(void *);
}

bool demangle_is_clone(const char *symbol)
{
	return symbol[clone_suffix_start(symbol)] != '\0';
}

static char *without_additions(const char *symbol)
{
	if (starts_with(symbol, GLIBC_ALIAS_PREFIX) && symbol[strlen(GLIBC_ALIAS_PREFIX)])
		symbol += strlen(GLIBC_ALIAS_PREFIX);
	char *bare = xstrdup(symbol);
	/* A name with a slash is a Go package path, whose "@" and dots are its own. */
	if (!bare[0] || strchr(bare, '/'))
		return bare;
	*strchrnul(bare + 1, '@') = '\0';
	bare[clone_suffix_start(bare)] = '\0';
	return bare;
}

char *demangle(const char *symbol)
{
	_cleanup_free_ char *bare = without_additions(symbol);
	/* Rust's legacy symbols come first, because they are also valid C++ symbols. */
	char *name = rust_legacy_demangle(bare);
	if (name)
		return name;
	if (bare[0] != '_' || strlen(bare) > DEFAULT_NAME_BYTES || stack_bytes(bare) > MAX_DEMANGLER_STACK_BYTES)
		return take_ptr(bare);
	/* libiberty's own limit for C++ refuses every symbol of more than 1,024 bytes. */
	if (starts_with(bare, "_R"))
		name = try_demangler(rust_demangle_callback, bare, 0);
	else
		name = try_demangler(cplus_demangle_v3_callback, bare, DMGL_NO_RECURSE_LIMIT);
	return name ? name : take_ptr(bare);
}
