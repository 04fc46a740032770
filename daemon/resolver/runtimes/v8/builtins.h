/* V8's builtins as code in the profile. They run where the file was loaded, or in a copy that V8 makes near an
 * isolate's compiled code, so that short calls reach them. All copies, in all processes, share one code for each
 * builtin, which is shown at its vaddr. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"
#include "daemon/resolver/runtimes/v8/builtin_table.h"

/* An address in a builtin. */
struct builtin_site {
	struct image *image;
	const struct builtin *builtin;
	uint32_t offset;
};

/* `image` is the file that holds V8. Returns false if the address is in no builtin. */
bool builtins_find(struct image *image, const struct lookup *lookup, struct builtin_site *ret);

/* Returns NO_LOCATION if the file has been overwritten. */
uint32_t builtins_locate(const struct builtin_site *site, const struct lookup *lookup);

/* The name of a branch target, for the caller to free. */
char *builtins_name(const struct builtin_site *site);

/* The builtin's instructions. */
struct cursor builtins_code(const struct builtin_site *site);
