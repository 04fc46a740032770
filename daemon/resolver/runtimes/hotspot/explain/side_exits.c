/* Compilers move rare work out of line, so a jump's purpose is found by following it to the runtime routine that it
 * ends in. Ordinary code reaches such routines too, so the search does not pass a branch, unless the jump itself tests
 * what a GC barrier tests. Follows opto/runtime.cpp, c1/c1_Runtime1.hpp and each architecture's c1_CodeStubs. */

#include "daemon/resolver/runtimes/hotspot/explain/side_exits.h"

#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"
#include "daemon/resolver/runtimes/hotspot/explain/null_checks.h"
#include "daemon/resolver/runtimes/hotspot/explain/runtime_fields.h"
#include "daemon/resolver/runtimes/hotspot/explain/traps.h"
#include "isa/registers.h"

/* How many instructions are followed from one jump. A trap's block first stores each live value for the interpreter. */
#define MAX_STEPS 256
/* The longest GC barriers save most registers before their call. */
#define MAX_BARRIER_STEPS 96
/* How far before a branch its condition may be computed. */
#define MAX_CONDITION_DISTANCE 6
#define NOTE_BYTES 128

#define RETURNS "returns"
#define ALLOCATION "allocation slow path"
#define PRE_BARRIER "GC pre-barrier slow path"
#define POST_BARRIER "GC post-barrier slow path"
#define LOAD_BARRIER "GC load barrier slow path"
#define STORE_BARRIER "GC store barrier slow path"
#define BARRIER "GC barrier slow path"
#define SUBTYPE_CHECK "subtype check slow path"
#define ENTRY_BARRIER "entry barrier slow path"

enum routine_kind {
	ROUTINE_PLAIN,
	ROUTINE_TRAP,
	ROUTINE_BARRIER,
};

