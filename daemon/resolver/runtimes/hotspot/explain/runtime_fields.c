/* In compiled code a register holds the JavaThread. vmStructs names most of its fields, but not those of polls and
 * barriers, which are known by the one use that compilers make of each. Follows runtime/thread.hpp,
 * gc/g1/g1ThreadLocalData.hpp and each architecture's barrierSetAssembler. */

#include "daemon/resolver/runtimes/hotspot/explain/runtime_fields.h"

#include "daemon/resolver/runtimes/hotspot/explain/card_marks.h"
#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"
#include "isa/registers.h"

/* The entry barrier ends the prologue, which has a stack bang for each page of a large frame. */
#define MAX_PROLOGUE_BYTES 128
/* How many instructions C2 may schedule between loading the polling page's address and the poll. */
#define MAX_POLL_DISTANCE 8
#define MIN_BANG_BYTES 4096
#define FIRST_JDK_COUNTING_MONITORS 21
#define LAST_JDK_WITH_CARD_QUEUE 25

#define THREAD(name) "JavaThread::" name " Thread::" name " ThreadShadow::" name

struct thread_field {
	int64_t offset;
	const char *name;
	enum thread_role role;
};

struct thread_fields {
	VEC(struct thread_field) known;
	int64_t tlab; /* the collector's fields lie before this offset */
	bool is_g1, is_z, is_shenandoah, has_queues, has_polling_page;
	uint32_t studied_id; /* the nmethod that was last searched for those two */
};

/* `member` is that of a structure within the thread, or NULL. */
static const struct {
	const char *field, *member, *name;
	enum thread_role role;
} described[] = {
	{ THREAD("_tlab"), "ThreadLocalAllocBuffer::_top", "TLAB top" },
	{ THREAD("_tlab"), "ThreadLocalAllocBuffer::_end", "TLAB end", THREAD_TLAB_END },
	{ THREAD("_tlab"), "ThreadLocalAllocBuffer::_start", "TLAB start" },
	{ THREAD("_tlab"), "ThreadLocalAllocBuffer::_pf_top", "TLAB prefetch top" },
	{ THREAD("_anchor"), "JavaFrameAnchor::_last_Java_sp", "last Java sp" },
	{ THREAD("_anchor"), "JavaFrameAnchor::_last_Java_pc", "last Java pc" },
	{ THREAD("_anchor"), "JavaFrameAnchor::_last_Java_fp", "last Java fp" },
	{ THREAD("_lock_stack"), "LockStack::_top", "lock stack top" },
	{ THREAD("_allocated_bytes"), NULL, "allocated bytes" },
	{ THREAD("_threadObj"), NULL, "platform Thread" },
	{ THREAD("_vthread"), NULL, "current Thread" },
	{ THREAD("_scopedValueCache"), NULL, "scoped value cache" },
	{ THREAD("_monitor_owner_id"), NULL, "monitor owner id" },
	{ THREAD("_pending_exception"), NULL, "pending exception" },
	{ THREAD("_exception_oop"), NULL, "exception" },
	{ THREAD("_exception_pc"), NULL, "exception pc" },
	{ THREAD("_saved_exception_pc"), NULL, "saved pc" },
	{ THREAD("_is_method_handle_return"), NULL, "is method handle return" },
	{ THREAD("_vm_result"), NULL, "VM result" },
	{ THREAD("_vm_result_2"), NULL, "VM result 2" },
	{ THREAD("_thread_state"), NULL, "thread state" },
	{ THREAD("_suspend_flags"), NULL, "suspend flags" },
	{ THREAD("_active_handles"), NULL, "JNI handles" },
	{ THREAD("_osthread"), NULL, "OS thread" },
	{ THREAD("_stack_base"), NULL, "stack base" },
	{ THREAD("_stack_size"), NULL, "stack size" },
	{ THREAD("_cont_entry"), NULL, "continuation entry" },
};

static void add_member(struct thread_fields *fields, const struct vm *vm, int64_t offset, const char *member,
		       const char *name, enum thread_role role)
{
	struct vm_field field = member ? vm_structs_field(vm->tables, member) : (struct vm_field){ .width = 1 };
	if (field.width)
		vec_add(&fields->known, { offset + (int64_t)field.place, name, role });
}

#define QUEUE_ACTIVE "SATBMarkQueue::_active PtrQueue::_active"

/* `cards` is 0 if it is not known. */
static void add_queues(struct thread_fields *fields, const struct vm *vm, int64_t satb, int64_t cards)
{
	fields->has_queues = true;
	add_member(fields, vm, satb, QUEUE_ACTIVE, "G1 is marking", THREAD_MARKING);
	add_member(fields, vm, satb, "PtrQueue::_index", "SATB queue index", THREAD_SATB_QUEUE);
	add_member(fields, vm, satb, "PtrQueue::_buf", "SATB queue", THREAD_SATB_QUEUE);
	if (cards == 0)
		return;
	add_member(fields, vm, cards, "PtrQueue::_index", "card queue index", THREAD_CARD_QUEUE);
	add_member(fields, vm, cards, "PtrQueue::_buf", "card queue", THREAD_CARD_QUEUE);
}

