/* The things in the code cache: compiled methods, and everything else. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

enum blob_mark {
	MARK_ENTRY,
	MARK_VERIFIED_ENTRY,
	MARK_OSR_ENTRY,
	MARK_STUBS,
	MARK_EXCEPTION,
	MARK_DEOPT,
	MARK_HANDLE_DEOPT,
	MARK_COUNT
};

struct blob {
	uint64_t address, end, code_begin, code_end;
	uint32_t frame_bytes;
	uint32_t name; /* string; of the Java method, if there is one */
	byte_vec header;

	/* Only for an nmethod, which its address and compile id identify. */
	bool is_nmethod;
	uint32_t compile_id, level, method;
	int32_t osr_bytecode;       /* or -1 */
	uint64_t marks[MARK_COUNT]; /* addresses; 0 for those that it lacks */
	struct scopes *scopes;      /* read when first needed */

	/* It is known to have been there after the first time and until the second, and was running at the third. */
	uint64_t valid_after_ns, confirmed_ns, ran_ns;
	struct map learned; /* from its instructions; see frames.c */
	struct code *code;
	uint32_t samples;
};

/* The blob that was at an address at a time when a thread was running it or was to return to it. -ENOENT if there is
 * none, and -ESTALE if it cannot be told which. The blob is valid until the next call. */
int blob_find(struct vm *vm, uint64_t address, uint64_t time_ns, struct blob **ret);

/* The one that was last found around an address, or NULL. It may have been freed since. */
struct blob *blob_known(struct vm *vm, uint64_t address);

/* The one that is there now, or NULL. The caller frees it. */
struct blob *blob_read(struct vm *vm, uint64_t address);

/* Whether it is still there, so that what was just read of it belongs to it. */
bool blob_is_intact(const struct vm *vm, const struct blob *blob);
void blob_free(struct blob *blob);
DEFINE_CLEANUP(struct blob *, blob_free)

static inline uint64_t blob_field(const struct blob *blob, struct vm_field field)
{
	return vm_field_get(field, cursor_of(blob->header.items, blob->header.count));
}
