/* Frames in HotSpot's code cache. All but an interrupted one are complete, and are left by their size or their frame
 * pointer; an interrupted one may be half built or half gone, which its instructions tell. */

#include "daemon/resolver/runtimes/hotspot/hotspot_code.h"
#include "daemon/resolver/runtimes/hotspot/java_method.h"
#include "daemon/resolver/runtimes/hotspot/routines.h"
#include "daemon/resolver/runtimes/unwind.h"

#define PROLOGUE_BYTES 96
#define MAKES_FRAME "\x55\x48\x8b\xec" /* push %rbp; mov %rsp,%rbp */
#define MAX_ARGUMENT_BYTES 2048

/* Below an interpreted frame's pointer. No table has these. */
enum {
	SLOT_CALLER_SP = 8,
	SLOT_METHOD = 24,
	SLOT_BYTECODE_IN_JDK_8 = 56,
	SLOT_BYTECODE = 64
};

/* The keys of a blob's `learned`, each with an address. */
enum {
	FOLLOWS_CALL,
	HAS_WHOLE_FRAME
};

static struct cursor read_code(const struct unwind *unwind, uint64_t address, uint8_t *buffer, size_t size)
{
	return cursor_of(buffer, process_read_some(unwind->process, address, buffer, size));
}

static bool is_interpreter(const struct vm *vm, const struct blob *blob)
{
	return !blob->is_nmethod && streq(catalog_text(vm->catalog, blob->name), "Interpreter");
}

/* The interpreter pushes its return addresses itself, and deoptimisation swaps them for a handler's. */
static bool is_return_address(struct vm *vm, const struct unwind *unwind, uint64_t address)
{
	struct blob *blob = blob_known(vm, address);
	bool is_current = blob && blob->confirmed_ns > vm->changed_ns;
	if (is_current && map_get(&blob->learned, address, FOLLOWS_CALL))
		return true;
	uint64_t target;
	if (unwind_follows_call(unwind, address, &target)) {
		if (is_current)
			map_put(&blob->learned, address, FOLLOWS_CALL, true);
		return true;
	}
	const struct routine *routine = routines_at(vm, address);
	if (routine)
		return strstr(catalog_text(vm->catalog, routine->name), "entry points");
	return blob && (address == blob->marks[MARK_DEOPT] || address == blob->marks[MARK_HANDLE_DEOPT]);
}

static enum unwind_step leave_checked(struct vm *vm, struct unwind *unwind, struct frame_rest rest)
{
	uint64_t slot = unwind_register(unwind, REGISTER_SP) + (uint64_t)rest.bytes;
	return is_return_address(vm, unwind, unwind_read(unwind, slot)) ? unwind_leave(unwind, rest) : UNWIND_STUCK;
}

static enum unwind_step leave_by_frame_pointer(struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_BP);
	return fp < unwind_register(unwind, REGISTER_SP)
		       ? UNWIND_STUCK
		       : unwind_return(unwind, unwind_read(unwind, fp + 8), fp + 16, unwind_read(unwind, fp));
}

/* The frame at an interrupted pc in code that starts at `entry`, if it is not the complete one. */
static struct frame_rest find_partial_frame(const struct unwind *unwind, uint64_t entry, int64_t complete_bytes)
{
	uint8_t bytes[PROLOGUE_BYTES];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	struct frame_rest rest = { -1, false };
	if (pc - entry <= sizeof(bytes))
		rest = unwind_frame_after_entry(read_code(unwind, entry, bytes, pc - entry), complete_bytes);
	return rest.bytes >= 0 ? rest : unwind_frame_before_return(read_code(unwind, pc, bytes, sizeof(bytes) / 2));
}

static enum unwind_step leave_compiled(struct vm *vm, struct unwind *unwind, struct blob *blob)
{
	struct frame_rest whole = { (int64_t)blob->frame_bytes - 8, true }, none = { 0, false };
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	if (!unwind->is_interrupted)
		return blob->frame_bytes ? unwind_leave(unwind, whole) : UNWIND_STUCK;

