#include "daemon/resolver/runtimes/hotspot/scopes.h"

#define MAX_SPAN_BYTES (16 * MIB)
#define MIN_SCOPE_DESC_BYTES 3

/* A PcDesc describes the instructions that end at its pc_offset, not those that start there. */
struct pc_desc {
	uint32_t pc_offset;
	uint32_t scope_decode_offset : 24; /* of the innermost ScopeDesc in scopes_data, or 0 if there is none */
	uint32_t flags : 8;
};

struct scope_desc {
	uint32_t decode_offset;
	uint32_t sender_decode_offset; /* of the caller's ScopeDesc, or 0 in the outermost method */
	int32_t bci;
	uint64_t method;
};

struct scopes {
	uint64_t method; /* the address of the nmethod's own Method, where every chain of ScopeDescs must end */
	uint8_t *buffer; /* holds the next two; NULL once they have been dropped */
	struct cursor data, metadata;
	size_t count;
	struct pc_desc pc_descs[];
};

static size_t span_bytes(struct span span)
{
	return span.end - span.begin;
}

/* Returns the number of PcDescs, or 0 if they are malformed. Their fields are ints in every release. */
static size_t parse_pc_descs(const struct vm *vm, struct cursor input, struct pc_desc *ret)
{
	const __typeof__(vm->layout.pc_desc) *fields = &vm->layout.pc_desc;
	struct cursor entry;
	size_t count = 0;
	/* The first PcDesc is a sentinel with offset -1. Anything else means that this memory holds no PcDescs. */
	if (cursor_take(&input, fields->bytes, &entry) < 0 || (int32_t)vm_field_get(fields->pc_offset, entry) != -1)
		return 0;
	for (uint32_t last = 0; cursor_take(&input, fields->bytes, &entry) == 0;) {
		uint32_t pc_offset, scope, flags = 0;
		if (cursor_peek(entry, fields->pc_offset.place, &pc_offset) < 0 || pc_offset < last)
			return 0;
		if (cursor_peek(entry, fields->scope_decode_offset.place, &scope) < 0)
			return 0;
		if (fields->flags.width)
			cursor_peek(entry, fields->flags.place, &flags);
		ret[count++] = (struct pc_desc){ pc_offset, scope < MAX_SPAN_BYTES ? scope : 0, (uint8_t)flags };
		last = pc_offset;
	}
	return input.left == 0 ? count : 0;
}

static bool copy_scope_descs(const struct vm *vm, const struct scope_spans *spans, struct vm_copy copy,
			     struct scopes *scopes)
{
	size_t data_bytes = span_bytes(spans->scopes_data), metadata_bytes = span_bytes(spans->metadata);
	if (data_bytes > MAX_SPAN_BYTES || metadata_bytes > MAX_SPAN_BYTES)
		return false;
	scopes->buffer = xreallocarray(NULL, metadata_bytes + data_bytes, 1);
	scopes->metadata = cursor_of(scopes->buffer, metadata_bytes);
	scopes->data = cursor_of(scopes->buffer + metadata_bytes, data_bytes);
	if (vm_copy_read(vm, copy, spans->metadata.begin, scopes->buffer, metadata_bytes) < 0)
		return false;
	return vm_copy_read(vm, copy, spans->scopes_data.begin, scopes->buffer + metadata_bytes, data_bytes) == 0;
}

/* The PcDescs and the ScopeDescs are neighbours in every release, and up to JDK 21 the metadata is too. */
static struct span join_spans(const struct scope_spans *spans)
{
	struct span joined = { MIN(spans->scopes_pcs.begin, spans->scopes_data.begin),
			       MAX(spans->scopes_pcs.end, spans->scopes_data.end) };
	if (spans->metadata.end == joined.begin)
		joined.begin = spans->metadata.begin;
	return joined;
}

struct scopes *scopes_read(const struct vm *vm, const struct scope_spans *spans, uint64_t method, struct vm_copy copy)
{
	struct span joined = join_spans(spans);
	struct cursor bytes, pcs = { 0 };
	_cleanup_free_ uint8_t *buffer = NULL;
	if (span_bytes(joined) <= 3 * MAX_SPAN_BYTES &&
	    vm_copy_find(copy, joined.begin, span_bytes(joined), &bytes) < 0) {
		buffer = xreallocarray(NULL, span_bytes(joined), 1);
		bytes = cursor_of(buffer, process_read_some(vm->process, joined.begin, buffer, span_bytes(joined)));
		copy = (struct vm_copy){ joined.begin, bytes };
	}
	vm_copy_find(copy, spans->scopes_pcs.begin, span_bytes(spans->scopes_pcs), &pcs);

