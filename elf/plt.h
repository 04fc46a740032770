/* Names a file's imports. A call to another library goes to a stub in the procedure linkage table (PLT), which jumps
 * through a slot of the global offset table (GOT). Neither has a symbol, but the dynamic relocation that fills the slot
 * names the import. A slot may also point into the file itself, as rustc's do, and is then named after the symbol
 * there. What a stub looks like is known to struct isa. */
#pragma once

#include "elf/symbols.h"

/* Adds a symbol for each GOT slot that points to something with a name, and for each PLT stub that jumps through one.
 * `symbols` must be sorted, and stays sorted. */
void plt_add_symbols(struct symbols *symbols, const struct elf_file *file);