/* By the start of their names, without what the JDK's release or Graal puts before those. */
static const struct routine {
	const char *prefix, *note;
	enum routine_kind kind;
} routines[] = {
	{ "UncommonTrapBlob", "uncommon trap", ROUTINE_TRAP },
	{ "DeoptimizationBlob", "deoptimizes", ROUTINE_TRAP },
	{ "deoptimize", "deoptimizes" },
	{ "predicate_failed_trap", "deoptimizes: a predicate failed" },
	{ "new_instance", ALLOCATION },
	{ "fast_new_instance", ALLOCATION },
	{ "new_array", ALLOCATION },
	{ "new_type_array", ALLOCATION },
	{ "new_object_array", ALLOCATION },
	{ "complete_monitor_locking", "lock slow path" },
	{ "monitorenter", "lock slow path" },
	{ "SharedRuntime::complete_monitor_locking", "lock slow path" },
	{ "monitorexit", "unlock slow path" },
	{ "SharedRuntime::complete_monitor_unlocking", "unlock slow path" },
	{ "slow_subtype_check", SUBTYPE_CHECK },
	{ "lookup_secondary_supers_table", SUBTYPE_CHECK },
	{ "SafepointBlob", "stops at a safepoint" },
	{ "nmethod_entry_barrier", ENTRY_BARRIER },
	{ "method_entry_barrier", ENTRY_BARRIER },
	{ "ic_miss", "inline cache miss" },
	{ "wrong_method", "resolves the call again" },
	{ "counter_overflow", "counter overflow: may recompile" },
	{ "access_field_patching", "resolves a field" },
	{ "load_klass_patching", "resolves a class" },
	{ "load_mirror_patching", "resolves a class" },
	{ "load_appendix_patching", "links a call site" },
	{ "rethrow", "throws to the caller" },
	{ "unwind_exception", "throws to the caller" },
	{ "forward_exception", "throws to the caller" },
	{ "ExceptionBlob", "finds an exception's handler" },
	{ "handle_exception", "throws" },
	{ "athrow", "throws" },
	{ "throw_range_check_failed", "throws: index out of bounds" },
	{ "throw_index_exception", "throws: index out of bounds" },
	{ "throw_null_pointer_exception", "throws NullPointerException" },
	{ "throw_div0_exception", "throws ArithmeticException" },
	{ "throw_class_cast_exception", "throws ClassCastException" },
	{ "throw_array_store_exception", "throws ArrayStoreException" },
	{ "throw_incompatible_class_change_error", "throws IncompatibleClassChangeError" },
	{ "g1_pre_barrier", PRE_BARRIER, ROUTINE_BARRIER },
	{ "g1_post_barrier", POST_BARRIER, ROUTINE_BARRIER },
	{ "write_barrier_pre", PRE_BARRIER, ROUTINE_BARRIER },
	{ "write_barrier_post", POST_BARRIER, ROUTINE_BARRIER },
	{ "SharedRuntime::g1_wb_pre", PRE_BARRIER, ROUTINE_BARRIER },
	{ "SharedRuntime::g1_wb_post", POST_BARRIER, ROUTINE_BARRIER },
	{ "G1BarrierSetRuntime::write_ref_field_pre", PRE_BARRIER, ROUTINE_BARRIER },
	{ "G1BarrierSetRuntime::write_ref_field_post", POST_BARRIER, ROUTINE_BARRIER },
	{ "ZBarrierSetRuntime::load_barrier", LOAD_BARRIER, ROUTINE_BARRIER },
	{ "ZBarrierSetRuntime::store_barrier", STORE_BARRIER, ROUTINE_BARRIER },
	{ "ZBarrierSetRuntime::no_keepalive", BARRIER, ROUTINE_BARRIER },
	{ "load_barrier_on_", LOAD_BARRIER, ROUTINE_BARRIER },
	{ "store_barrier_on_", STORE_BARRIER, ROUTINE_BARRIER },
	{ "ShenandoahRuntime::load_reference_barrier", LOAD_BARRIER, ROUTINE_BARRIER },
	{ "ShenandoahRuntime::write_ref_field_pre", PRE_BARRIER, ROUTINE_BARRIER },
	{ "ShenandoahRuntime::write_barrier_pre", PRE_BARRIER, ROUTINE_BARRIER },
	{ "shenandoah_pre_barrier", PRE_BARRIER, ROUTINE_BARRIER },
	{ "shenandoah_load_reference_barrier", LOAD_BARRIER, ROUTINE_BARRIER },
};

static const struct decoded *decoded_at(const struct hot_nmethod *nmethod, size_t index)
{
	return &nmethod->instructions.items[index].decoded;
}

/* The index of the instruction that a jump leads to, or -1 if that is outside the nmethod or not known. */
static ssize_t target_of(const struct hot_nmethod *nmethod, size_t index)
{
	return hot_nmethod_find(nmethod, decoded_at(nmethod, index)->target - nmethod->code->address);
}

/* The instruction that runs after one that is not a taken branch, or -1. */
static ssize_t next_of(const struct hot_nmethod *nmethod, size_t index)
{
	const struct hot_instruction *instruction = &nmethod->instructions.items[index];
	if (instruction->decoded.flow == FLOW_JUMP)
		return target_of(nmethod, index);
	if (instruction->decoded.flow == FLOW_RETURN || instruction->decoded.flow == FLOW_TRAP)
		return -1;
	return hot_nmethod_find(nmethod, instruction->offset + instruction->decoded.length);
}

/* A far routine is called through a register, which the instructions before load. */
static uint64_t callee_of(const struct hot_nmethod *nmethod, size_t index)
{
	if (decoded_at(nmethod, index)->target)
		return decoded_at(nmethod, index)->target;
	struct operands call = hot_nmethod_operands(nmethod, index);
	if (call.count != 1 || call.items[0].kind != OPERAND_REGISTER)
		return 0;
	ssize_t found = hot_nmethod_find_load(nmethod, index, call.items[0].reg.dwarf_number);
	if (found < 0)
		return 0;
	struct operands load = hot_nmethod_operands(nmethod, (size_t)found);
	if (nmethod->code->isa->operation_of(&load) == OPERATION_PAGE)
		return decoded_at(nmethod, (size_t)found)->reference;
	return load.is_move && load.count == 2 && load.items[1].kind == OPERAND_IMMEDIATE ? load.items[1].immediate : 0;
}