	size_t room = pcs.left / vm->layout.pc_desc.bytes;
	struct scopes *scopes = xreallocarray(NULL, sizeof(*scopes) + room * sizeof(*scopes->pc_descs), 1);
	*scopes = (struct scopes){ .method = method };
	scopes->count = parse_pc_descs(vm, pcs, scopes->pc_descs);
	if (scopes->count == 0 || !copy_scope_descs(vm, spans, copy, scopes))
		scopes_invalidate(scopes);
	return scopes;
}

void scopes_drop_scope_descs(struct scopes *scopes)
{
	free(take_ptr(scopes->buffer));
	scopes->data = scopes->metadata = (struct cursor){ 0 };
}

void scopes_invalidate(struct scopes *scopes)
{
	scopes_drop_scope_descs(scopes);
	scopes->count = 0;
}

bool scopes_lack_scope_descs(const struct scopes *scopes)
{
	return scopes->count > 0 && !scopes->buffer;
}

size_t scopes_droppable_bytes(const struct scopes *scopes)
{
	return scopes->data.left + scopes->metadata.left;
}

void scopes_free(struct scopes *scopes)
{
	if (scopes)
		free(scopes->buffer);
	free(scopes);
}

static int decode_scope_desc(const struct vm *vm, const struct scopes *scopes, uint32_t offset, struct scope_desc *ret)
{
	struct cursor input = scopes->data;
	uint32_t sender, method_index, bci_plus_one;
	if (cursor_skip(&input, offset) < 0)
		return -EBADMSG;
	/* A caller's ScopeDesc is written before its callee's. Requiring that rules out loops in a damaged chain. */
	if (vm_read_unsigned5(vm, &input, &sender) < 0 || sender >= offset)
		return -EBADMSG;
	/* Indices into the metadata start at 1; 0 stands for a null pointer. */
	if (vm_read_unsigned5(vm, &input, &method_index) < 0 || method_index == 0)
		return -EBADMSG;
	if (vm_read_unsigned5(vm, &input, &bci_plus_one) < 0)
		return -EBADMSG;
	if (cursor_peek(scopes->metadata, (method_index - 1ULL) * sizeof(uint64_t), &ret->method) < 0)
		return -EBADMSG;
	ret->decode_offset = offset;
	ret->sender_decode_offset = sender;
	ret->bci = (int32_t)(bci_plus_one - 1);
	return 0;
}

/* A table with a zeroed number for each ScopeDesc, for the caller to free. */
static uint32_t *new_numbers(const struct scopes *scopes)
{
	return xcalloc(scopes->data.left / MIN_SCOPE_DESC_BYTES + 1, sizeof(uint32_t));
}

/* A ScopeDesc's number in such a table, or 0 if there is no table. */
static uint32_t number_of(const struct scopes *scopes, const uint32_t *numbers, uint32_t decode_offset)
{
	return numbers && decode_offset < scopes->data.left ? numbers[decode_offset / MIN_SCOPE_DESC_BYTES] : 0;
}

/* The catalog's inline frame for a ScopeDesc, or 0 if its chain of callers is malformed. A frame needs its parent's id,
 * so this decodes outwards as far as the first ScopeDesc that has a frame in `frames`, which may be NULL, and then adds
 * frames inwards. */
static uint32_t frame_of(const struct scopes *scopes, struct method_cache *methods, uint32_t *frames,
			 uint32_t decode_offset)
{
	struct scope_desc chain[MAX_INLINE_DEPTH];
	size_t depth = 0;
	uint32_t frame = 0;
	while (decode_offset != 0) {
		frame = number_of(scopes, frames, decode_offset);
		if (frame)
			break;
		if (depth == ARRAY_SIZE(chain))
			return 0;
		if (decode_scope_desc(methods->vm, scopes, decode_offset, &chain[depth]) < 0)
			return 0;
		decode_offset = chain[depth++].sender_decode_offset;
	}
	if (depth > 0 && frame == 0 && chain[depth - 1].method != scopes->method)
		return 0;
	while (depth-- > 0) {
		const struct java_method *method = method_cache_get(methods, chain[depth].method);
		if (!method || chain[depth].bci >= (int32_t)MAX(method->code_size, 1))
			return 0;
		frame = java_method_frame(methods->vm, method, chain[depth].bci, frame);
		if (frames)
			frames[chain[depth].decode_offset / MIN_SCOPE_DESC_BYTES] = frame;
	}
	return frame;
}

