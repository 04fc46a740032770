#include "daemon/resolver/runtimes/python/locator.h"

#include "common/script_names.h"
#include "daemon/resolver/runtimes/python/code_object.h"

/* A program can make code objects without end, so past this size those that were read are forgotten. */
#define MAX_CACHED_BYTES (16 * MIB)
#define BYTES_PER_ENTRY 64 /* of a map, with its free slots */
#define NO_OFFSET INT64_MIN

/* The value of a site is its location, shifted left past these flags. */
enum {
	SITE_IS_KNOWN = 1,
	SITE_IS_BEFORE_START = 2,
	SITE_FLAG_BITS = 2
};

static size_t object_bytes(const struct python_code_object *object)
{
	return sizeof(*object) + BYTES_PER_ENTRY + object->lines.capacity * sizeof(struct python_line_range);
}

/* Without marks, all objects go. */
static void drop_objects(struct python_locator *locator, const struct marks *marks)
{
	struct map kept = { 0 };
	locator->cached_bytes = 0;
	map_foreach(slot, &locator->objects) {
		struct python_code_object *object = map_slot_pointer(slot);
		if (marks && marks->methods[object->method] && marks->strings[object->file]) {
			map_put_pointer(&kept, slot->a, slot->b, object);
			locator->cached_bytes += object_bytes(object);
		} else {
			vec_free(&object->lines);
			free(object);
		}
	}
	map_clear(&locator->objects);
	map_clear(&locator->sites);
	locator->objects = kept;
}

void python_locator_collect(struct python_locator *locator, const struct marks *marks)
{
	drop_objects(locator, marks);
	marks_filter_codes(marks, &locator->codes);
	marks_filter_locations(marks, &locator->locations);
}

void python_locator_clear(struct python_locator *locator)
{
	drop_objects(locator, NULL);
	map_clear(&locator->codes);
	map_clear(&locator->locations);
}

static const struct python_code_object *find_object(struct python_locator *locator,
						    const struct python_interpreter *interpreter,
						    struct process *process, const struct captured_frame *frame)
{
	uint32_t stamp = python_code_object_is_static(interpreter, frame->code) ? 0 : frame->stamp;
	struct python_code_object *object = map_get_pointer(&locator->objects, frame->code, stamp), read;
	if (object || python_code_object_read(interpreter, process, frame->code, stamp, &read) < 0)
		return object;
	object = xcopy(&read, sizeof(read));
	map_put_pointer(&locator->objects, frame->code, stamp, object);
	locator->cached_bytes += object_bytes(object);
	return object;
}

/* A free-threaded build gives each thread a copy of the bytecode, to specialize. co_tlbc points to their count, which
 * their addresses follow. */
static uint64_t find_thread_bytecode(const struct python_layout *layout, const struct process *process,
				     const struct captured_frame *frame)
{
	uint64_t copies, bytecode;
	if (process_read(process, frame->code + layout->code.tlbc, &copies, sizeof(copies)) < 0)
		return 0;
	if (process_read(process, copies + (1 + frame->index) * sizeof(uint64_t), &bytecode, sizeof(bytecode)) < 0)
		return 0;
	return bytecode;
}

/* The byte offset of a frame's instruction, which is negative before the first has run; or NO_OFFSET. */
static int64_t find_offset(const struct python_layout *layout, const struct process *process,
			   const struct python_code_object *object, const struct captured_frame *frame)
{
	if (!python_layout_has_inline_frames(layout))
		return (int64_t)(int32_t)frame->instruction * (layout->minor == 9 ? 1 : PYTHON_CODE_UNIT_BYTES);
	int64_t offset = (int64_t)(frame->instruction - frame->code - layout->code.bytecode);
	/* A frame's index and its instruction change one after the other, so the index is only a second guess. */
	bool is_elsewhere = offset < -PYTHON_CODE_UNIT_BYTES || offset >= object->bytecode_bytes;
	if (is_elsewhere && layout->code.tlbc != CAPTURE_ABSENT)
		offset = (int64_t)(frame->instruction - find_thread_bytecode(layout, process, frame));
	return offset >= -PYTHON_CODE_UNIT_BYTES && offset < object->bytecode_bytes ? offset : NO_OFFSET;
}

static uint32_t locate_line(struct python_locator *locator, struct catalog *catalog,
			    const struct python_code_object *object, uint32_t line)
{
	uint32_t frame = catalog_frame(catalog, (struct inline_frame){ object->method, object->file, line, -1 });
	uint64_t known = map_get(&locator->locations, frame, 0);
	if (known)
		return (uint32_t)(known - 1);
	struct code *code = map_get_pointer(&locator->codes, object->method, 0);
	if (!code) {
		code = catalog_add_code(catalog, PYTHON_ORIGIN, object->method, 0, 0);
		map_put_pointer(&locator->codes, object->method, 0, code);
	}
	uint32_t location = catalog_add_location(catalog, (struct location){ code->id, 0, frame });
	map_put(&locator->locations, frame, 0, location + 1ULL);
	return location;
}

static uint64_t make_site(struct python_locator *locator, struct catalog *catalog,
			  const struct python_code_object *object, int64_t offset)
{
	uint32_t line = 0;
	if (offset != NO_OFFSET)
		line = offset < 0 ? object->first_line : python_line_table_find(&object->lines, (uint32_t)offset);
	bool is_before_start = object->bytecode_bytes > 0 && offset != NO_OFFSET && offset < object->first_traceable;
	return (uint64_t)locate_line(locator, catalog, object, line) << SITE_FLAG_BITS | SITE_IS_KNOWN |
	       (is_before_start ? SITE_IS_BEFORE_START : 0);
}

int python_locator_locate(struct python_locator *locator, const struct python_interpreter *interpreter,
			  struct process *process, const struct captured_frame *frame, uint32_t *ret)
{
	const struct python_layout *layout = interpreter->layout;
	if (locator->cached_bytes > MAX_CACHED_BYTES)
		drop_objects(locator, NULL);
	const struct python_code_object *object = find_object(locator, interpreter, process, frame);
	if (!object)
		return -ESTALE;
	/* f_lasti is an int, and other fields share its word. */
	uint64_t instruction =
		python_layout_has_inline_frames(layout) ? frame->instruction : (uint32_t)frame->instruction;
	uint64_t site = map_get(&locator->sites, (uintptr_t)object, instruction);
	if (site == 0) {
		int64_t offset = find_offset(layout, process, object, frame);
		site = make_site(locator, &process->context->catalog, object, offset);
		if (offset != NO_OFFSET) {
			map_put(&locator->sites, (uintptr_t)object, instruction, site);
			locator->cached_bytes += BYTES_PER_ENTRY;
		}
	}
	/* This also hides the "__init__" that 3.13 and later put below a constructor, to check what that returns. */
	if (site & SITE_IS_BEFORE_START && frame->owner != PYTHON_OWNED_BY_GENERATOR)
		return -ENOENT;
	*ret = (uint32_t)(site >> SITE_FLAG_BITS);
	return 0;
}