/* The runtime routine that a call or a jump out of the nmethod goes to, or NULL. */
static const struct routine *routine_of(const struct hot_nmethod *nmethod, size_t index)
{
	static const char *const decorations[] = { "C1 Runtime ", "C2 Runtime ", "Shared Runtime ", "Stub<", "_" };
	const annotation_vec *names = &nmethod->code->branch_targets;
	uint64_t address = callee_of(nmethod, index);
	int64_t offset = (int64_t)(address - nmethod->code->address);
	size_t found = vec_partition_point(names, it->offset < offset);
	if (found == names->count || names->items[found].offset != offset)
		return NULL;
	const char *name = catalog_text(nmethod->vm->catalog, names->items[found].text);
	/* A Java method may have any name. */
	if (strstr(name, "::") && vm_heap_of(nmethod->vm, address))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(decorations); i++)
		name += starts_with(name, decorations[i]) ? strlen(decorations[i]) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(routines); i++)
		if (starts_with(name, routines[i].prefix))
			return &routines[i];
	return NULL;
}

static bool leaves(const struct hot_nmethod *nmethod, size_t index)
{
	enum flow flow = decoded_at(nmethod, index)->flow;
	return flow == FLOW_CALL || (flow == FLOW_JUMP && target_of(nmethod, index) < 0);
}

/* What a path has set up for a trap. C2 passes its request in a register. A JVMCI compiler stores it in the thread, and
 * then its speculation, which may be a number too. */
struct request {
	bool is_known, is_jvmci;
	int32_t value;
};

static void track_request(struct hot_nmethod *nmethod, size_t index, const struct operands *operands,
			  struct request *request)
{
	if (!request->is_jvmci && (operands->overwrites & register_bit(idioms_first_argument)))
		request->is_known = false;
	if (!operands->is_move || operands->count != 2 || operands->items[1].kind != OPERAND_IMMEDIATE)
		return;
	const struct operand *place = &operands->items[0];
	int32_t value = (int32_t)operands->items[1].immediate;
	if (request->is_jvmci)
		return;
	if (place->kind == OPERAND_REGISTER && place->reg.dwarf_number == idioms_first_argument)
		*request = (struct request){ true, false, value };
	else if (place->bytes == sizeof(value) && value < 0 &&
		 runtime_fields_role(nmethod, index, operands) != THREAD_NONE)
		*request = (struct request){ true, true, value };
}

static const char *describe_routine(const struct hot_nmethod *nmethod, const struct routine *routine,
				    struct request request, char note[static NOTE_BYTES])
{
	if (!routine)
		return NULL;
	const char *reason, *action;
	bool takes_request = routine->kind == ROUTINE_TRAP && request.is_known &&
			     request.is_jvmci == starts_with(routine->prefix, "Deopt");
	if (!takes_request || !trap_request_decode(nmethod->vm, request.value, request.is_jvmci, &reason, &action))
		return routine->note;
	snprintf(note, NOTE_BYTES, "trap: %s (%s)", reason, action);
	return note;
}

/* A stub may find that it has nothing to do, and a return polls for a safepoint. Neither changes where a jump leads. */
static bool is_incidental(struct hot_nmethod *nmethod, size_t branch, size_t origin, bool *is_conditional)
{
	if (target_of(nmethod, branch) == (ssize_t)origin + 1) {
		*is_conditional = true;
		return true;
	}
	return branch + 1 < nmethod->instructions.count && branch > 0 &&
	       decoded_at(nmethod, branch + 1)->flow == FLOW_RETURN &&
	       hot_nmethod_operands(nmethod, branch - 1).items[0].kind == OPERAND_REGISTER &&
	       hot_nmethod_operands(nmethod, branch - 1).items[0].reg.dwarf_number == REGISTER_SP;
}