	uint64_t entry = blob->marks[blob->osr_bytecode < 0 ? MARK_VERIFIED_ENTRY : MARK_OSR_ENTRY];
	bool is_call_stub =
		blob->marks[MARK_STUBS] && pc >= blob->marks[MARK_STUBS] && pc < blob->marks[MARK_EXCEPTION];
	if (blob->frame_bytes == 0 || is_call_stub || (blob->osr_bytecode < 0 && pc < entry))
		return leave_checked(vm, unwind, none);
	if (map_get(&blob->learned, pc, HAS_WHOLE_FRAME))
		return leave_checked(vm, unwind, whole);
	struct frame_rest partial = find_partial_frame(unwind, entry, whole.bytes);
	if (partial.bytes < 0)
		map_put(&blob->learned, pc, HAS_WHOLE_FRAME, true);
	return leave_checked(vm, unwind, partial.bytes >= 0 ? partial : whole);
}

/* While arguments are moved, the return address is in rax and the caller's stack pointer in r13. */
static enum unwind_step leave_while_entering(struct vm *vm, struct unwind *unwind)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP), kept_sp = unwind_register(unwind, REGISTER_13);
	uint64_t pc = unwind_register(unwind, REGISTER_AX);
	bool is_on_stack = !is_return_address(vm, unwind, pc);
	if (is_on_stack && !is_return_address(vm, unwind, pc = unwind_read(unwind, sp)))
		return UNWIND_STUCK;
	return unwind_return(unwind, pc, kept_sp - sp <= MAX_ARGUMENT_BYTES ? kept_sp : sp + (is_on_stack ? 8 : 0),
			     unwind_register(unwind, REGISTER_BP));
}

static enum unwind_step leave_stub(struct vm *vm, struct unwind *unwind, const struct blob *blob)
{
	const struct routine *routine = blob->frame_bytes ? NULL : routines_at(vm, unwind_address(unwind));
	const char *name = catalog_text(vm->catalog, routine ? routine->name : blob->name);
	struct frame_rest whole = { (int64_t)blob->frame_bytes - 8, true };
	/* The rest of a virtual thread's stack is on the heap. */
	if (strcasestr(name, "barrier") && strcasestr(name, "cont"))
		return UNWIND_STUCK;
	if (!unwind->is_interrupted)
		return blob->frame_bytes ? unwind_leave(unwind, whole) : leave_by_frame_pointer(unwind);
	if (strstr(name, "I2C"))
		return leave_while_entering(vm, unwind);

	uint8_t bytes[sizeof(MAKES_FRAME)];
	uint64_t entry = routine ? routine->start : blob->code_begin;
	struct cursor start = read_code(unwind, entry, bytes, sizeof(bytes));
	bool is_chained = cursor_accept(&start, MAKES_FRAME);
	struct frame_rest partial = find_partial_frame(unwind, entry, is_chained ? 8 : MAX(whole.bytes, 0));
	if (partial.bytes < 0 && is_chained)
		return is_return_address(vm, unwind, unwind_read(unwind, unwind_register(unwind, REGISTER_BP) + 8))
			       ? leave_by_frame_pointer(unwind)
			       : UNWIND_STUCK;
	return leave_checked(vm, unwind,
			     partial.bytes >= 0  ? partial
			     : blob->frame_bytes ? whole
						 : (struct frame_rest){ 0, false });
}

static bool add_interpreted_method(struct vm *vm, struct unwind *unwind, uint64_t address, uint64_t bytecode_pointer)
{
	const struct java_method *method = java_method_get(vm, address);
	if (!method)
		return false;
	uint64_t live = unwind->is_interrupted ? unwind_register(unwind, REGISTER_13) - method->bytecodes : UINT64_MAX;
	uint64_t saved = bytecode_pointer - method->bytecodes;
	vec_add(unwind->locations, hotspot_interpreted_location(vm, method,
								live < method->bytecode_count    ? live
								: saved < method->bytecode_count ? saved
												 : 0));
	return true;
}

