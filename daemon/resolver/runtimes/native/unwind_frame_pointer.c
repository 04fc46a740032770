#include "daemon/resolver/runtimes/native/unwind_frame_pointer.h"

#include "daemon/resolver/runtimes/native/unwind_inferred.h"
#include "isa/frame_tracker.h"

/* How much code after the pc is read to recognize a prologue or an epilogue. */
#define CODE_BYTES (HAS_LINK_REGISTER ? 128 : 32)
/* Far more than the prologues and epilogues of real code give. */
#define MAX_RULES 1024
/* How far after a program's entry point its start-up code is taken to reach. */
#define START_BYTES 64

/* How to leave the frame at one location. Finding that out means reading the process's memory, so it is cached. */
enum {
	SHAPE_CHAINED = 1, /* the frame is complete: follow the frame pointer */
	SHAPE_UNUSABLE,    /* the code is not known to keep a frame pointer */
	SHAPE_ROOT,        /* the frame is the thread's outermost */
	SHAPE_RULE         /* this and all higher values are indices in the context's frame_rules */
};

static bool are_same_rules(const struct frame_rule *a, const struct frame_rule *b)
{
	for (size_t number = 0; number < REGISTER_COUNT; number++)
		if ((a->caller[number].is_known || b->caller[number].is_known) &&
		    !formula_equals(a->caller[number], b->caller[number]))
			return false;
	return true;
}

static uint64_t shape_of_rule(struct resolver_context *context, const struct frame_rule *rule)
{
	size_t index = 0;
	while (index < context->frame_rules.count && !are_same_rules(&context->frame_rules.items[index], rule))
		index++;
	if (index == MAX_RULES)
		return SHAPE_UNUSABLE;
	if (index == context->frame_rules.count)
		vec_add(&context->frame_rules, *rule);
	return SHAPE_RULE + index;
}

/* Go and JIT compilers keep a frame pointer, and so do V8's "Builtins_*", which are part of its ELF file. */
static bool keeps_frame_pointers(const struct unwind *unwind, const struct mapping *mapping, const struct code *code)
{
	const struct catalog *catalog = &unwind->process->context->catalog;
	const char *name = catalog_text(catalog, catalog->methods.items[code->method].first);
	if (code->path)
		return mapping->image->file->is_go || starts_with(name, "Builtins_");
	return streq(catalog_text(catalog, code->origin), "jit");
}

static uint64_t find_shape(const struct unwind *unwind, const struct mapping *mapping, const struct location *location)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart.abi0", "runtime.rt0_go" };
	const struct catalog *catalog = &unwind->process->context->catalog;
	const struct code *code = catalog->codes.items[location->code];
	if (!keeps_frame_pointers(unwind, mapping, code) || unwind->registers.is_32_bit)
		return SHAPE_UNUSABLE;
	for (size_t i = 0; i < ARRAY_SIZE(roots) && code->path; i++)
		if (starts_with(catalog_text(catalog, catalog->methods.items[code->method].first), roots[i]))
			return SHAPE_ROOT;

	uint8_t bytes[CODE_BYTES];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	struct frame_site site = { .code_vaddr = pc, .pc = pc, .is_interrupted = unwind->is_interrupted };
	site.code = cursor_of(bytes, process_read_some(unwind->process, pc, bytes, sizeof(bytes)));
	struct frame_rule rule;
	return isa_host()->infer_nearby_frame(&site, &rule) ? shape_of_rule(unwind->process->context, &rule)
							    : SHAPE_CHAINED;
}

/* Whether an interrupted function has built no frame, as leaf functions often do not. */
static bool is_frameless(const struct unwind *unwind, const struct location *location)
{
	if (!unwind->is_interrupted)
		return false;
	uint64_t target, entry = unwind_address(unwind) - location->offset,
			 return_address = unwind_entry_return(unwind);
	if (!unwind_follows_call(unwind, return_address, &target))
		return false;
	/* Any word may be on top of the stack, so it takes a call to this very function. */
	if (!HAS_LINK_REGISTER)
		return target == entry;
	/* A function with a frame record has its return address there, and its own calls lead back into it. */
	uint64_t recorded = unwind_read_return(unwind, unwind_register(unwind, REGISTER_FP) + 8);
	uint32_t size = unwind->process->context->catalog.codes.items[location->code]->size;
	return recorded != return_address && return_address - entry > size;
}

static enum unwind_step leave_by_rule(struct unwind *unwind, const struct frame_rule *rule)
{
	struct registers caller;
	if (!unwind_evaluate_rule(unwind, rule, sizeof(uint64_t), &caller))
		return UNWIND_STUCK;
	uint64_t fp = caller.known & REGISTER_BIT(REGISTER_FP) ? caller.values[REGISTER_FP] : 0;
	return unwind_return_roughly(unwind, caller.values[REGISTER_PC], caller.values[REGISTER_SP], fp);
}

static enum unwind_step leave_unknown_frame(struct unwind *unwind, const struct mapping *mapping,
					    const struct location *location)
{
	const struct code *code = unwind->process->context->catalog.codes.items[location->code];
	if (!code->path)
		return unwind_stop(unwind, TRUNCATION_NO_TABLE);
	enum unwind_step step = unwind_by_inference(unwind, mapping);
	if (step != UNWIND_NOT_MINE)
		return step;
	/* The start-up code of old programs and of the dynamic linker has no CFI to mark it as the outermost frame, so
	 * it is recognized by lying just after the ELF entry point. A library's entry point is never run. */
	uint64_t entry = mapping->image->file->entry;
	bool is_library = ends_with(mapping->image->path, ".so") && !strstr(mapping->image->path, "musl");
	if (entry && !is_library && code->file_address + location->offset - entry < START_BYTES)
		return UNWIND_ROOT;
	return unwind_stop(unwind, *unwind->missed_address ? TRUNCATION_BAD_FRAME : TRUNCATION_NO_TABLE);
}

static enum unwind_step unwind_by_frame_pointer(struct unwind *unwind, const struct mapping *mapping)
{
	struct resolver_context *context = unwind->process->context;
	uint32_t id = unwind_add_frame(unwind, unwind_address(unwind));
	const struct location *location = &context->catalog.locations.items[id];
	uint64_t shape = map_get(&context->frame_shapes, id, unwind->is_interrupted);
	if (shape == 0) {
		shape = find_shape(unwind, mapping, location);
		map_put(&context->frame_shapes, id, unwind->is_interrupted, shape);
	}
	if (shape == SHAPE_UNUSABLE)
		return leave_unknown_frame(unwind, mapping, location);
	if (shape == SHAPE_ROOT)
		return UNWIND_ROOT;
	if (shape >= SHAPE_RULE)
		return leave_by_rule(unwind, &context->frame_rules.items[shape - SHAPE_RULE]);
	if (is_frameless(unwind, location))
		return unwind_leave_frameless(unwind);

	/* The frame pointer points to two words: the caller's frame pointer, and the return address. */
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	if (fp % 8 || fp < unwind_register(unwind, REGISTER_SP))
		return UNWIND_STUCK;
	return unwind_return_roughly(unwind, unwind_read(unwind, fp + 8), fp + 16, unwind_read(unwind, fp));
}

const struct runtime frame_pointer_runtime = { .unwind = unwind_by_frame_pointer };
