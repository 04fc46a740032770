#include "daemon/resolver/runtimes/go/go.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/unwind.h"
#include "elf/pclntab.h"

#define WORD_BYTES 8
#define CALL_BYTES 8 /* enough for the longest call instruction that Go emits */
/* How much of a function is searched for a call. The runtime's functions are far smaller. */
#define MAX_SEARCHED_BYTES 32768
#define MAX_LITERALS 8 /* in one function of the runtime */

/* What a function of Go's runtime means to an unwinder. */
enum role {
	ROLE_ORDINARY,
	ROLE_ROOT,      /* the outermost frame of a goroutine or a thread */
	ROLE_SWITCH,    /* calls on the system stack, and leaves the frame pointer on the goroutine's */
	ROLE_MCALL,     /* enters the scheduler, whose stack belongs to no goroutine */
	ROLE_MORESTACK, /* grows the goroutine's stack, or enters the scheduler to preempt it */
	ROLE_CALLBACK,  /* returns from C to the goroutine's stack, and makes a frame there that looks ordinary */
	ROLE_INJECTED,  /* a signal handler has faked its call, so its return address is an interrupted pc */
	ROLE_SIGNAL,    /* the outermost frame on the signal stack */
};

/* Where Go has a link register, these are plain functions that call nanotime1 and walltime. */
#define ROLE_OF_CLOCK (HAS_LINK_REGISTER ? ROLE_ORDINARY : ROLE_SWITCH)

static const struct {
	const char *name;
	enum role role;
} roles[] = {
	{ "runtime.goexit", ROLE_ROOT },          { "runtime.mstart", ROLE_ROOT },
	{ "runtime.rt0_go", ROLE_ROOT },          { "runtime.systemstack", ROLE_SWITCH },
	{ "runtime.asmcgocall", ROLE_SWITCH },    { "runtime.nanotime1", ROLE_SWITCH },
	{ "runtime.nanotime", ROLE_OF_CLOCK }, /* as they were named up to Go 1.13 */
	{ "runtime.walltime", ROLE_SWITCH },      { "runtime.walltime1", ROLE_SWITCH },
	{ "runtime.vgetrandom1", ROLE_SWITCH },   { "time.now", ROLE_OF_CLOCK },
	{ "runtime.mcall", ROLE_MCALL },          { "runtime.morestack", ROLE_MORESTACK },
	{ "runtime.cgocallback", ROLE_CALLBACK }, { "runtime.asyncPreempt", ROLE_INJECTED },
	{ "runtime.sigpanic", ROLE_INJECTED },    { "runtime.sigpanic0", ROLE_INJECTED },
	{ "runtime.sigtramp", ROLE_SIGNAL },
};

struct frame {
	const struct image *image;
	uint64_t bias;
	struct go_function function;
	enum role role;
	int32_t bytes; /* of its frame, less a return address that the call has pushed */
};

static enum role role_of(const char *name)
{
	if (!starts_with(name, "runtime.") && !starts_with(name, "time."))
		return ROLE_ORDINARY;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (streq(name, roles[i].name))
			return roles[i].role;
	return ROLE_ORDINARY;
}

/* Returns false if the address is not in Go code. `mapping` may be NULL. */
static bool find_frame(struct process *process, const struct mapping *mapping, uint64_t address, struct frame *ret)
{
	uint64_t vaddr;
	if (!mapping || elf_mapping_vaddr(process, mapping, address, &vaddr) < 0)
		return false;
	struct image *image = mapping->image;
	image_symbols(image); /* opens the table */
	if (image->file->isa != isa_host() || pclntab_find(image->pclntab, vaddr, &ret->function) < 0)
		return false;
	ret->image = image;
	ret->bias = address - vaddr;
	ret->role = role_of(ret->function.name);
	ret->bytes = pclntab_frame_bytes(image->pclntab, &ret->function, vaddr);
	return ret->bytes >= 0;
}