/* An interpreted frame that is not there yet, or no longer. */
static enum unwind_step leave_partly_interpreted(struct vm *vm, struct unwind *unwind)
{
	uint8_t bytes[KIB];
	uint64_t pc = unwind->registers.values[REGISTER_PC], sp = unwind_register(unwind, REGISTER_SP),
		 fp = unwind_register(unwind, REGISTER_BP);
	uint64_t bx = unwind_register(unwind, REGISTER_BX), r13 = unwind_register(unwind, REGISTER_13);
	struct cursor ahead = read_code(unwind, pc, bytes, 8);
	/* After "leave": pop %r13; mov %rbx,%rsp; jmp *%r13 */
	bool is_before_pop = cursor_accept(&ahead, "\x41\x5d"), is_before_move = cursor_accept(&ahead, "\x48\x8b\xe3");
	if (is_before_move || (!is_before_pop && cursor_accept(&ahead, "\x41\xff\xe5")))
		return unwind_return(unwind, is_before_pop ? unwind_read(unwind, sp) : r13, is_before_move ? bx : sp,
				     fp);

	const struct routine *routine = routines_at(vm, pc);
	if (!routine || !strstr(catalog_text(vm->catalog, routine->name), "method entry point") ||
	    pc - routine->start > sizeof(bytes) - 4)
		return UNWIND_NOT_MINE;
	struct cursor behind = read_code(unwind, routine->start, bytes, pc - routine->start + 3);
	const uint8_t *push = memmem(behind.at, behind.left, MAKES_FRAME, strlen(MAKES_FRAME));
	bool has_moved = push && routine->start + (uint64_t)(push - bytes) + 1 < pc;
	if (has_moved && sp + SLOT_METHOD <= fp)
		return UNWIND_NOT_MINE;
	if (!add_interpreted_method(vm, unwind, bx, 0))
		return UNWIND_STUCK;
	if (!push)
		return leave_while_entering(vm, unwind);
	uint64_t frame = has_moved ? fp : sp;
	return unwind_return(unwind, unwind_read(unwind, frame + 8),
			     sp < frame ? unwind_read(unwind, frame - SLOT_CALLER_SP) : r13,
			     unwind_read(unwind, frame));
}

static enum unwind_step leave_interpreted(struct vm *vm, struct unwind *unwind)
{
	enum unwind_step step = unwind->is_interrupted ? leave_partly_interpreted(vm, unwind) : UNWIND_NOT_MINE;
	if (step != UNWIND_NOT_MINE)
		return step;
	uint64_t fp = unwind_register(unwind, REGISTER_BP),
		 slot = vm->layout.major_version == 8 ? SLOT_BYTECODE_IN_JDK_8 : SLOT_BYTECODE;
	if (!add_interpreted_method(vm, unwind, unwind_read(unwind, fp - SLOT_METHOD), unwind_read(unwind, fp - slot)))
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), unwind_read(unwind, fp - SLOT_CALLER_SP),
			     unwind_read(unwind, fp));
}

enum unwind_step hotspot_unwind(struct unwind *unwind, const struct mapping *mapping)
{
	uint64_t *pc = &unwind->registers.values[REGISTER_PC];
	struct vm *vm = hotspot_vm_for(unwind->process, mapping, *pc);
	struct blob *blob;
	if (!vm)
		return UNWIND_NOT_MINE;
	int r = blob_find(vm, *pc, unwind->time_ns, &blob);
	if (r == 0 && !unwind->is_interrupted &&
	    (*pc == blob->marks[MARK_DEOPT] || *pc == blob->marks[MARK_HANDLE_DEOPT])) {
		*pc = unwind_read(unwind, unwind_register(unwind, REGISTER_SP) +
						  blob_field(blob, vm->layout.nmethod.original_pc_offset));
		if (*pc <= blob->code_begin || *pc > blob->code_end)
			return UNWIND_STUCK;
	}
	/* Of an interpreted caller, only the Java method matters. */
	if (unwind->is_sampled || (r == 0 && !is_interpreter(vm, blob)))
		unwind_add_frame(unwind, unwind_address(unwind));
	if (r < 0 || blob_find(vm, *pc, unwind->time_ns, &blob) < 0)
		return UNWIND_STUCK;
	if (blob->is_nmethod)
		return leave_compiled(vm, unwind, blob);
	routines_find(vm, *pc, 0);
	return is_interpreter(vm, blob) ? leave_interpreted(vm, unwind) : leave_stub(vm, unwind, blob);
}