/* What the code that a jump leads to always ends in, or NULL if it is ordinary code. */
static const char *follow(struct hot_nmethod *nmethod, size_t origin, char note[static NOTE_BYTES])
{
	struct request request = { 0 };
	bool is_conditional = false;
	ssize_t at = target_of(nmethod, origin);
	for (int steps = 0; at >= 0 && steps < MAX_STEPS; steps++, at = next_of(nmethod, (size_t)at)) {
		size_t index = (size_t)at;
		enum flow flow = decoded_at(nmethod, index)->flow;
		if (leaves(nmethod, index)) {
			const struct routine *routine = routine_of(nmethod, index);
			if (routine && is_conditional && routine->kind != ROUTINE_BARRIER)
				return NULL;
			return describe_routine(nmethod, routine, request, note);
		}
		if (flow == FLOW_RETURN)
			return is_conditional ? NULL : RETURNS;
		if (flow == FLOW_TRAP)
			return is_conditional || steps > 0 ? NULL : "unreachable";
		if (flow == FLOW_BRANCH && !is_incidental(nmethod, index, origin, &is_conditional))
			return NULL;
		struct operands operands = hot_nmethod_operands(nmethod, index);
		/* Nothing but the search of a class's interfaces scans words. */
		if (!is_conditional && streq(operands.mnemonic, "scasq"))
			return SUBTYPE_CHECK;
		track_request(nmethod, index, &operands, &request);
	}
	return NULL;
}

static const struct operand *memory_of(const struct operands *operands)
{
	for (size_t i = 0; i < operands->count; i++)
		if (operands->items[i].kind == OPERAND_MEMORY)
			return &operands->items[i];
	return NULL;
}

/* Finds the instruction that reads from memory what a branch tests: the comparison, or the load before it. */
static ssize_t find_tested(const struct hot_nmethod *nmethod, size_t branch, struct operands *ret)
{
	struct operands own = hot_nmethod_operands(nmethod, branch);
	uint64_t wanted = own.count > 0 && own.items[0].kind == OPERAND_REGISTER
				  ? register_bit(own.items[0].reg.dwarf_number)
				  : 0;
	for (size_t i = branch; i-- > 0 && branch - i <= MAX_CONDITION_DISTANCE;) {
		enum flow flow = decoded_at(nmethod, i)->flow;
		if (flow != FLOW_NEXT && flow != FLOW_PADDING)
			return -1;
		*ret = hot_nmethod_operands(nmethod, i);
		if (wanted && (ret->overwrites & wanted))
			return ret->is_move && memory_of(ret) ? (ssize_t)i : -1;
		if (wanted || ret->is_move || flow == FLOW_PADDING)
			continue;
		if (!streq(ret->mnemonic, "cmp") && !streq(ret->mnemonic, "test"))
			return -1;
		if (memory_of(ret))
			return (ssize_t)i;
		const struct operand *last = &ret->items[ret->items[1].kind == OPERAND_REGISTER];
		wanted = last->kind == OPERAND_REGISTER ? register_bit(last->reg.dwarf_number) : 0;
		if (!wanted)
			return -1;
	}
	return -1;
}

/* A barrier writes cards, its queues and the stack. Any other store is the program's own. */
static bool stores_to_heap(const struct operands *operands)
{
	const struct operand *memory = memory_of(operands);
	return memory && memory->is_written && memory->bytes > 1 && memory->memory.base.dwarf_number != REGISTER_SP;
}

