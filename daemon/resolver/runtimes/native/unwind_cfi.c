#include "daemon/resolver/runtimes/native/unwind_cfi.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/native/unwind_inferred.h"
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
	struct debug_info *info = resolver_context_debug_info(owner->context, owner->image);
	return info ? debug_info_dwarf(info) : NULL;
}

/* Of the registers whose slots could not be read, those that the function has yet to restore from there. */
static uint64_t find_lost_registers(const struct frame_rule *rule, uint64_t unread)
{
	uint64_t lost = 0;
	for (unsigned number = 0; number < REGISTER_COUNT && rule->kind == FRAME_CALLED; number++) {
		struct formula value = rule->caller[number];
		if (value.is_known && value.loads > 0)
			lost |= REGISTER_BIT(number);
	}
	return lost & unread;
}

/* Whether a row's result needs no check. Hand-written CFI can be wrong in a leaf, and can rest on a register that the
 * ABI lets a callee overwrite. */
static bool is_plausible(const struct unwind *unwind, const struct isa *isa, const struct cfi_row *row,
			 bool was_interrupted)
{
	uint64_t pc = unwind->registers.values[REGISTER_PC], target;
	if (was_interrupted || row->is_signal_frame)
		return row->is_signal_frame || process_mapping(unwind->process, pc - 1);
	uint64_t preserved = isa->callee_saved_registers | REGISTER_BIT(REGISTER_SP);
	if (row->expressions || preserved & REGISTER_BIT(row->cfa_register))
		return true;
	return unwind_follows_call(unwind, pc, &target);
}

/* A function that saves the frame pointer beside its return address points that register at the two. So the row tells
 * how far below it the stack pointer is. */
static void correct_sp(struct unwind *unwind, const struct cfi_row *row)
{
	int32_t offsets[2] = { 0 };
	for (size_t i = 0; i < row->saved_count; i++)
		if (row->saved[i].number == REGISTER_FP || row->saved[i].number == REGISTER_PC)
			offsets[row->saved[i].number == REGISTER_PC] = row->saved[i].offset;
	uint64_t *sp = &unwind->registers.values[REGISTER_SP];
	uint64_t exact = unwind_register(unwind, REGISTER_FP) - (uint64_t)offsets[0] - (uint64_t)row->cfa_offset;
	if (row->cfa_register == REGISTER_SP && (int64_t)offsets[0] + 8 == offsets[1] && exact - *sp < MAX_STACK_BYTES)
		*sp = exact;
	unwind->is_sp_rough = false;
}

static enum unwind_step leave_by_row(struct unwind *unwind, const struct mapping *mapping, const struct cfi_row *row)
{
	const struct isa *isa = mapping->image->file->isa;
	if (unwind->is_sp_rough)
		correct_sp(unwind, row);
	const struct registers callee = unwind->registers;
	struct registers caller = callee;
	struct frame_state state = unwind_frame_state(unwind, isa->pointer_bytes);
	uint64_t unread;
	state.registers = &caller;
	if (cfi_row_apply(isa, row, &state, &unread)) {
		if (unread)
			caller.known &= ~find_lost_registers(unwind_inferred_rule(unwind, mapping, INFER_ANY), unread);
		unwind->registers = caller;
		if (is_plausible(unwind, isa, row, unwind->is_interrupted)) {
			/* Some coroutine libraries begin a stack with a return address of 0. */
			bool is_root = caller.values[REGISTER_PC] == 0 && !row->is_signal_frame;
			unwind->is_interrupted = row->is_signal_frame;
			return is_root ? UNWIND_ROOT : UNWIND_CALLER;
		}
		unwind->registers = callee;
	}

	/* The instructions may show another way to the caller, unless it lies beyond the copy. */
	enum unwind_step step = UNWIND_NOT_MINE;
	if (*unwind->missed_address < callee.values[REGISTER_SP])
		step = unwind_by_inference(unwind, mapping);
	if (step != UNWIND_NOT_MINE)
		return step;
	uint64_t needed = REGISTER_BIT(row->cfa_register) | (row->returns_by_link ? REGISTER_BIT(REGISTER_LINK) : 0);
	bool is_lost = !row->expressions && needed & ~callee.known;
	return unwind_stop(unwind,
			   is_lost && !*unwind->missed_address ? TRUNCATION_LOST_REGISTER : TRUNCATION_BAD_FRAME);
}

