#include "daemon/resolver/runtimes/hotspot/scopes.h"

#define MAX_SPAN_BYTES (16 * MIB)

/* A PcDesc describes the instructions that end at its pc_offset, not those that start there. */
struct pc_desc {
	uint32_t pc_offset;
	uint32_t scope_decode_offset; /* of the innermost ScopeDesc in scopes_data, or 0 if there is none */
	uint32_t flags;
};

struct scope_desc {
	uint32_t decode_offset;
	uint32_t sender_decode_offset; /* of the caller's ScopeDesc, or 0 in the outermost method */
	int32_t bci;
	uint64_t method;
};

struct scopes {
	uint64_t method; /* the address of the nmethod's own Method, where every chain of ScopeDescs must end */
	VEC(struct pc_desc) pc_descs;
	byte_vec data, metadata;
	struct map frames; /* the catalog's inline frame for each ScopeDesc decoded so far, by its decode offset */
};

static bool copy_span(const struct vm *vm, struct span span, byte_vec *ret)
{
	if (span.end - span.begin > MAX_SPAN_BYTES)
		return false;
	vec_reserve(ret, span.end - span.begin);
	ret->count = span.end - span.begin;
	return process_read(vm->process, span.begin, ret->items, ret->count) == 0;
}

static bool parse_pc_descs(const struct vm *vm, struct cursor input, struct scopes *scopes)
{
	const __typeof__(vm->layout.pc_desc) *fields = &vm->layout.pc_desc;
	struct cursor entry;
	if (cursor_take(&input, fields->bytes, &entry) < 0)
		return false;
	/* The first PcDesc is a sentinel with offset -1. Anything else means that this memory holds no PcDescs. */
	if ((int32_t)vm_field_get(fields->pc_offset, entry) != -1)
		return false;
	for (uint32_t last = 0; cursor_take(&input, fields->bytes, &entry) == 0;) {
		struct pc_desc desc = { (uint32_t)vm_field_get(fields->pc_offset, entry),
					(uint32_t)vm_field_get(fields->scope_decode_offset, entry),
					(uint32_t)vm_field_get(fields->flags, entry) };
		if (desc.pc_offset < last)
			return false;
		vec_add(&scopes->pc_descs, desc);
		last = desc.pc_offset;
	}
	return input.left == 0;
}

static bool read_spans(const struct vm *vm, const struct scope_spans *spans, struct scopes *scopes)
{
	_cleanup_vec_ byte_vec pcs = { 0 };
	if (!copy_span(vm, spans->scopes_pcs, &pcs))
		return false;
	if (!parse_pc_descs(vm, cursor_of(pcs.items, pcs.count), scopes))
		return false;
	if (!copy_span(vm, spans->scopes_data, &scopes->data))
		return false;
	return copy_span(vm, spans->metadata, &scopes->metadata);
}

struct scopes *scopes_read(const struct vm *vm, const struct scope_spans *spans, uint64_t method)
{
	struct scopes *scopes = xcalloc(1, sizeof(*scopes));
	scopes->method = method;
	if (!read_spans(vm, spans, scopes))
		scopes_invalidate(scopes);
	return scopes;
}

void scopes_invalidate(struct scopes *scopes)
{
	vec_free(&scopes->pc_descs);
}

static void free_scope_descs(struct scopes *scopes)
{
	vec_free(&scopes->data);
	vec_free(&scopes->metadata);
	map_clear(&scopes->frames);
}

void scopes_free(struct scopes *scopes)
{
	if (!scopes)
		return;
	vec_free(&scopes->pc_descs);
	free_scope_descs(scopes);
	free(scopes);
}

static int decode_scope_desc(const struct vm *vm, const struct scopes *scopes, uint32_t offset, struct scope_desc *ret)
{
	struct cursor input = cursor_of(scopes->data.items, scopes->data.count);
	struct cursor metadata = cursor_of(scopes->metadata.items, scopes->metadata.count);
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
	if (cursor_peek(metadata, (method_index - 1ULL) * sizeof(uint64_t), &ret->method) < 0)
		return -EBADMSG;
	ret->decode_offset = offset;
	ret->sender_decode_offset = sender;
	ret->bci = (int32_t)(bci_plus_one - 1);
	return 0;
}