/* Every release from JDK 8 on describes these. The rest come and go. */
static void warn_of_missing(struct vm *vm)
{
	static const char *const expected[] = {
		"Thread::_tlab",
		"ThreadLocalAllocBuffer::_top",
		"ThreadLocalAllocBuffer::_end",
		"JavaThread::_saved_exception_pc",
		"JavaThread::_exception_oop",
		"JavaThread::_exception_pc",
		QUEUE_ACTIVE,
		"PtrQueue::_index",
		"PtrQueue::_buf",
	};
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		bool is_needed = !strstr(expected[i], "Queue") || vm_structs_flag(vm->tables, "UseG1GC", false);
		if (is_needed && !vm_structs_field(vm->tables, expected[i]).width)
			vm_warn_lacking(vm, "the names of some fields of threads", expected[i]);
	}
}

static void *make_fields(struct vm *vm)
{
	warn_of_missing(vm);
	struct thread_fields *fields = xcalloc(1, sizeof(*fields));
	for (size_t i = 0; i < ARRAY_SIZE(described); i++) {
		struct vm_field field = vm_structs_field(vm->tables, described[i].field);
		if (field.width)
			add_member(fields, vm, (int64_t)field.place, described[i].member, described[i].name,
				   described[i].role ? described[i].role : THREAD_OTHER);
	}
	fields->tlab = (int64_t)vm_structs_field(vm->tables, THREAD("_tlab")).place;
	fields->is_g1 = vm_structs_flag(vm->tables, "UseG1GC", false);
	fields->is_z = vm_structs_flag(vm->tables, "UseZGC", false);
	fields->is_shenandoah = vm_structs_flag(vm->tables, "UseShenandoahGC", false);
	/* Only JDK 8 says where the queues are. */
	struct vm_field satb = vm_structs_field(vm->tables, "JavaThread::_satb_mark_queue");
	if (satb.width && fields->is_g1)
		add_queues(fields, vm, (int64_t)satb.place,
			   (int64_t)vm_structs_field(vm->tables, "JavaThread::_dirty_card_queue").place);
	return fields;
}

static void free_fields(void *state)
{
	struct thread_fields *fields = state;
	vec_free(&fields->known);
	free(fields);
}

/* The operand that lies at a fixed distance from a register, or NULL. */
static const struct operand *relative_to(const struct operands *operands, int dwarf_number)
{
	for (size_t i = 0; i < operands->count; i++) {
		const struct operand *operand = &operands->items[i];
		bool is_memory = operand->kind == OPERAND_MEMORY || operand->kind == OPERAND_ADDRESS;
		if (is_memory && operand->memory.base.dwarf_number == dwarf_number && !operand->memory.index.name)
			return operand;
	}
	return NULL;
}

static const struct thread_field *find_known(const struct thread_fields *fields, const struct operand *field)
{
	vec_foreach(known, &fields->known)
		if (known->offset == field->memory.displacement)
			return known;
	return NULL;
}

static bool is_collectors(const struct thread_fields *fields, const struct operand *field)
{
	return field->memory.displacement > 0 && field->memory.displacement < fields->tlab;
}

/* Whether the instruction loads an address that a safepoint poll then tests. */
static bool feeds_poll(const struct hot_nmethod *nmethod, size_t index, const struct operands *load)
{
	if (!load->is_move || load->items[0].kind != OPERAND_REGISTER || load->items[0].bytes != sizeof(uint64_t))
		return false;
	size_t end = MIN(index + 1 + MAX_POLL_DISTANCE, nmethod->instructions.count);
	for (size_t i = index + 1; i < end && nmethod->instructions.items[i].decoded.flow == FLOW_NEXT; i++) {
		struct operands operands = hot_nmethod_operands(nmethod, i);
		const struct operand *page = relative_to(&operands, load->items[0].reg.dwarf_number);
		if (page)
			return idioms_only_probes(&operands) && page->memory.displacement == 0 &&
			       blob_has_pc_desc(nmethod->vm, nmethod->blob, nmethod->instructions.items[i].offset);
		if (operands.overwrites & load->overwrites)
			break;
	}
	return false;
}

/* G1's part of a thread is the SATB queue and then the card queue. Its only single byte is the first one's flag. */
static void learn_queues(struct thread_fields *fields, const struct vm *vm, int64_t flag)
{
	struct vm_field active = vm_structs_field(vm->tables, QUEUE_ACTIVE);
	int64_t satb = flag - (int64_t)active.place;
	int64_t size = (int64_t)vm_structs_size(vm->tables, "SATBMarkQueue PtrQueue");
	bool has_cards = size > 0 && vm->layout.major_version <= LAST_JDK_WITH_CARD_QUEUE;
	if (active.width)
		add_queues(fields, vm, satb, has_cards ? satb + size : 0);
}

