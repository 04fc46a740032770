#include "daemon/resolver/runtimes/native/unwind_frame_pointer.h"

#include "daemon/resolver/runtimes/unwind.h"

#define CODE_BYTES 32
#define START_BYTES 64

/* What the code around an address says, kept for each location. */
enum {
	SHAPE_CHAINED = 1,
	SHAPE_UNUSABLE,
	SHAPE_ROOT,
	SHAPE_FIRST_KNOWN
};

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
	/* In old programs and in the dynamic linker, the first code to run has no unwind rules. */
	if (code->path && mapping->image->file->entry && !ends_with(mapping->image->path, ".so") &&
	    code->file_address + location->offset - mapping->image->file->entry < START_BYTES)
		return SHAPE_ROOT;
	if (!keeps_frame_pointers(unwind, mapping, code))
		return SHAPE_UNUSABLE;
	for (size_t i = 0; i < ARRAY_SIZE(roots) && code->path; i++)
		if (starts_with(catalog_text(catalog, catalog->methods.items[code->method].first), roots[i]))
			return SHAPE_ROOT;

	uint8_t bytes[CODE_BYTES];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	struct cursor ahead = cursor_of(bytes, process_read_some(unwind->process, pc, bytes, sizeof(bytes)));
	struct frame_rest rest = unwind_frame_before_return(ahead);
	/* At "push %rbp; mov %rsp,%rbp", in either encoding, or between the two. */
	bool is_before_push = cursor_accept(&ahead, "\x55");
	if (unwind->is_interrupted && (cursor_accept(&ahead, "\x48\x89\xe5") || cursor_accept(&ahead, "\x48\x8b\xec")))
		rest = (struct frame_rest){ is_before_push ? 0 : 8, false };
	return rest.bytes < 0 ? SHAPE_CHAINED : SHAPE_FIRST_KNOWN + ((uint64_t)rest.bytes << 1 | rest.has_saved_fp);
}

/* A function with no frame has on top of the stack the return address of a call to itself. */
static bool is_frameless(const struct unwind *unwind, const struct location *location)
{
	uint64_t target, entry = unwind_address(unwind) - location->offset;
	return unwind->is_interrupted &&
	       unwind_follows_call(unwind, unwind_read(unwind, unwind_register(unwind, REGISTER_SP)), &target) &&
	       target == entry;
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
	if (shape == SHAPE_UNUSABLE || shape == SHAPE_ROOT)
		return shape == SHAPE_ROOT ? UNWIND_ROOT : UNWIND_STUCK;
	if (shape >= SHAPE_FIRST_KNOWN)
		return unwind_leave(unwind, (struct frame_rest){ (int64_t)((shape - SHAPE_FIRST_KNOWN) >> 1),
								 (shape - SHAPE_FIRST_KNOWN) & 1 });
	if (is_frameless(unwind, location))
		return unwind_leave(unwind, (struct frame_rest){ 0, false });

	uint64_t fp = unwind_register(unwind, REGISTER_BP);
	if (fp % 8 || fp < unwind_register(unwind, REGISTER_SP))
		return UNWIND_STUCK;
	return unwind_return(unwind, unwind_read(unwind, fp + 8), fp + 16, unwind_read(unwind, fp));
}

const struct runtime frame_pointer_runtime = { .unwind = unwind_by_frame_pointer };