/* The catalog's inline frame for a ScopeDesc, or 0 if its chain of callers is malformed. A frame needs its parent's id,
 * so this decodes outwards as far as the first ScopeDesc that has a frame, and then adds frames inwards. */
static uint32_t frame_of(struct scopes *scopes, struct method_cache *methods, uint32_t decode_offset)
{
	struct scope_desc chain[MAX_INLINE_DEPTH];
	size_t depth = 0;
	uint32_t frame = 0;
	while (decode_offset != 0) {
		frame = (uint32_t)map_get(&scopes->frames, decode_offset, 0);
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
		map_put(&scopes->frames, chain[depth].decode_offset, 0, frame);
	}
	return frame;
}

uint32_t scopes_frame_at(struct scopes *scopes, struct method_cache *methods, uint64_t offset, bool *ret_is_new)
{
	size_t index = vec_partition_point(&scopes->pc_descs, it->pc_offset <= offset), known = scopes->frames.count;
	uint32_t frame = 0;
	if (index < scopes->pc_descs.count)
		frame = frame_of(scopes, methods, scopes->pc_descs.items[index].scope_decode_offset);
	*ret_is_new = scopes->frames.count > known;
	return frame;
}

bool scopes_has_pc_desc(const struct scopes *scopes, uint64_t offset)
{
	size_t index = vec_partition_point(&scopes->pc_descs, it->pc_offset < offset);
	return index < scopes->pc_descs.count && scopes->pc_descs.items[index].pc_offset == offset;
}

size_t scopes_count(const struct scopes *scopes)
{
	size_t count = 0;
	vec_foreach(desc, &scopes->pc_descs)
		count += desc->scope_decode_offset != 0;
	return count;
}

void scopes_add_lines(struct scopes *scopes, struct method_cache *methods, struct code *code)
{
	uint32_t start = 0;
	process_cache_reads(methods->vm->process);
	vec_foreach(desc, &scopes->pc_descs) {
		code_add_line(code, start, frame_of(scopes, methods, desc->scope_decode_offset));
		start = desc->pc_offset;
	}
	process_uncache_reads(methods->vm->process);
	free_scope_descs(scopes);
}

/* Adds a chain that frame_of() has accepted to a table, and returns the index of its innermost scope. `indices` holds
 * those of the ScopeDescs that were added before, by decode offset. */
static uint32_t add_chain(struct scope_table *table, struct map *indices, const struct vm *vm,
			  const struct scopes *scopes, uint32_t decode_offset)
{
	struct scope_desc chain[MAX_INLINE_DEPTH];
	size_t depth = 0;
	uint32_t index = 0;
	while (decode_offset != 0) {
		index = (uint32_t)map_get(indices, decode_offset, 0);
		if (index)
			break;
		if (depth == ARRAY_SIZE(chain) || decode_scope_desc(vm, scopes, decode_offset, &chain[depth]) < 0)
			return 0;
		decode_offset = chain[depth++].sender_decode_offset;
	}
	while (depth-- > 0) {
		uint32_t frame = (uint32_t)map_get(&scopes->frames, chain[depth].decode_offset, 0);
		vec_add(&table->scopes, { chain[depth].method, chain[depth].bci, frame, index });
		index = (uint32_t)table->scopes.count - 1;
		map_put(indices, chain[depth].decode_offset, 0, index);
	}
	return index;
}

struct scope_table *scope_table_new(struct scopes *scopes, struct method_cache *methods)
{
	struct scope_table *table = xcalloc(1, sizeof(*table));
	struct map indices = { 0 };
	vec_add(&table->scopes, { 0 });
	vec_foreach(desc, &scopes->pc_descs) {
		uint32_t scope = 0;
		if (frame_of(scopes, methods, desc->scope_decode_offset))
			scope = add_chain(table, &indices, methods->vm, scopes, desc->scope_decode_offset);
		vec_add(&table->records, { desc->pc_offset, desc->flags, scope });
	}
	map_clear(&indices);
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
