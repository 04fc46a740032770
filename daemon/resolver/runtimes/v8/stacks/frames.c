/* Every complete frame of V8 is linked through the frame pointer, whichever compiler made it; frame_shape.h finds the
 * others. Follows src/execution/frame-constants.h of V8.
 *
 * An interpreted function runs in a frame of the builtin InterpreterEntryTrampoline, which calls the handler of its
 * first bytecode. Each handler jumps to the next. The stack shows the function in place of both builtins, unless the
 * sample fell in one. */

#include "daemon/resolver/runtimes/v8/stacks/frames.h"

#include "common/script_names.h"
#include "daemon/resolver/runtimes/v8/builtins.h"
#include "daemon/resolver/runtimes/v8/stacks/cpu.h"
#include "daemon/resolver/runtimes/v8/stacks/frame_shape.h"

/* The slots of an interpreted frame, in bytes below the frame pointer. */
enum {
	SLOT_CONTEXT = 8, /* a frame that is no JavaScript function's has its type here, as an even number */
	SLOT_FUNCTION = 16,
	SLOT_BYTECODE_ARRAY = 32,
	SLOT_BYTECODE_OFFSET = 40, /* a Smi, from the tagged BytecodeArray to the bytecode, as of the last call */
};

/* All are of complete frames. */
enum v8_step {
	STEP_COMPILED, /* its code may have been replaced, so the location is looked up each time */
	STEP_BUILTIN,
	STEP_HANDLER,
	STEP_INTERPRETER,
};

/* The second half of a key in context->frame_shapes, whose first is a location. Lower ones are taken. */
enum {
	KEY_INTERRUPTED = 2,
	KEY_CALLING,
};

#define READ_CODE_BYTES 512
/* V8's own limit for a whole stack is just under 1 MiB. */
#define MAX_FRAME_BYTES MIB

static const struct frame_shape linked = { .kind = SHAPE_LINKED };

static bool recall_shape(const struct unwind *unwind, uint32_t location, struct frame_shape *ret)
{
	uint64_t packed = map_get(&unwind->process->context->frame_shapes, location,
				  unwind->is_interrupted ? KEY_INTERRUPTED : KEY_CALLING);
	*ret = (struct frame_shape){ (uint8_t)packed, packed >> 8 & 1, (uint16_t)(packed >> 16) };
	return packed != 0;
}

static void remember_shape(const struct unwind *unwind, uint32_t location, struct frame_shape shape)
{
	map_put(&unwind->process->context->frame_shapes, location,
		unwind->is_interrupted ? KEY_INTERRUPTED : KEY_CALLING,
		shape.kind | (uint64_t)shape.may_be_linked << 8 | (uint64_t)shape.place << 16);
}

static bool has_frame_pointer(const struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	return fp % sizeof(uint64_t) == 0 && fp - unwind_register(unwind, REGISTER_SP) < MAX_FRAME_BYTES;
}

static enum unwind_step leave_linked(struct unwind *unwind)
{
	if (!has_frame_pointer(unwind))
		return UNWIND_STUCK;
	uint64_t fp = unwind_register(unwind, REGISTER_FP), pc = unwind_read(unwind, fp + 8);
	return pc ? unwind_return_roughly(unwind, pc, fp + 16, unwind_read(unwind, fp)) : UNWIND_STUCK;
}

static bool is_return_address(const struct unwind *unwind, uint64_t address)
{
	uint64_t target;
	return address != 0 && (unwind_find_step(unwind, address) || unwind_follows_call(unwind, address, &target));
}

/* Returns false, and changes nothing, unless the shape leads to a real return address. */
static bool leave_frameless(struct unwind *unwind, struct frame_shape shape)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP), pc = 0;
	if (shape.kind == SHAPE_IN_SLOT) {
		sp += sizeof(pc) * (shape.place + 1U);
		pc = unwind_read(unwind, sp - sizeof(pc));
	} else if (shape.kind == SHAPE_IN_REGISTER && unwind->is_interrupted) {
		pc = unwind_register(unwind, shape.place);
	}
	pc = return_address_strip(pc);
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	/* A link register keeps the return address after that has been saved in a frame. */
	if (HAS_LINK_REGISTER && shape.may_be_linked && unwind_read_return(unwind, fp + 8) == pc)
		return false;
	if (!is_return_address(unwind, pc))
		return false;
	unwind_return_roughly(unwind, pc, sp, fp);
	return true;
}

static uint32_t unknown_function(struct catalog *catalog)
{
	return catalog_placeholder(catalog, UNKNOWN_NAME, UNKNOWN_NAME,
				   catalog_caveat(catalog, "code-replaced",
						  "were in bytecode that V8 moved or freed before it could be read."));
}