/* Whether leave_by_row() would only load the saved registers, with nothing to check or to fall back on. */
static bool is_plain(const struct unwind *unwind, const struct cfi_row *row, uint64_t cfa)
{
	if (row->expressions || row->returns_by_link || unwind->is_sp_rough || unwind->registers.is_32_bit)
		return false;
	if (row->cfa_register != REGISTER_SP && row->cfa_register != REGISTER_FP)
		return false;
	if (unwind_register(unwind, row->cfa_register) == 0 || cfa <= unwind->registers.values[REGISTER_SP])
		return false;
	uint64_t word;
	for (size_t i = 0; i < row->saved_count; i++)
		if (cursor_peek(unwind->stack, cfa + (uint64_t)row->saved[i].offset - unwind->stack_start, &word) < 0)
			return false;
	return true;
}

enum unwind_step unwind_repeat_cfi(struct unwind *unwind, struct cached_step *step)
{
	const struct cfi_row *row = step->rule;
	unwind_add_location(unwind, step->location);
	if (row->is_outermost)
		return UNWIND_ROOT;
	uint64_t cfa = unwind_register(unwind, row->cfa_register) + (uint64_t)row->cfa_offset;
	if (!is_plain(unwind, row, cfa))
		return leave_by_row(unwind, process_mapping(unwind->process, unwind_address(unwind)), row);
	struct registers *registers = &unwind->registers;
	registers->values[REGISTER_SP] = cfa;
	for (size_t i = 0; i < row->saved_count; i++) {
		registers->values[row->saved[i].number] = unwind_read(unwind, cfa + (uint64_t)row->saved[i].offset);
		registers->known |= REGISTER_BIT(row->saved[i].number);
	}
	registers->values[REGISTER_PC] = return_address_strip(registers->values[REGISTER_PC]);
	return registers->values[REGISTER_PC] == 0 ? UNWIND_ROOT : UNWIND_CALLER;
}

enum unwind_step unwind_by_cfi(struct unwind *unwind, const struct mapping *mapping)
{
	uint64_t vaddr, address = unwind_address(unwind);
	if (elf_mapping_vaddr(unwind->process, mapping, address, &vaddr) < 0)
		return UNWIND_NOT_MINE;
	struct cfi_owner owner = { unwind->process->context, mapping->image };
	const struct cfi_row *row = cfi_table_find(image_cfi(mapping->image), vaddr, open_debug_frame, &owner);
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	/* No call precedes the next two kinds of return address, so the byte before belongs to other code. */
	bool may_follow_no_call = !unwind->is_interrupted && (!row || (row->ends_here && !row->is_signal_frame));
	if (may_follow_no_call && !mapping->image->file->is_go && unwind_is_signal_trampoline(unwind, pc)) {
		unwind_add_frame(unwind, pc);
		return unwind_by_inference(unwind, mapping) == UNWIND_CALLER ? UNWIND_CALLER : UNWIND_STUCK;
	}
	if (may_follow_no_call && unwind_is_planted(unwind, pc)) {
		unwind_add_frame(unwind, pc);
		return UNWIND_ROOT;
	}
	if (!row)
		return UNWIND_NOT_MINE;

	/* A signal handler returns to the first instruction of the signal trampoline, and no call precedes that. So the
	 * trampoline's frame is shown at the pc itself, and not one byte before it as other callers are. */
	unwind_add_frame(unwind, row->is_signal_frame ? pc : address);
	if (!unwind->is_interrupted && !may_follow_no_call && !row->is_signal_frame)
		unwind_remember_file_step(unwind, mapping->image, vaddr, (struct cached_step){ .rule = row });
	return row->is_outermost ? UNWIND_ROOT : leave_by_row(unwind, mapping, row);
}