/* The vaddr that the call before a return address leads to. It is 0 if there is no direct call, in the frame's file. */
static uint64_t call_target(const struct frame *frame, uint64_t return_address)
{
	uint64_t target, vaddr = return_address - frame->bias;
	struct cursor before, bytes = elf_file_bytes_at(frame->image->file, vaddr - CALL_BYTES);
	if (cursor_take(&bytes, CALL_BYTES, &before) < 0 || !isa_host()->ends_with_call(before, vaddr, &target))
		return 0;
	return target;
}

/* The vaddr at which `caller` calls the frame's function, or 0. If it has several such calls, this is its entry. */
static uint64_t find_call_site(const struct frame *frame, const struct go_function *caller)
{
	struct cursor bytes = elf_file_bytes_at(frame->image->file, caller->entry);
	uint64_t site = 0, vaddr = caller->entry;
	if (caller->end - caller->entry > MAX_SEARCHED_BYTES)
		return 0;
	for (struct decoded next; vaddr < caller->end && isa_host()->decode(bytes, vaddr, &next) == 0;) {
		if (next.flow == FLOW_CALL && next.target == frame->function.entry)
			site = site ? caller->entry : vaddr;
		vaddr += next.length;
		cursor_skip(&bytes, next.length);
	}
	return site;
}

/* A function without a frame has no link in the chain, which therefore skips its caller. `next_return`, the chain's
 * next address, follows the call that entered that caller. Returns the vaddr of the skipped call, or 0. */
static uint64_t find_skipped_call(const struct frame *frame, uint64_t next_return)
{
	struct go_function caller;
	uint64_t entry = call_target(frame, next_return);
	if (pclntab_find(frame->image->pclntab, entry, &caller) < 0 || caller.entry != entry)
		return 0;
	return find_call_site(frame, &caller);
}

/* The part of the sample's chain that starts with the return address above `fp`. It is empty unless the frame pointers
 * in the copy lead from its start to `fp`, which shows that the kernel came the same way. */
static struct cursor chain_from(const struct unwind *unwind, uint64_t fp)
{
	struct cursor chain = unwind->chain;
	for (uint64_t link = unwind->chain_start.fp; link != 0 && chain.left > 0; link = unwind_read(unwind, link)) {
		if (link == fp)
			return chain;
		cursor_skip(&chain, WORD_BYTES);
	}
	return cursor_of(NULL, 0);
}

/* The part of the sample's chain that starts with the return address of the call which entered a frame. */
static struct cursor chain_from_entry(const struct unwind *unwind, const struct frame *frame)
{
	struct cursor chain = unwind->chain;
	for (uint64_t pc; cursor_peek(chain, 0, &pc) == 0 && call_target(frame, pc) != frame->function.entry;)
		cursor_skip(&chain, WORD_BYTES);
	return chain;
}

/* Ends the walk at a switch of stacks. What was missing from the copy is on the other stack, so no longer copy helps.
 */
static enum unwind_step leave_stack(struct unwind *unwind)
{
	*unwind->missed_address = 0;
	return unwind_stop(unwind, TRUNCATION_STACK_SWITCH);
}

/* Adds a frame beyond the current one, unless that would leave no room for the [truncated] marker. */
static bool add_frame(struct unwind *unwind, uint64_t address)
{
	if (unwind->locations->count + 1 >= unwind->process->context->limits.frames)
		return false;
	unwind_add_frame(unwind, address);
	return true;
}

/* Adds all the remaining frames, from the chain. It is trusted only for as long as it stays in Go code. */
static enum unwind_step follow_chain(struct unwind *unwind, struct cursor chain, enum role callee)
{
	for (uint64_t pc; cursor_read(&chain, &pc) == 0;) {
		uint64_t address = callee == ROLE_INJECTED ? pc : pc - 1;
		struct frame frame;
		if (!find_frame(unwind->process, process_mapping(unwind->process, address), address, &frame))
			break;
		if (!add_frame(unwind, address))
			return unwind_stop(unwind, TRUNCATION_DEPTH);
		if (frame.role == ROLE_ROOT || frame.role == ROLE_MCALL)
			return UNWIND_ROOT;
		if (frame.role == ROLE_CALLBACK || frame.role == ROLE_SIGNAL)
			break;
		callee = frame.role;
		if (frame.bytes > 0)
			continue;
		uint64_t site = cursor_peek(chain, 0, &pc) == 0 ? find_skipped_call(&frame, pc) : 0;
		if (site == 0)
			break;
		if (!add_frame(unwind, site + frame.bias))
			return unwind_stop(unwind, TRUNCATION_DEPTH);
	}
	return leave_stack(unwind);
}