static const struct thread_fields *fields_of(struct hot_nmethod *nmethod)
{
	struct vm *vm = nmethod->vm;
	struct thread_fields *fields = vm_part(vm, VM_PART_RUNTIME_FIELDS, make_fields, free_fields);
	if (fields->studied_id == nmethod->blob->compile_id)
		return fields;
	fields->studied_id = nmethod->blob->compile_id;
	for (size_t i = 0; i < nmethod->instructions.count; i++) {
		bool wants_queues = fields->is_g1 && !fields->has_queues;
		bool wants_page = vm->layout.major_version > 8 && !fields->has_polling_page;
		if (!wants_queues && !wants_page)
			break;
		struct operands operands = hot_nmethod_operands(nmethod, i);
		const struct operand *field = relative_to(&operands, idioms_thread_register);
		if (!field || find_known(fields, field))
			continue;
		if (wants_queues && field->bytes == 1 && !field->is_written && is_collectors(fields, field))
			learn_queues(fields, vm, field->memory.displacement);
		if (wants_page && feeds_poll(nmethod, i, &operands)) {
			fields->has_polling_page = true;
			vec_add(&fields->known, { field->memory.displacement, "polling page", THREAD_OTHER });
		}
	}
	return fields;
}

static bool is_in_prologue(const struct hot_nmethod *nmethod, size_t index)
{
	uint64_t address = nmethod->code->address + nmethod->instructions.items[index].offset;
	const uint64_t *landmarks = nmethod->blob->landmarks;
	return address - landmarks[LANDMARK_VERIFIED_ENTRY] < MAX_PROLOGUE_BYTES ||
	       address - landmarks[LANDMARK_OSR_ENTRY] < MAX_PROLOGUE_BYTES;
}

static struct thread_field identify(struct hot_nmethod *nmethod, size_t index, const struct operands *operands)
{
	const struct operand *field = relative_to(operands, idioms_thread_register), *first = &operands->items[0];
	if (!field)
		return (struct thread_field){ .role = THREAD_NONE };
	const struct thread_fields *fields = fields_of(nmethod);
	const struct thread_field *known = find_known(fields, field);
	if (known)
		return *known;
	bool is_compare = streq(operands->mnemonic, "cmp"), is_test = streq(operands->mnemonic, "test");
	if (is_compare && first->kind == OPERAND_REGISTER && first->reg.dwarf_number == REGISTER_SP)
		return (struct thread_field){ .name = "poll word", .role = THREAD_OTHER };
	/* Locking keeps the only 64-bit count in the thread that compiled code steps by one. */
	bool is_step = streq(operands->mnemonic, "inc") || streq(operands->mnemonic, "dec");
	if (is_step && field->bytes == sizeof(uint64_t) &&
	    nmethod->vm->layout.major_version >= FIRST_JDK_COUNTING_MONITORS)
		return (struct thread_field){ .name = "held monitors", .role = THREAD_OTHER };
	if (!is_collectors(fields, field))
		return (struct thread_field){ .role = THREAD_OTHER };
	if (is_compare && field->bytes == sizeof(uint32_t) && is_in_prologue(nmethod, index))
		return (struct thread_field){ .name = "nmethod entry barrier", .role = THREAD_ENTRY_GUARD };
	if (fields->is_z && is_test)
		return (struct thread_field){ .name = "ZGC bad mask", .role = THREAD_GC_STATE };
	if (fields->is_shenandoah && field->bytes == 1)
		return (struct thread_field){ .name = "Shenandoah state", .role = THREAD_GC_STATE };
	return (struct thread_field){ .role = THREAD_OTHER };
}

enum thread_role runtime_fields_role(struct hot_nmethod *nmethod, size_t index, const struct operands *operands)
{
	return identify(nmethod, index, operands).role;
}

/* A store pages below the stack pointer, or the sum that prepares one. It faults while there is still room to throw a
 * StackOverflowError. */
static bool is_stack_bang(const struct operands *operands)
{
	const struct operand *slot = relative_to(operands, REGISTER_SP);
	bool is_prepared = slot && slot->kind == OPERAND_ADDRESS && !(operands->overwrites & register_bit(REGISTER_SP));
	return slot && (slot->is_written || is_prepared) && slot->memory.displacement <= -MIN_BANG_BYTES;
}

void runtime_fields_explain(struct hot_nmethod *nmethod)
{
	bool is_borrowed = false;
	for (size_t i = 0; i < nmethod->instructions.count; i++) {
		struct operands operands = hot_nmethod_operands(nmethod, i);
		const char *name = is_borrowed ? NULL : identify(nmethod, i, &operands).name;
		if (is_stack_bang(&operands))
			name = "stack bang";
		if (name)
			hot_nmethod_note(nmethod, i, "%s", name);
		/* ZGC's store barrier saves the thread's register, uses it for something else, and restores it. */
		if (operands.overwrites & register_bit(idioms_thread_register))
			is_borrowed = !streq(operands.mnemonic, "pop");
		if (nmethod->instructions.items[i].decoded.flow == FLOW_JUMP)
			is_borrowed = false;
	}
	card_marks_explain(nmethod);
}
