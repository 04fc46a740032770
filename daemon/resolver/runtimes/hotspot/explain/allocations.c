#include "daemon/resolver/runtimes/hotspot/explain/allocations.h"

#include "daemon/resolver/runtimes/hotspot/explain/constants.h"
#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"
#include "daemon/resolver/runtimes/hotspot/objects.h"

/* How many instructions are searched. The compilers schedule spills and unrelated work among an allocation's own. */
#define MAX_STEP_INSTRUCTIONS 24
#define MAX_PATH_INSTRUCTIONS 96

#define LAST_C1_LEVEL 3
#define UNKNOWN_CLASS "<unknown class>"

/* One inline allocation. Members are indexes of instructions. */
struct allocation {
	size_t first, branch; /* the load of the TLAB's top, and the branch on whether there is room */
	size_t fast, slow;    /* where that branch's two ways begin */
	size_t slow_block;    /* where the straight code before `call` begins */
	size_t call;
	ssize_t rejoin; /* where the slow path jumps back to, or -1 */
};

static const struct decoded *decoded_at(const struct hot_nmethod *nmethod, size_t index)
{
	return &nmethod->instructions.items[index].decoded;
}

static bool falls_through(const struct hot_nmethod *nmethod, size_t index)
{
	return decoded_at(nmethod, index)->flow == FLOW_NEXT || decoded_at(nmethod, index)->flow == FLOW_PADDING;
}

static ssize_t target_of(const struct hot_nmethod *nmethod, size_t index)
{
	return hot_nmethod_find(nmethod, decoded_at(nmethod, index)->target - nmethod->code->address);
}

/* The first instruction from `index` on that transfers control, or -1. */
static ssize_t find_transfer(const struct hot_nmethod *nmethod, size_t index, size_t limit)
{
	for (size_t i = index; i < MIN(index + limit, nmethod->instructions.count); i++)
		if (!falls_through(nmethod, i))
			return (ssize_t)i;
	return -1;
}

/* The offset of the TLAB's top in a JavaThread, or 0. */
static void *find_top_offset(struct vm *vm)
{
	static const char *const tlab_name = "Thread::_tlab", *const top_name = "ThreadLocalAllocBuffer::_top";
	struct vm_field tlab = vm_structs_field(vm->tables, tlab_name), top = vm_structs_field(vm->tables, top_name);
	uint64_t offset = tlab.width && top.width ? tlab.place + top.place : 0;
	if (offset == 0)
		vm_warn_lacking(vm, "inline allocations", tlab.width ? top_name : tlab_name);
	return xcopy(&offset, sizeof(offset));
}

static uint64_t top_offset(struct vm *vm)
{
	return *(const uint64_t *)vm_part(vm, VM_PART_ALLOCATIONS, find_top_offset, free);
}

static bool accesses_top(struct hot_nmethod *nmethod, size_t index, bool is_store)
{
	struct operands operands = hot_nmethod_operands(nmethod, index);
	const struct operand *field = &operands.items[is_store ? 0 : 1];
	return operands.is_move && operands.count == 2 && field->kind == OPERAND_MEMORY && field->memory.base.name &&
	       field->memory.base.dwarf_number == idioms_thread_register && !field->memory.index.name &&
	       (uint64_t)field->memory.displacement == top_offset(nmethod->vm);
}

static bool find_branch(struct hot_nmethod *nmethod, struct allocation *allocation)
{
	ssize_t branch = find_transfer(nmethod, allocation->first, MAX_STEP_INSTRUCTIONS);
	if (branch < 0 || (size_t)branch + 1 == nmethod->instructions.count)
		return false;
	ssize_t target = target_of(nmethod, (size_t)branch);
	struct operands operands = hot_nmethod_operands(nmethod, (size_t)branch);
	bool jumps_if_full = idioms_condition(&operands) == CONDITION_ABOVE;
	bool jumps_if_room = idioms_condition(&operands) == CONDITION_BELOW;
	if (target < 0 || !(jumps_if_full || jumps_if_room))
		return false;
	allocation->branch = (size_t)branch;
	allocation->slow = (size_t)(jumps_if_full ? target : branch + 1);
	allocation->fast = (size_t)(jumps_if_full ? branch + 1 : target);

	size_t end = MIN(allocation->fast + MAX_STEP_INSTRUCTIONS, nmethod->instructions.count);
	for (size_t i = allocation->fast; i < end && falls_through(nmethod, i); i++)
		if (accesses_top(nmethod, i, true))
			return true;
	return false;
}

/* An array's slow path is also that of its length check, so it may begin with a jump to the part that they share. */
static bool find_slow_call(const struct hot_nmethod *nmethod, struct allocation *allocation)
{
	ssize_t block = (ssize_t)allocation->slow;
	ssize_t call = find_transfer(nmethod, allocation->slow, MAX_PATH_INSTRUCTIONS);
	if (call >= 0 && decoded_at(nmethod, (size_t)call)->flow == FLOW_JUMP) {
		block = target_of(nmethod, (size_t)call);
		call = block < 0 ? -1 : find_transfer(nmethod, (size_t)block, MAX_PATH_INSTRUCTIONS);
	}
	if (call < 0 || decoded_at(nmethod, (size_t)call)->flow != FLOW_CALL)
		return false;
	allocation->slow_block = (size_t)block;
	allocation->call = (size_t)call;
	ssize_t back = find_transfer(nmethod, allocation->call + 1, MAX_PATH_INSTRUCTIONS);
	bool jumps_back = back >= 0 && decoded_at(nmethod, (size_t)back)->flow == FLOW_JUMP;
	allocation->rejoin = jumps_back ? target_of(nmethod, (size_t)back) : -1;
	return true;
}

