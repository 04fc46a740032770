/* Fills in blob->code, an nmethod's entry in the catalog. promotion.h decides which of these steps it gets. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"

#define STUB_ORIGIN "runtime stub"

/* Adds an entry with the nmethod's name, tier and compile id, which is all that a caller needs. For a sample, the
 * compile id comes with one of the next two steps, which must follow. */
struct code *nmethod_code_add(struct vm *vm, struct blob *blob, bool is_caller);

/* Gives code that is not expanded what a sample at an offset needs: its bytes, and that instruction's line. */
void nmethod_code_add_sample(struct method_cache *methods, struct blob *blob, uint32_t offset);

/* Gives the code its whole line table, comments and branch targets, and sets blob->is_expanded. If the JVM has exited,
 * they are made from what was copied before. If it has freed the nmethod, the code stays as it is. */
void nmethod_code_expand(struct method_cache *methods, struct blob *blob, uint64_t time_ns);

/* Copies expanded code again, and annotates it again if it has been patched since, as its calls are. */
void nmethod_code_refresh(struct vm *vm, struct blob *blob, uint64_t time_ns);

/* Expands or refreshes the code, and explains it. */
void nmethod_code_explain(struct method_cache *methods, struct blob *blob, uint64_t time_ns);
