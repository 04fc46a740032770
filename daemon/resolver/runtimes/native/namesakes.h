/* Keeps apart the functions of one ELF file that have the same name, as static functions of two source files can. Each
 * gets its source file for a signature, which a report shows as it does for overloads. That happens only when the
 * second one is met, so that a file's symbols need not be indexed by name. */
#pragma once

#include "daemon/resolver/process/process.h"

/* The method for new code of a symbol that is shown as `name`. Earlier code of that name may get another method. */
uint32_t namesakes_method(struct resolver_context *context, struct image *image, const struct symbol *symbol,
			  const char *name);