/* The index past the fast path, which writes the header and clears the object, perhaps in a loop. If the slow path does
 * not rejoin it nearby, only its straight part is known. */
static size_t find_fast_end(struct hot_nmethod *nmethod, const struct allocation *allocation)
{
	size_t limit = MIN(allocation->fast + MAX_PATH_INSTRUCTIONS, nmethod->instructions.count);
	bool rejoins = allocation->rejoin > (ssize_t)allocation->fast && allocation->rejoin <= (ssize_t)limit;
	size_t end = rejoins ? (size_t)allocation->rejoin : limit;
	for (size_t i = allocation->fast; i < end; i++) {
		if (accesses_top(nmethod, i, false))
			return i;
		if (falls_through(nmethod, i))
			continue;
		ssize_t target = target_of(nmethod, i);
		bool is_exit = target == (ssize_t)end && decoded_at(nmethod, i)->flow == FLOW_JUMP;
		if (!rejoins || is_exit || target < (ssize_t)allocation->fast || target > (ssize_t)end)
			return i;
	}
	return end;
}

/* The Klass that the slow path hands to the JVM, or 0 if that is no constant of its own. */
static uint64_t find_klass_argument(struct hot_nmethod *nmethod, const struct relocations *relocations,
				    const struct allocation *allocation)
{
	ssize_t load = hot_nmethod_find_load(nmethod, allocation->call, idioms_first_argument);
	if (load >= (ssize_t)allocation->slow_block)
		return constants_klass_at(nmethod, relocations, (size_t)load);
	return 0;
}

/* The Klass that the fast path stores in the word after the mark word, or 0. */
static uint64_t find_klass_in_header(struct hot_nmethod *nmethod, const struct relocations *relocations,
				     const struct allocation *allocation, size_t fast_end)
{
	for (size_t i = allocation->fast; i < fast_end; i++) {
		struct operands operands = hot_nmethod_operands(nmethod, i);
		const struct operand *to = &operands.items[0];
		if (operands.is_move && to->kind == OPERAND_MEMORY && to->memory.displacement == sizeof(uint64_t))
			return constants_klass_at(nmethod, relocations, i);
	}
	return 0;
}

/* The class that the bytecode of the slow path's call names, or NULL. This holds only for C1: C2 makes allocations of
 * its own, as when it joins strings, and gives them the scope of another. */
static char *find_class_of_bytecode(struct hot_nmethod *nmethod, const struct allocation *allocation)
{
	const struct catalog *catalog = nmethod->vm->catalog;
	const struct hot_instruction *call = &nmethod->instructions.items[allocation->call];
	const struct scope_table *table = blob_scope_table(nmethod->blob, nmethod->methods);
	const struct scope_record *record = scope_table_find(table, call->offset + call->decoded.length);
	if (!record || !record->scope)
		return NULL;
	uint32_t frame = table->scopes.items[record->scope].frame;
	const char *operation = catalog_text(catalog, catalog->frames.items[frame].operation);
	if (starts_with(operation, "new "))
		return xstrdup(strchr(operation, ' ') + 1);
	if (starts_with(operation, "newarray ") || starts_with(operation, "anewarray "))
		return xasprintf("%s[]", strchr(operation, ' ') + 1);
	return NULL;
}

static char *find_class(struct hot_nmethod *nmethod, const struct relocations *relocations,
			const struct allocation *allocation, size_t fast_end)
{
	if (nmethod->blob->comp_level <= LAST_C1_LEVEL)
		return find_class_of_bytecode(nmethod, allocation);
	uint64_t klass = find_klass_argument(nmethod, relocations, allocation);
	if (klass == 0)
		klass = find_klass_in_header(nmethod, relocations, allocation, fast_end);
	return klass ? klass_name(nmethod->vm, klass) : NULL;
}

static void mark(uint32_t *classes, size_t first, size_t end, uint32_t class)
{
	for (size_t i = first; i < end; i++)
		classes[i] = class;
}

void allocations_explain(struct hot_nmethod *nmethod)
{
	if (top_offset(nmethod->vm) == 0)
		return;
	_cleanup_(relocations_clear) struct relocations relocations = { 0 };
	relocations_read(nmethod, &relocations);
	_cleanup_free_ uint32_t *classes = xcalloc(nmethod->instructions.count + 1, sizeof(*classes));
	for (size_t i = 0; i < nmethod->instructions.count; i++) {
		struct allocation allocation = { .first = i };
		if (!accesses_top(nmethod, i, false) || !find_branch(nmethod, &allocation) ||
		    !find_slow_call(nmethod, &allocation))
			continue;
		size_t fast_end = find_fast_end(nmethod, &allocation);
		_cleanup_free_ char *name = find_class(nmethod, &relocations, &allocation, fast_end);
		uint32_t class = catalog_string(nmethod->vm->catalog, name ? name : UNKNOWN_CLASS);
		hot_nmethod_note(nmethod, i, "allocates %s", name ? name : "an object");
		mark(classes, i, allocation.branch + 1, class);
		mark(classes, allocation.fast, fast_end, class);
		mark(classes, allocation.slow_block, allocation.call + 1, class);
	}
	for (size_t i = 0; i < nmethod->instructions.count; i++)
		if (i == 0 || classes[i] != classes[i - 1])
			vec_add(&nmethod->code->allocations, { nmethod->instructions.items[i].offset, classes[i] });
}
