/* Reads the memory of one running HotSpot JVM: its fields, the bounds of its code heaps, and the counters that tell
 * when it may have freed code or metadata. Nothing in the JVM is locked, so callers must check whatever they read.
 *
 * Follows memory/heap.hpp, code/codeCache.hpp, runtime/sweeper.cpp (up to JDK 19) and utilities/unsigned5.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/layout.h"

/* A CodeHeap: one contiguous part of the code cache, which is allocated in segments. */
struct code_heap {
	uint64_t low, high_boundary; /* the reserved addresses */
	uint64_t segmap;             /* the address of the segment map, which has one byte for each segment */
	unsigned log2_segment_size;
};

/* Bytes of the JVM that were read at once, to save a system call for each part of them. All zeroes holds none. */
struct vm_copy {
	uint64_t address;
	struct cursor bytes;
};

/* The features that keep state of their own for a JVM, from their first use on. */
enum vm_part {
	VM_PART_OBJECTS,
	VM_PART_THREADS,
	VM_PART_MONITORS,
	VM_PART_VIRTUAL_THREADS,
	VM_PART_ALLOCATED_BYTES,
	VM_PART_RELOCATIONS,
	VM_PART_BYTECODES,
	VM_PART_CONSTANTS,
	VM_PART_CONSTANT_POOLS,
	VM_PART_SIDE_EXITS,
	VM_PART_RUNTIME_FIELDS,
	VM_PART_ALLOCATIONS,
	VM_PART_HISTORY,
	VM_PART_COUNT
};

struct vm {
	struct process *process;
	struct catalog *catalog;
	struct vm_layout layout;   /* what names and stacks need */
	struct vm_structs *tables; /* in which each further feature looks up its own fields */
	void *part_states[VM_PART_COUNT];
	void (*part_frees[VM_PART_COUNT])(void *state);
	VEC(struct code_heap) heaps;
	struct vm_copy last_nmethod; /* the one that blob_read() has just read, from its HeapBlock on */
	size_t scope_desc_bytes;     /* at least those that its blobs hold; see scopes_drop_scope_descs() */

	/* `epoch` is the sweep count up to JDK 19, and the GC epoch from JDK 20: an nmethod that was seen running is
	 * not freed until it changes. `collections` is the number of garbage collections. For Methods, see metadata/.
	 */
	uint64_t epoch, collections;
	uint64_t collected_heap;        /* the address of the CollectedHeap, once there is one */
	uint64_t polled_ns;             /* when `epoch` and `collections` were last read */
	uint64_t epoch_changed_ns;      /* when a poll last found a new `epoch`, or 0 */
	uint64_t kept_from_ns;          /* an nmethod that ran after this time has outlasted that change too */
	uint64_t collected_ns;          /* when a poll last found a new `collections`, or 0 */
	uint64_t swept_ns;              /* when a poll first found that the latest sweep had ended, or 0 */
	uint64_t collected_in_sweep_ns; /* as collected_ns, but not if the sweeper is known to have been idle */
	uint64_t attached_ns;           /* the first poll */
	unsigned early_epoch_changes;   /* how many polls found a new `epoch` just after attaching */
	bool is_gone;                   /* the process's memory can no longer be read */
};

/* Returns NULL if the process has no JVM that can be read. If that is because vmStructs lacks something, *ret_lacking
 * names it as vm_layout_read() does; otherwise it is NULL. */
struct vm *vm_attach(struct process *process, const char **ret_lacking);
void vm_free(struct vm *vm);

/* A feature's state, which `make` gives at the first call and `release` frees with the JVM's. */
void *vm_part(struct vm *vm, enum vm_part part, void *(*make)(struct vm *vm), void (*release)(void *state));

/* Warns that the profile lacks `feature`, such as "trap counts", because this JVM does not describe `names`, which are
 * as for vm_structs_field(). */
void vm_warn_lacking(struct vm *vm, const char *feature, const char *names);

/* Updates `epoch` and `collections`, unless they were read after time_ns. UINT64_MAX forces a read. */
void vm_poll(struct vm *vm, uint64_t time_ns);

/* Whether the JVM's own epoch is still as the last poll found it. This takes one read, where a poll takes two. */
bool vm_has_same_epoch(const struct vm *vm);

/* Whether `epoch` is the JVM's own counter. A stripped libjvm.so has no symbol for it; `epoch` then follows
 * `collections`, which does not prove that no code was freed. */
bool vm_has_epoch(const struct vm *vm);

/* The value of kept_from_ns if a poll finds, at now_ns, that the epoch has changed to this. */
uint64_t vm_kept_from_ns(const struct vm *vm, uint64_t epoch, uint64_t now_ns);

/* Whether `epoch` had changed shortly before the last poll. */
bool vm_is_freeing_code(const struct vm *vm);

/* The CodeHeap that contains an address, or NULL if the address is outside the code cache. */
const struct code_heap *vm_heap_of(struct vm *vm, uint64_t address);

/* Gives the bytes at an address from a copy. Returns 0, or -ENOENT if it does not hold them all. */
int vm_copy_find(struct vm_copy copy, uint64_t address, size_t size, struct cursor *ret);

/* As process_read(), but from a copy if that holds the bytes. */
int vm_copy_read(const struct vm *vm, struct vm_copy copy, uint64_t address, void *buffer, size_t size);

/* Decodes one number in UNSIGNED5, HotSpot's variable-length encoding. Returns 0 or -EBADMSG. */
int vm_read_unsigned5(const struct vm *vm, struct cursor *input, uint32_t *ret);

/* Reads a field of the structure at an address, or with address 0 a static variable. Returns 0 if it cannot. */
static inline uint64_t vm_read(const struct vm *vm, struct vm_field field, uint64_t address)
{
	return vm_field_read(vm->process, field, address);
}
