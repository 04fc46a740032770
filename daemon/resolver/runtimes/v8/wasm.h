/* WebAssembly's code, which is labelled and copied but not named by function. It lies outside every heap, in anonymous
 * "code spaces" without headers. What tells it from the code of any other JIT compiler in the process is the far jump
 * table near the start of each space, which leads to V8's builtins. Follows src/wasm/jump-table-assembler.cc of V8. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

/* That of one process. All zeroes is an empty set. */
struct wasm_code {
	struct map tables;  /* by the start of a mapping: the address of its far jump table, or 1 if it has none */
	struct map windows; /* struct live_code, by its address */
	struct map refused; /* the windows that hold other code */
};

/* `image` is the file that holds V8. Returns NO_LOCATION if the address is not known to be in WebAssembly. */
uint32_t wasm_locate(struct wasm_code *wasm, struct image *image, const struct lookup *lookup);

/* What was known of the memory that a new mapping covers may no longer hold. */
void wasm_notice_mapping(struct wasm_code *wasm, const struct mapping *mapping);

void wasm_collect(struct wasm_code *wasm, const struct marks *marks);
void wasm_clear(struct wasm_code *wasm);