uint32_t scopes_frame_at(const struct scopes *scopes, struct method_cache *methods, uint64_t offset)
{
	size_t index = partition_point(scopes->pc_descs, scopes->count, it->pc_offset <= offset);
	return index < scopes->count ? frame_of(scopes, methods, NULL, scopes->pc_descs[index].scope_decode_offset) : 0;
}

bool scopes_has_pc_desc(const struct scopes *scopes, uint64_t offset)
{
	size_t index = partition_point(scopes->pc_descs, scopes->count, it->pc_offset < offset);
	return index < scopes->count && scopes->pc_descs[index].pc_offset == offset;
}

size_t scopes_count(const struct scopes *scopes)
{
	size_t count = 0;
	for (size_t i = 0; i < scopes->count; i++)
		count += scopes->pc_descs[i].scope_decode_offset != 0;
	return count;
}

void scopes_add_lines(const struct scopes *scopes, struct method_cache *methods, struct code *code)
{
	_cleanup_free_ uint32_t *frames = new_numbers(scopes);
	for (size_t i = 0; i < scopes->count; i++)
		code_add_line(code, i > 0 ? scopes->pc_descs[i - 1].pc_offset : 0,
			      frame_of(scopes, methods, frames, scopes->pc_descs[i].scope_decode_offset));
}

/* Adds a chain that frame_of() has accepted to a table, and returns the index of its innermost scope. `indices` holds
 * those of the ScopeDescs that were added before. */
static uint32_t add_chain(struct scope_table *table, uint32_t *indices, const uint32_t *frames, const struct vm *vm,
			  const struct scopes *scopes, uint32_t decode_offset)
{
	struct scope_desc chain[MAX_INLINE_DEPTH];
	size_t depth = 0;
	uint32_t index = 0;
	while (decode_offset != 0) {
		index = number_of(scopes, indices, decode_offset);
		if (index)
			break;
		if (depth == ARRAY_SIZE(chain) || decode_scope_desc(vm, scopes, decode_offset, &chain[depth]) < 0)
			return 0;
		decode_offset = chain[depth++].sender_decode_offset;
	}
	while (depth-- > 0) {
		uint32_t frame = number_of(scopes, frames, chain[depth].decode_offset);
		vec_add(&table->scopes, { chain[depth].method, chain[depth].bci, frame, index });
		index = (uint32_t)table->scopes.count - 1;
		indices[chain[depth].decode_offset / MIN_SCOPE_DESC_BYTES] = index;
	}
	return index;
}

struct scope_table *scope_table_new(const struct scopes *scopes, struct method_cache *methods)
{
	struct scope_table *table = xcalloc(1, sizeof(*table));
	_cleanup_free_ uint32_t *frames = new_numbers(scopes), *indices = new_numbers(scopes);
	vec_add(&table->scopes, { 0 });
	for (const struct pc_desc *desc = scopes->pc_descs; desc < scopes->pc_descs + scopes->count; desc++) {
		uint32_t scope = 0;
		if (frame_of(scopes, methods, frames, desc->scope_decode_offset))
			scope = add_chain(table, indices, frames, methods->vm, scopes, desc->scope_decode_offset);
		vec_add(&table->records, { desc->pc_offset, desc->flags, scope });
	}
	return table;
}

void scope_table_free(struct scope_table *table)
{
	if (!table)
		return;
	vec_free(&table->records);
	vec_free(&table->scopes);
	free(table);
}

const struct scope_record *scope_table_find(const struct scope_table *table, uint64_t offset)
{
	size_t index = vec_partition_point(&table->records, it->pc_offset < offset);
	bool is_found = index < table->records.count && table->records.items[index].pc_offset == offset;
	return is_found ? &table->records.items[index] : NULL;
}

const struct scope_record *scope_table_after(const struct scope_table *table, uint64_t offset)
{
	size_t index = vec_partition_point(&table->records, it->pc_offset <= offset);
	return index < table->records.count ? &table->records.items[index] : NULL;
}