static uint32_t locate_bytecode(struct v8_locator *locator, const struct unwind *unwind, uint64_t array,
				int64_t from_tagged)
{
	int64_t offset = from_tagged - (locator->v8.layout.bytecode_array.bytes - 1);
	if (offset < -1 || offset > INT32_MAX)
		return NO_LOCATION;
	uint64_t function = unwind_read(unwind, unwind_register(unwind, REGISTER_FP) - SLOT_FUNCTION);
	return v8_locate_bytecode(locator, array, (int32_t)offset, function, unwind->time_ns);
}

/* Whether the frame is a function's, and has all the slots that tell which. */
static bool is_interpreting(const struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP);
	return has_frame_pointer(unwind) && unwind_register(unwind, REGISTER_SP) + SLOT_BYTECODE_OFFSET <= fp &&
	       unwind_read(unwind, fp - SLOT_CONTEXT) & 1;
}

/* The offset in the frame lags until a handler makes a call, so the registers come first, where they are known. */
static void add_interpreted_function(struct v8_locator *locator, struct unwind *unwind)
{
	uint64_t fp = unwind_register(unwind, REGISTER_FP), array = unwind_read(unwind, fp - SLOT_BYTECODE_ARRAY);
	uint32_t location = NO_LOCATION;
	if (array != 0 && unwind_register(unwind, v8_bytecode_array_register) == array)
		location = locate_bytecode(locator, unwind, array,
					   (int32_t)unwind_register(unwind, v8_bytecode_offset_register));
	if (location == NO_LOCATION)
		location =
			locate_bytecode(locator, unwind, array, v8_smi(unwind_read(unwind, fp - SLOT_BYTECODE_OFFSET)));
	if (location == NO_LOCATION)
		location = unknown_function(&unwind->process->context->catalog);
	unwind_add_location(unwind, location);
}

/* `location` is the builtin's own. */
static enum unwind_step leave_complete_builtin(struct v8_locator *locator, struct unwind *unwind, enum v8_step kind,
					       uint32_t location)
{
	bool has_function = kind == STEP_INTERPRETER && is_interpreting(unwind);
	if (unwind->is_sampled || (kind != STEP_HANDLER && !has_function))
		unwind_add_location(unwind, location);
	if (has_function)
		add_interpreted_function(locator, unwind);
	return leave_linked(unwind);
}

static enum v8_step step_of_role(enum builtin_role role)
{
	if (role == BUILTIN_HANDLER)
		return STEP_HANDLER;
	return role == BUILTIN_INTERPRETER ? STEP_INTERPRETER : STEP_BUILTIN;
}

static enum unwind_step unwind_builtin(struct v8_locator *locator, struct unwind *unwind,
				       const struct builtin_site *site, uint32_t location)
{
	const uint64_t passed_on = REGISTER_BIT(v8_bytecode_array_register) | REGISTER_BIT(v8_bytecode_offset_register);
	enum v8_step kind = step_of_role(site->builtin->role);
	struct frame_shape shape;
	if (!recall_shape(unwind, location, &shape)) {
		shape = frame_shape_in_builtin(builtins_code(site), site->offset + !unwind->is_interrupted);
		if (site->builtin->role == BUILTIN_DEOPTIMIZER)
			shape = (struct frame_shape){ .kind = SHAPE_LOST };
		remember_shape(unwind, location, shape);
	}
	if (shape.kind == SHAPE_LINKED && !unwind->is_interrupted)
		unwind_remember_step(unwind, (struct cached_step){ .kind = (uint8_t)kind, .location = location });
	if (shape.kind == SHAPE_LINKED)
		return leave_complete_builtin(locator, unwind, kind, location);

	uint64_t kept = kind == STEP_HANDLER && unwind->is_interrupted ? unwind->registers.known & passed_on : 0;
	bool has_left = leave_frameless(unwind, shape);
	if (!has_left && shape.may_be_linked)
		return leave_complete_builtin(locator, unwind, kind, location);
	if (unwind->is_sampled || kind != STEP_HANDLER || !has_left)
		unwind_add_location(unwind, location);
	unwind->registers.known |= kept;
	return has_left ? UNWIND_CALLER : UNWIND_STUCK;
}

/* The instructions from `address` on, which lies `offset` bytes into a code. */
static struct cursor read_code(const struct unwind *unwind, const struct code *code, uint64_t offset, uint64_t address,
			       uint8_t buffer[READ_CODE_BYTES])
{
	struct cursor copy = cursor_of(code->data.items, code->data.count);
	if (code->layout != HOTASM__CODE__LAYOUT__FRAGMENT && cursor_skip(&copy, offset) == 0 && copy.left > 0)
		return copy;
	return cursor_of(buffer, process_read_some(unwind->process, address, buffer, READ_CODE_BYTES));
}

