#include "daemon/resolver/runtimes/jit/stdio_buffers.h"

#include "daemon/resolver/process/elf_mapping.h"

#define MAX_STREAMS 64
#define MAX_PENDING_BYTES (4 * MIB)

void stdio_buffers_offer(struct process *process, bool (*take)(void *context, byte_vec *pending), void *context)
{
	static const char *const list_name = "_IO_list_all";
	uint64_t bias, list = 0, next = 0;
	const struct elf_file *libc = elf_mapping_find_library(process, "libc.so.6", &bias);
	if (libc && libc->isa == isa_host())
		symbols_find_by_name(libc, &list_name, 1, &list);
	if (list)
		process_read(process, list + bias, &next, sizeof(next));

	/* The layout of FILE is part of glibc's ABI, so this program's own headers give the target's offsets. */
	for (int i = 0; i < MAX_STREAMS && next; i++) {
		uint8_t bytes[offsetof(FILE, _chain) + sizeof(next)];
		struct cursor stream = cursor_of(bytes, process_read_some(process, next, bytes, sizeof(bytes)));
		uint64_t start, end;
		if (cursor_peek(stream, offsetof(FILE, _IO_write_base), &start) < 0 ||
		    cursor_peek(stream, offsetof(FILE, _IO_write_ptr), &end) < 0 ||
		    cursor_peek(stream, offsetof(FILE, _chain), &next) < 0)
			return;
		if (end == start || end - start > MAX_PENDING_BYTES)
			continue;
		_cleanup_vec_ byte_vec pending = { 0 };
		vec_reserve(&pending, end - start);
		pending.count = process_read_some(process, start, pending.items, end - start);
		if (take(context, &pending))
			return;
	}
}