/* Searches the paths from `start` for a GC barrier's queue or routine, until they store, go back, or reach `end`. */
static const char *find_barrier(struct hot_nmethod *nmethod, ssize_t start, ssize_t end)
{
	_cleanup_vec_ u32_vec paths = { 0 };
	ssize_t at = start;
	for (int steps = 0; steps < MAX_BARRIER_STEPS; steps++) {
		if (at < start || at == end) {
			if (paths.count == 0)
				break;
			at = paths.items[--paths.count];
			continue;
		}
		size_t index = (size_t)at;
		struct operands operands = hot_nmethod_operands(nmethod, index);
		enum thread_role role = runtime_fields_role(nmethod, index, &operands);
		if (role == THREAD_SATB_QUEUE || role == THREAD_CARD_QUEUE)
			return role == THREAD_SATB_QUEUE ? PRE_BARRIER : POST_BARRIER;
		const struct routine *routine = leaves(nmethod, index) ? routine_of(nmethod, index) : NULL;
		if (routine && routine->kind == ROUTINE_BARRIER)
			return routine->note;
		if (decoded_at(nmethod, index)->flow == FLOW_BRANCH && target_of(nmethod, index) > at)
			vec_add(&paths, (uint32_t)target_of(nmethod, index));
		bool is_over = leaves(nmethod, index) || stores_to_heap(&operands) || role == THREAD_MARKING;
		at = is_over ? -1 : next_of(nmethod, index);
	}
	return NULL;
}

/* G1's post-barrier follows its store at once, so a branch between the store and the queue is one of the barrier's own
 * tests. */
static bool skips_post_barrier(struct hot_nmethod *nmethod, size_t branch)
{
	if (branch + 1 == nmethod->instructions.count || !vm_structs_flag(nmethod->vm->tables, "UseG1GC", false))
		return false;
	ssize_t at = target_of(nmethod, branch);
	const char *barrier = find_barrier(nmethod, (ssize_t)branch + 1, at);
	if (!barrier || !streq(barrier, POST_BARRIER))
		return false;
	/* The last test finds the queue full and goes to a call, which in a stripped libjvm.so has no name. */
	for (int steps = 0; at >= 0 && steps < MAX_BARRIER_STEPS; steps++, at = next_of(nmethod, (size_t)at)) {
		enum flow flow = decoded_at(nmethod, (size_t)at)->flow;
		if (flow == FLOW_CALL || flow == FLOW_BRANCH)
			return flow == FLOW_BRANCH;
	}
	return true;
}

/* What a branch is for, if what it tests tells that. */
static const char *describe_condition(struct hot_nmethod *nmethod, size_t branch)
{
	struct operands tested;
	ssize_t index = find_tested(nmethod, branch, &tested), target = target_of(nmethod, branch);
	enum thread_role role = index < 0 ? THREAD_NONE : runtime_fields_role(nmethod, (size_t)index, &tested);
	struct operands own = hot_nmethod_operands(nmethod, branch);
	enum branch_condition condition = idioms_condition(&own);
	if (condition == CONDITION_ZERO && role == THREAD_MARKING)
		return "skips the GC pre-barrier";
	if (condition == CONDITION_ZERO && skips_post_barrier(nmethod, branch))
		return "skips the GC post-barrier";
	if (role == THREAD_TLAB_END && condition == CONDITION_ABOVE && tested.items[0].kind == OPERAND_REGISTER &&
	    !tested.is_move)
		return ALLOCATION;
	if (index < 0 || condition != CONDITION_NOT_ZERO)
		return NULL;
	if (role == THREAD_MARKING || role == THREAD_ENTRY_GUARD)
		return role == THREAD_MARKING ? PRE_BARRIER : ENTRY_BARRIER;
	/* G1 tests a card, and ZGC the colour of the reference that is about to be overwritten. */
	const struct operand *memory = memory_of(&tested);
	bool may_be_card = memory && memory->bytes == 1 && memory->memory.displacement == 0;
	bool may_be_barrier = role == THREAD_GC_STATE || may_be_card || streq(tested.mnemonic, "test");
	const char *barrier = may_be_barrier && target > (ssize_t)branch ? find_barrier(nmethod, target, -1) : NULL;
	return !barrier && role == THREAD_GC_STATE ? BARRIER : barrier;
}

/* The inline frame of the code at an instruction. A PcDesc describes the code before it, so a block that only moves
 * values and jumps on has none of its own, and belongs to where it goes. */
