#include "daemon/resolver/runtimes/native/unwind_frame_pointer.h"

#include "daemon/resolver/runtimes/native/unwind_inferred.h"

/* How much code after the pc is read to recognize a prologue or an epilogue. */
#define CODE_BYTES 32
/* How far after a program's entry point its start-up code is taken to reach. */
#define START_BYTES 64

/* How to leave the frame at one location. Finding that out means reading the process's memory, so it is cached. */
enum {
	SHAPE_CHAINED = 1, /* the frame is complete: follow the frame pointer */
	SHAPE_UNUSABLE,    /* the code is not known to keep a frame pointer */
	SHAPE_ROOT,        /* the frame is the thread's outermost */
	SHAPE_PARTIAL      /* this and all higher values encode a struct partial_frame */
};

static uint64_t encode_partial(struct partial_frame frame)
{
	return SHAPE_PARTIAL + ((uint64_t)frame.bytes << 1 | frame.has_saved_fp);
}

static struct partial_frame decode_partial(uint64_t shape)
{
	return (struct partial_frame){ (int64_t)((shape - SHAPE_PARTIAL) >> 1), (shape - SHAPE_PARTIAL) & 1 };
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
	struct cursor ahead = cursor_of(bytes, process_read_some(unwind->process, pc, bytes, sizeof(bytes)));
	struct partial_frame frame = PARTIAL_FRAME_UNKNOWN;
	if (unwind->is_interrupted)
		frame = isa_host()->frame_before_link(ahead);
	if (frame.bytes < 0)
		frame = isa_host()->frame_before_return(ahead);
	return frame.bytes < 0 ? SHAPE_CHAINED : encode_partial(frame);
}

/* Whether an interrupted function has built no frame, as leaf functions often do not. The word on top of the stack is
 * then a return address, and the instruction before that address is a call to this very function. */
static bool is_frameless(const struct unwind *unwind, const struct location *location)
{
	if (!unwind->is_interrupted)
		return false;
	uint64_t target, entry = unwind_address(unwind) - location->offset;
	uint64_t return_address = unwind_read(unwind, unwind_register(unwind, REGISTER_SP));
	return unwind_follows_call(unwind, return_address, &target) && target == entry;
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
	if (shape >= SHAPE_PARTIAL)
		return unwind_leave(unwind, decode_partial(shape));
	if (is_frameless(unwind, location))
		return unwind_leave(unwind, (struct partial_frame){ 0, false });

	/* The frame pointer points to two words: the caller's frame pointer, and the return address. */
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	if (fp % 8 || fp < unwind_register(unwind, REGISTER_SP))
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), fp + 16, unwind_read(unwind, fp));
}

const struct runtime frame_pointer_runtime = { .unwind = unwind_by_frame_pointer };