static struct frame_shape find_interrupted_shape(struct v8_locator *locator, const struct unwind *unwind,
						 const struct code *code, uint32_t offset)
{
	uint8_t buffer[READ_CODE_BYTES];
	uint64_t pc = unwind->registers.values[REGISTER_PC];
	const struct v8_place *place = offset < READ_CODE_BYTES ? v8_peek_code(locator, pc, unwind->time_ns) : NULL;
	if (place && place->tier == V8_SPARKPLUG && pc - place->start == offset &&
	    frame_shape_is_before_first_call(read_code(unwind, code, 0, place->start, buffer), offset))
		return (struct frame_shape){ .kind = SHAPE_IN_SLOT };
	return frame_shape_in_compiled(read_code(unwind, code, offset, pc, buffer), 0);
}

/* When V8 discards optimized code that is waiting for a call, it redirects the return to an exit at the code's end. The
 * position there says nothing of the call, so the frame gets no line and no inlined functions. */
static void drop_position_of_exit(struct unwind *unwind, const struct code *code, uint32_t id)
{
	struct catalog *catalog = &unwind->process->context->catalog;
	uint8_t buffer[READ_CODE_BYTES];
	struct cursor next = read_code(unwind, code, catalog->locations.items[id].offset + 1ULL,
				       unwind->registers.values[REGISTER_PC], buffer);
	if (!v8_is_deoptimization_exit(unwind->process, next, unwind->registers.values[REGISTER_PC]))
		return;
	struct inline_frame outermost = { .method = code->method, .bytecode = script_column_encode(0) };
	for (uint32_t frame = code_frame_at(code, catalog->locations.items[id].offset); frame;
	     frame = catalog->frames.items[frame].parent)
		outermost.file = catalog->frames.items[frame].file;
	catalog->locations.items[id].frame = catalog_frame(catalog, outermost);
}

static enum unwind_step unwind_compiled(struct v8_locator *locator, struct unwind *unwind, uint32_t id)
{
	const struct catalog *catalog = &unwind->process->context->catalog;
	struct location location = catalog->locations.items[id];
	const struct code *code = catalog->codes.items[location.code];
	struct frame_shape shape = linked;
	unwind_add_location(unwind, id);
	/* A placeholder has no instructions to go by. */
	if (code->size > 0 && !recall_shape(unwind, id, &shape)) {
		shape = unwind->is_interrupted ? find_interrupted_shape(locator, unwind, code, location.offset)
					       : linked;
		if (!unwind->is_interrupted)
			drop_position_of_exit(unwind, code, id);
		remember_shape(unwind, id, shape);
	}
	if (shape.kind == SHAPE_LINKED)
		return leave_linked(unwind);
	return leave_frameless(unwind, shape) ? UNWIND_CALLER : UNWIND_STUCK;
}

enum unwind_step v8_frames_unwind(struct v8_locator *locator, struct wasm_code *wasm, struct unwind *unwind,
				  const struct mapping *mapping)
{
	struct lookup lookup = { unwind->process, mapping, unwind_address(unwind), unwind->time_ns,
				 !unwind->is_sampled };
	struct builtin_site site;
	uint32_t location;
	if (builtins_find(locator->v8.image, &lookup, &site)) {
		location = builtins_locate(&site, &lookup);
		return location == NO_LOCATION ? UNWIND_NOT_MINE : unwind_builtin(locator, unwind, &site, location);
	}
	if (mapping->path)
		return UNWIND_NOT_MINE;
	location = v8_locate_code(locator, lookup.address, lookup.time_ns, lookup.is_caller);
	if (location != NO_LOCATION && !unwind->is_interrupted)
		unwind_remember_step(unwind, (struct cached_step){ .kind = STEP_COMPILED, .location = location });
	if (location == NO_LOCATION)
		location = wasm_locate(wasm, locator->v8.image, &lookup);
	return location == NO_LOCATION ? UNWIND_NOT_MINE : unwind_compiled(locator, unwind, location);
}

enum unwind_step v8_frames_repeat_step(struct v8_locator *locator, struct unwind *unwind,
				       const struct cached_step *step)
{
	if (step->kind != STEP_COMPILED)
		return leave_complete_builtin(locator, unwind, step->kind, step->location);
	uint32_t known = step->location;
	if (v8_locate_code(locator, unwind_address(unwind), unwind->time_ns, true) != known)
		return UNWIND_NOT_MINE;
	unwind_add_location(unwind, known);
	return leave_linked(unwind);
}
