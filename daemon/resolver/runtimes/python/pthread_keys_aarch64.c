/* Here struct pthread ends at the thread pointer. */

#include "daemon/resolver/runtimes/python/pthread_keys.h"

static struct image *find_glibc(const struct process *process)
{
	mapping_tree_foreach(mapping, &process->mappings) {
		const char *name = mapping->image ? base_name(mapping->image->path) : "";
		if (starts_with(name, "libc.so.") || starts_with(name, "libc-2."))
			return mapping->image;
	}
	return NULL;
}

/* Its size changes with the release, and from 2.34 on is exported for debuggers. */
int pthread_keys_plan_glibc(const struct process *process, struct capture_plan *plan)
{
	static const char *const name = "_thread_db_sizeof_pthread";
	struct image *image = find_glibc(process);
	if (!image)
		return -EAGAIN;
	const struct elf_file *file = image_file(image);
	uint64_t vaddr = 0;
	uint32_t bytes;
	if (file)
		symbols_find_by_name(file, &name, 1, &vaddr);
	if (!vaddr || cursor_peek(elf_file_bytes_at(file, vaddr), 0, &bytes) < 0 || bytes >= MAX_CAPTURE_OFFSET)
		return -EOPNOTSUPP;
	plan->block_below = (uint16_t)bytes;
	plan->slots_pointer = CAPTURE_ABSENT;
	plan->first_slot = 0x118;
	plan->slot_bytes = GLIBC_SLOT_BYTES;
	return 0;
}

void pthread_keys_plan_musl(struct capture_plan *plan)
{
	plan->block_below = 88;
	plan->slots_pointer = 0;
	plan->slot_bytes = sizeof(uint64_t);
}
