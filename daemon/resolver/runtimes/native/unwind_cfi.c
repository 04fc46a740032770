#include "daemon/resolver/runtimes/native/unwind_cfi.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "elf/cfi.h"
#include "elf/debug_info.h"

struct cfi_owner {
	struct resolver_context *context;
	struct image *image;
};

static Dwarf *open_debug_frame(void *argument)
{
	const struct cfi_owner *owner = argument;
	/* Go's .debug_frame says neither where the frame pointer is saved nor where a stack ends, so Go's frames are
	 * left to unwind_frame_pointer.c. */
	if (owner->image->file->is_go)
		return NULL;
	struct debug_info *info = image_debug_info(owner->image, resolver_context_dwarf_bytes(owner->context));
	return info ? debug_info_dwarf(info) : NULL;
}

enum unwind_step unwind_by_cfi(struct unwind *unwind, const struct mapping *mapping)
{
	uint64_t vaddr, address = unwind_address(unwind);
	if (elf_mapping_vaddr(unwind->process, mapping, address, &vaddr) < 0)
		return UNWIND_NOT_MINE;
	struct cfi_owner owner = { unwind->process->context, mapping->image };
	const struct cfi_row *row = cfi_table_find(image_cfi(mapping->image), vaddr, open_debug_frame, &owner);
	if (!row)
		return UNWIND_NOT_MINE;

	/* A signal handler returns to the first instruction of the signal trampoline, and no call precedes that. So the
	 * trampoline's frame is shown at the pc itself, and not one byte before it as other callers are. */
	unwind_add_frame(unwind, row->is_signal_frame ? unwind->registers.values[REGISTER_PC] : address);
	unwind->is_interrupted = row->is_signal_frame;
	if (row->is_outermost)
		return UNWIND_ROOT;
	struct frame_state state = unwind_frame_state(unwind, mapping->image->file->isa->pointer_bytes);
	return cfi_row_apply(row, &state) ? UNWIND_CALLER : UNWIND_STUCK;
}