/* The return address above the frame pointer, from the copy or else from the chain; or 0. */
static uint64_t linked_return_address(const struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP), pc = unwind_read(unwind, fp + WORD_BYTES);
	if (pc == 0)
		cursor_peek(chain_from(unwind, fp), 0, &pc);
	return pc;
}

/* Leaves the frame that the frame pointer points to. */
static enum unwind_step leave_by_frame_pointer(struct unwind *unwind, enum role role)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP), pc = unwind_read(unwind, fp + WORD_BYTES);
	if (pc == 0)
		return follow_chain(unwind, chain_from(unwind, fp), role);
	uint64_t caller_fp = unwind_read(unwind, fp);
	return unwind_return(unwind, pc, HAS_LINK_REGISTER ? caller_fp + WORD_BYTES : fp + 2 * WORD_BYTES, caller_fp);
}

/* Where calls leave the return address in a link register, a function stores that at the bottom of its frame, and the
 * caller's frame pointer in the word below. A sample's copy lacks that word of its top frame, so the links cannot be
 * followed from the chain's start. */
static enum unwind_step leave_linking_switch(struct unwind *unwind, const struct frame *frame)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	bool is_in_copy = unwind_read(unwind, fp) &&
			  call_target(frame, unwind_read(unwind, fp + WORD_BYTES)) == frame->function.entry;
	return is_in_copy ? leave_by_frame_pointer(unwind, frame->role)
			  : follow_chain(unwind, chain_from_entry(unwind, frame), frame->role);
}

static uint64_t return_address_of(const struct unwind *unwind, int64_t frame_bytes)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP);
	if (frame_bytes == 0)
		return unwind_entry_return(unwind);
	return unwind_read(unwind, HAS_LINK_REGISTER ? sp : sp + (uint64_t)frame_bytes);
}

static enum unwind_step leave_frame(struct unwind *unwind, struct partial_frame frame)
{
	if (!HAS_LINK_REGISTER)
		return unwind_leave(unwind, frame);
	uint64_t sp = unwind_register(unwind, REGISTER_SP), fp = unwind_register(unwind, REGISTER_FP);
	if (frame.has_saved_fp)
		fp = sp > unwind->stack_start ? unwind_read(unwind, sp - WORD_BYTES) : 0;
	return unwind_return(unwind, return_address_of(unwind, frame.bytes), sp + (uint64_t)frame.bytes, fp);
}

/* To fake a call, a signal handler makes room for the link register, and saves it there. */
static void undo_injection(struct unwind *unwind)
{
	struct registers *registers = &unwind->registers;
	unwind->is_interrupted = true;
	if (!HAS_LINK_REGISTER)
		return;
	registers->values[REGISTER_LINK] = unwind_read(unwind, registers->values[REGISTER_SP]);
	registers->known |= REGISTER_BIT(REGISTER_LINK);
	registers->values[REGISTER_SP] += 2 * WORD_BYTES;
}

static enum unwind_step leave_by_size(struct unwind *unwind, const struct frame *frame)
{
	uint64_t slot = unwind_register(unwind, REGISTER_SP) + (HAS_LINK_REGISTER ? 0 : (uint64_t)frame->bytes);
	uint64_t fp = unwind_register(unwind, REGISTER_FP), pc = return_address_of(unwind, frame->bytes);
	bool is_linked = frame->bytes > 0 && fp == slot - WORD_BYTES;

