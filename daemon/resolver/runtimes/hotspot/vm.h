/* One HotSpot JVM, read from outside while it runs. Nothing in it is locked, so whatever is read is checked. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/layout.h"

struct code_heap {
	uint64_t low, end, map;
	unsigned segment_bits;
};

/* A named stretch of a blob that holds many: a piece of the interpreter, or a stub. */
struct routine {
	uint64_t start, end;
	uint32_t name; /* string */
	struct code *code;
};

typedef VEC(struct routine) routine_vec;

struct vm {
	struct process *process;
	struct catalog *catalog;
	struct vm_layout layout;
	VEC(struct code_heap) heaps;
	VEC(struct blob *) blobs; /* in the order of their addresses */
	size_t last_found;        /* among those; one frame takes several lookups */
	struct map methods;       /* struct java_method, by the address of the Method */
	routine_vec routines;     /* in the order of their addresses */
	uint64_t routines_read_ns;

	/* Code that was running at some time is freed only after the epoch has moved on since; the same holds for
	 * methods and the count of collections. */
	uint64_t epoch, collections;
	uint64_t looked_ns;    /* when both were last read */
	uint64_t changed_ns;   /* when the epoch was last seen to have moved */
	uint64_t collected_ns; /* the same for the count of collections */
	uint64_t attached_ns;
	uint32_t highest_compile_id; /* seen so far */
	uint64_t witness_ns;         /* when the code that is being read was running; 0 if it is only referred to */
	unsigned early_changes;      /* of the epoch, in the moments after that */
	bool is_gone;
};

/* Returns NULL if this is no JVM that can be read; *ret_lacking then names what it lacks, if it is a JVM at all. */
struct vm *vm_attach(struct process *process, const char **ret_lacking);
void vm_free(struct vm *vm);

/* Reads the epoch, unless it has been read since time_ns. */
void vm_look(struct vm *vm, uint64_t time_ns);

/* Whether the epoch can be relied on, which takes a libjvm that has not been stripped. */
bool vm_has_epoch(const struct vm *vm);

const struct code_heap *vm_heap_of(struct vm *vm, uint64_t address);

/* HotSpot's variable-length numbers. */
int vm_read_number(const struct vm *vm, struct cursor *input, uint32_t *ret);

static inline uint64_t vm_read(const struct vm *vm, struct vm_field field, uint64_t address)
{
	return vm_field_read(vm->process, field, address);
}
