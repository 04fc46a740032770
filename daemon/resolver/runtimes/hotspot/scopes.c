#include "daemon/resolver/runtimes/hotspot/scopes.h"

#include "daemon/resolver/runtimes/hotspot/java_method.h"

#define MAX_PART_BYTES (16 * MIB)

/* It describes the code that ends at its offset. */
struct pc_record {
	uint32_t offset, scope;
};

struct scopes {
	VEC(struct pc_record) records;
	byte_vec data, metadata;
	struct map frames; /* by the offset of the scope */
};

struct span {
	uint64_t begin, end;
};

static bool copy_span(const struct vm *vm, struct span span, byte_vec *ret)
{
	if (span.end - span.begin > MAX_PART_BYTES)
		return false;
	vec_reserve(ret, span.end - span.begin);
	ret->count = span.end - span.begin;
	return process_read(vm->process, span.begin, ret->items, ret->count) == 0;
}

/* Newer releases keep these parts outside the code cache. */
static void find_parts(const struct vm *vm, const struct blob *blob, struct span *records, struct span *data,
		       struct span *metadata)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	uint64_t base = fields->side.width ? blob_field(blob, fields->side) : blob->address;
	data->begin = fields->scopes.width ? blob_field(blob, fields->scopes)
					   : base + blob_field(blob, fields->scopes_offset);
	records->begin = base + blob_field(blob, fields->pcs_offset);
	data->end = fields->side.width ? base + blob_field(blob, fields->side_size) : records->begin;
	records->end = fields->side.width ? data->begin : base + blob_field(blob, fields->pcs_end_offset);

	if (fields->mutable_side.width) {
		uint64_t side = blob_field(blob, fields->mutable_side);
		*metadata = (struct span){ side + blob_field(blob, fields->relocation_size),
					   side + blob_field(blob, fields->mutable_side_size) };
	} else if (fields->side.width) {
		*metadata = (struct span){ blob->address + blob_field(blob, vm->layout.blob.data_offset) +
						   blob_field(blob, fields->metadata_offset),
					   blob->end };
	} else {
		*metadata = (struct span){ blob->address + blob_field(blob, fields->metadata_offset), data->begin };
	}
}

static bool read_records(const struct vm *vm, const byte_vec *bytes, struct scopes *scopes)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	struct cursor input = cursor_of(bytes->items, bytes->count), entry;
	if (cursor_take(&input, fields->pc_bytes, &entry) < 0 || (int32_t)vm_field_get(fields->pc_offset, entry) != -1)
		return false;
	for (uint32_t last = 0; cursor_take(&input, fields->pc_bytes, &entry) == 0;) {
		struct pc_record record = { (uint32_t)vm_field_get(fields->pc_offset, entry),
					    (uint32_t)vm_field_get(fields->pc_scope, entry) };
		if (record.offset < last)
			return false;
		last = vec_add(&scopes->records, record)->offset;
	}
	return input.left == 0;
}

static struct scopes *scopes_of(const struct vm *vm, struct blob *blob)
{
	if (blob->scopes)
		return blob->scopes;
	struct scopes *scopes = blob->scopes = xcalloc(1, sizeof(*scopes));
	struct span records, data, metadata;
	_cleanup_vec_ byte_vec bytes = { 0 };
	find_parts(vm, blob, &records, &data, &metadata);
	if (!blob->is_nmethod || !copy_span(vm, records, &bytes) || !read_records(vm, &bytes, scopes) ||
	    !copy_span(vm, data, &scopes->data) || !copy_span(vm, metadata, &scopes->metadata) ||
	    !blob_is_intact(vm, blob))
		vec_free(&scopes->records);
	return scopes;
}

static void forget_frames(struct scopes *scopes)
{
	vec_free(&scopes->data);
	vec_free(&scopes->metadata);
	map_clear(&scopes->frames);
}