	/* Only an interrupted function can be in a prologue or an epilogue, where the frame pointer is the caller's. */
	bool has_saved_fp = is_linked || (frame->bytes > 0 && !unwind->is_interrupted);
	enum unwind_step step = leave_frame(unwind, (struct partial_frame){ frame->bytes, has_saved_fp });
	/* The return address that cgocallback makes up can be a function's first instruction. */
	struct go_function caller;
	if (frame->role == ROLE_CALLBACK && pclntab_find(frame->image->pclntab, pc - frame->bias, &caller) == 0)
		unwind->is_interrupted = caller.entry == pc - frame->bias;
	if (frame->role == ROLE_INJECTED && call_target(frame, pc) != frame->function.entry)
		undo_injection(unwind);
	return step;
}

/* The function in which the previous frame's function literal is written: "f" for "f.func1". The linker keeps the two
 * close together. */
static bool find_enclosing_function(const struct unwind *unwind, const struct frame *frame, struct go_function *ret)
{
	const struct catalog *catalog = &unwind->process->context->catalog;
	const struct pclntab *table = frame->image->pclntab;
	if (unwind->locations->count < 2)
		return false;
	const struct location *callee =
		&catalog->locations.items[unwind->locations->items[unwind->locations->count - 2]];
	struct go_function literal;
	if (pclntab_find(table, catalog->codes.items[callee->code]->file_address, &literal) < 0)
		return false;
	const char *suffix = strrchr(literal.name, '.');
	if (!suffix || !starts_with(suffix, ".func"))
		return false;
	_cleanup_free_ char *name = xstrndup(literal.name, (size_t)(suffix - literal.name));
	*ret = literal;
	for (int i = 0; i < MAX_LITERALS && pclntab_find(table, ret->entry - 1, ret) == 0; i++)
		if (streq(ret->name, name))
			return true;
	return false;
}

/* The vaddr of the call that entered a switch without a frame, or 0. */
static uint64_t find_switch_site(const struct unwind *unwind, const struct frame *frame)
{
	uint64_t saved_return = unwind->chain_start.saved_return, pc = linked_return_address(unwind);
	bool is_at_goroutine = unwind_register(unwind, REGISTER_FP) == unwind->chain_start.fp;
	if (is_at_goroutine && call_target(frame, saved_return) == frame->function.entry)
		return saved_return - 1 - frame->bias;

	/* A goroutine's first function was entered by no call. But what the runtime hands to systemstack is a function
	 * literal of the caller's. */
	struct go_function caller;
	uint64_t site = find_skipped_call(frame, pc);
	if (site == 0 && pc != 0 && find_enclosing_function(unwind, frame, &caller))
		site = find_call_site(frame, &caller);
	return site;
}

/* Up to Go 1.20, systemstack and asmcgocall have no frame, so the frame pointer is their caller's and the chain skips
 * that caller. */
static enum unwind_step leave_frameless_switch(struct unwind *unwind, const struct frame *frame)
{
	uint64_t site = find_switch_site(unwind, frame);
	if (site == 0)
		return leave_stack(unwind);
	if (!add_frame(unwind, site + frame->bias))
		return unwind_stop(unwind, TRUNCATION_DEPTH);
	return leave_by_frame_pointer(unwind, ROLE_ORDINARY);
}

/* Whether a function that sets the stack pointer has yet to do so, or has put it back. */
static bool is_on_own_stack(const struct unwind *unwind, const struct frame *frame, bool has_frame)
{
	if (!unwind->is_interrupted)
		return false;
	uint64_t pc = return_address_of(unwind, frame->bytes);
	return (has_frame && frame->bytes == 0) || call_target(frame, pc) == frame->function.entry;
}

/* Whether the frames so far show that the thread has let go of its goroutine. */
static bool is_in_scheduler(const struct unwind *unwind)
{
	const struct catalog *catalog = &unwind->process->context->catalog;
	vec_foreach(id, unwind->locations) {
		const struct code *code = catalog->codes.items[catalog->locations.items[*id].code];
		if (streq(catalog_text(catalog, catalog->methods.items[code->method].first), "runtime.schedule"))
			return true;
	}
	return false;
}