static uint32_t frame_from(struct hot_nmethod *nmethod, ssize_t at)
{
	const struct code *code = nmethod->code;
	for (int steps = 0; at >= 0 && steps < MAX_STEPS; steps++, at = next_of(nmethod, (size_t)at)) {
		const struct hot_instruction *instruction = &nmethod->instructions.items[at];
		enum flow flow = instruction->decoded.flow;
		if (flow == FLOW_JUMP || flow == FLOW_PADDING)
			continue;
		uint32_t end = instruction->offset + instruction->decoded.length;
		if (flow == FLOW_NEXT && !blob_has_pc_desc(nmethod->vm, nmethod->blob, end))
			continue;
		size_t below = vec_partition_point(&code->line_offsets, *it <= instruction->offset);
		return below ? code->line_frames.items[below - 1] : 0;
	}
	return 0;
}

static const char *describe_line(struct hot_nmethod *nmethod, size_t origin, char note[static NOTE_BYTES])
{
	const struct catalog *catalog = nmethod->vm->catalog;
	uint32_t id = frame_from(nmethod, target_of(nmethod, origin));
	/* Generated classes have no lines, but their callers may. */
	while (id && !catalog->frames.items[id].line)
		id = catalog->frames.items[id].parent;
	if (id == 0)
		return NULL;
	const struct inline_frame *frame = &catalog->frames.items[id];
	snprintf(note, NOTE_BYTES, "to %s%.100s:%u", nmethod->code->has_approximate_lines ? "~" : "",
		 base_name(catalog_text(catalog, frame->file)), frame->line);
	return note;
}

static const char *describe_jump(struct hot_nmethod *nmethod, size_t index, char note[static NOTE_BYTES])
{
	if (target_of(nmethod, index) < 0)
		return describe_routine(nmethod, routine_of(nmethod, index), (struct request){ 0 }, note);
	/* The stub through which a call would enter the interpreter jumps to itself until the call first needs it. */
	uint64_t stubs = nmethod->blob->landmarks[LANDMARK_STUB_CODE];
	if (target_of(nmethod, index) == (ssize_t)index && stubs && decoded_at(nmethod, index)->target >= stubs)
		return "unused stub";
	const char *text = follow(nmethod, index, note);
	/* That a branch skips a barrier says more than that the method returns after it. */
	if ((!text || streq(text, RETURNS)) && decoded_at(nmethod, index)->flow == FLOW_BRANCH) {
		const char *purpose = describe_condition(nmethod, index);
		text = purpose ? purpose : text;
	}
	return text ? text : describe_line(nmethod, index, note);
}

/* A call that is too far for its instruction goes through a stub at the nmethod's end. */
static void note_trampoline(struct hot_nmethod *nmethod, size_t call)
{
	const struct code *code = nmethod->code;
	struct cursor stub = cursor_of(code->data.items, code->data.count);
	if (cursor_skip(&stub, decoded_at(nmethod, call)->target - code->address) < 0 ||
	    !idioms_trampoline_target(stub))
		return;
	hot_nmethod_note(nmethod, call, "trampoline to 0x%" PRIx64, idioms_trampoline_target(stub));
}

void side_exits_explain(struct hot_nmethod *nmethod)
{
	struct request request = { 0 };
	for (size_t i = 0; i < nmethod->instructions.count; i++) {
		char note[NOTE_BYTES];
		const char *text = NULL;
		enum flow flow = decoded_at(nmethod, i)->flow;
		if (flow == FLOW_BRANCH || flow == FLOW_JUMP) {
			text = describe_jump(nmethod, i, note);
		} else if (flow == FLOW_CALL) {
			/* Any other routine's name says enough. */
			const struct routine *routine = routine_of(nmethod, i);
			if (routine && describe_routine(nmethod, routine, request, note) == note)
				text = note;
			note_trampoline(nmethod, i);
		}
		if (flow == FLOW_NEXT) {
			struct operands operands = hot_nmethod_operands(nmethod, i);
			track_request(nmethod, i, &operands, &request);
		} else if (flow != FLOW_PADDING) {
			request = (struct request){ 0 };
		}
		if (text)
			hot_nmethod_note(nmethod, i, "%s", text);
	}
	null_checks_explain(nmethod);
}