void scopes_free(struct scopes *scopes)
{
	if (!scopes)
		return;
	vec_free(&scopes->records);
	forget_frames(scopes);
	free(scopes);
}

struct scope {
	uint32_t offset, bytecode;
	uint64_t method;
};

/* Returns the offset of the caller's scope, which is 0 for the outermost, or -EBADMSG. */
static int64_t read_scope(const struct vm *vm, const struct scopes *scopes, uint32_t offset, struct scope *ret)
{
	struct cursor input = cursor_of(scopes->data.items, scopes->data.count);
	uint32_t caller, index, bytecode_plus_one;
	if (cursor_skip(&input, offset) < 0 || vm_read_number(vm, &input, &caller) < 0 ||
	    vm_read_number(vm, &input, &index) < 0 || vm_read_number(vm, &input, &bytecode_plus_one) < 0 ||
	    caller >= offset || index == 0 ||
	    cursor_peek(cursor_of(scopes->metadata.items, scopes->metadata.count), (index - 1ULL) * sizeof(uint64_t),
			&ret->method) < 0)
		return -EBADMSG;
	ret->offset = offset;
	/* One below zero is the method's entry; Graal has further such marks. */
	ret->bytecode = (int32_t)bytecode_plus_one > 0 ? bytecode_plus_one - 1 : 0;
	return caller;
}

static uint32_t frame_of(struct vm *vm, struct blob *blob, uint32_t innermost)
{
	struct scopes *scopes = blob->scopes;
	struct scope chain[MAX_INLINE_DEPTH];
	size_t depth = 0;
	uint32_t frame = 0;
	for (int64_t offset = innermost;
	     offset != 0 && !(frame = (uint32_t)map_get(&scopes->frames, (uint64_t)offset, 0)); depth++) {
		offset = depth < ARRAY_SIZE(chain) ? read_scope(vm, scopes, (uint32_t)offset, &chain[depth]) : -E2BIG;
		if (offset < 0)
			return 0;
	}
	if (depth > 0 && frame == 0 && chain[depth - 1].method != blob_field(blob, vm->layout.nmethod.method))
		return 0;
	while (depth-- > 0) {
		const struct java_method *method = java_method_get(vm, chain[depth].method);
		if (!method || chain[depth].bytecode >= MAX(method->bytecode_count, 1))
			return 0;
		frame = java_method_frame(vm, method, chain[depth].bytecode, frame);
		map_put(&scopes->frames, chain[depth].offset, 0, frame);
	}
	return frame;
}

uint32_t scopes_frame_at(struct vm *vm, struct blob *blob, uint64_t offset)
{
	const struct scopes *scopes = scopes_of(vm, blob);
	size_t index = vec_partition_point(&scopes->records, it->offset <= offset), known = scopes->frames.count;
	uint32_t frame = index < scopes->records.count ? frame_of(vm, blob, scopes->records.items[index].scope) : 0;
	/* Its methods are alive only for as long as it is. */
	if (scopes->frames.count > known && !blob_is_intact(vm, blob)) {
		vec_free(&blob->scopes->records);
		return 0;
	}
	return frame;
}

bool scopes_has_record(struct vm *vm, struct blob *blob, uint64_t offset)
{
	const struct scopes *scopes = scopes_of(vm, blob);
	size_t index = vec_partition_point(&scopes->records, it->offset < offset);
	return index < scopes->records.count && scopes->records.items[index].offset == offset;
}

void scopes_add_lines(struct vm *vm, struct blob *blob, struct code *code)
{
	const struct scopes *scopes = scopes_of(vm, blob);
	uint32_t start = 0;
	process_cache_reads(vm->process);
	vec_foreach(record, &scopes->records) {
		code_add_line(code, start, frame_of(vm, blob, record->scope));
		start = record->offset;
	}
	process_uncache_reads(vm->process);
	forget_frames(blob->scopes);
	if (!blob_is_intact(vm, blob))
		code->line_offsets.count = code->line_frames.count = blob->scopes->records.count = 0;
}