/* morestack clears the frame pointer, but saves in the goroutine the pc of the function that called it. That function
 * has no frame yet, so its return address is at the saved stack pointer, and the chain goes on from its caller's frame.
 */
static enum unwind_step leave_morestack(struct unwind *unwind, const struct frame *frame)
{
	if (is_in_scheduler(unwind))
		return UNWIND_ROOT;
	const struct chain_start *start = &unwind->chain_start;
	struct go_function callee;
	if (pclntab_find(frame->image->pclntab, call_target(frame, start->saved_pc), &callee) < 0)
		return leave_stack(unwind);
	if (!starts_with(callee.name, "runtime.morestack"))
		return leave_stack(unwind);
	_cleanup_vec_ byte_vec chain = { 0 };
	vec_append(&chain, &start->saved_return, sizeof(start->saved_return));
	vec_append(&chain, unwind->chain.at, unwind->chain.left);
	if (!add_frame(unwind, start->saved_pc - 1))
		return unwind_stop(unwind, TRUNCATION_DEPTH);
	return follow_chain(unwind, cursor_of(chain.items, chain.count), ROLE_ORDINARY);
}

/* The step of an ordinary function that is in a call. Its `detail` is the frame's size in words. */
static void remember_step(struct unwind *unwind, const struct frame *frame)
{
	if (frame->bytes % WORD_BYTES == 0 && frame->bytes / WORD_BYTES <= UINT16_MAX)
		unwind_remember_file_step(unwind, frame->image, unwind_address(unwind) - frame->bias,
					  (struct cached_step){ .detail = (uint16_t)(frame->bytes / WORD_BYTES) });
}

static enum unwind_step repeat_step(struct unwind *unwind, struct cached_step *step)
{
	unwind_add_location(unwind, step->location);
	return leave_frame(unwind, (struct partial_frame){ (int64_t)step->detail * WORD_BYTES, step->detail > 0 });
}

static enum unwind_step unwind_go(struct unwind *unwind, const struct mapping *mapping)
{
	struct frame frame;
	if (!find_frame(unwind->process, mapping, unwind_address(unwind), &frame))
		return UNWIND_NOT_MINE;
	unwind_add_frame(unwind, unwind_address(unwind));
	unwind->is_sampled = false;
	if (frame.role == ROLE_ROOT)
		return UNWIND_ROOT;
	if (frame.role == ROLE_SIGNAL)
		return leave_stack(unwind);
	if (frame.role == ROLE_ORDINARY && !frame.function.writes_sp && !unwind->is_interrupted)
		remember_step(unwind, &frame);
	bool is_switch = frame.role == ROLE_SWITCH || frame.role == ROLE_MCALL || frame.role == ROLE_MORESTACK;
	if (frame.role == ROLE_CALLBACK || (!is_switch && !frame.function.writes_sp))
		return leave_by_size(unwind, &frame);

	bool has_frame = pclntab_has_frame(frame.image->pclntab, &frame.function);
	if (is_on_own_stack(unwind, &frame, has_frame))
		return leave_by_size(unwind, &frame);
	if (frame.role == ROLE_MCALL)
		return UNWIND_ROOT;
	if (frame.role == ROLE_MORESTACK)
		return leave_morestack(unwind, &frame);
	if (frame.role == ROLE_SWITCH && HAS_LINK_REGISTER)
		return leave_linking_switch(unwind, &frame);
	if (frame.role == ROLE_SWITCH)
		return has_frame ? leave_by_frame_pointer(unwind, frame.role) : leave_frameless_switch(unwind, &frame);
	/* Other assembly, such as that which aligns its stack, may use the frame pointer's register for anything. */
	if (has_frame && call_target(&frame, linked_return_address(unwind)) == frame.function.entry)
		return leave_by_frame_pointer(unwind, frame.role);
	*unwind->missed_address = 0;
	return unwind_stop(unwind, TRUNCATION_NO_TABLE);
}

const struct runtime go_runtime = { .unwind = unwind_go, .repeat_step = repeat_step };
