#include "daemon/resolver/runtimes/hotspot/blob.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/live_code.h"

#define MAX_COMP_LEVEL 4
#define MAX_COPY_BYTES (64 * KIB) /* of a larger blob, the further parts are read one by one */

/* Gives the header of the blob in a copy of a HeapBlock. Returns false if that block is free: a freed block keeps its
 * bytes in the segment map, so only HeapBlock::Header::_used tells. */
static bool find_header(const struct vm *vm, struct cursor block, struct cursor *ret)
{
	if ((uint8_t)vm_field_get(vm->layout.heap_block.used, block) != 1)
		return false;
	if (cursor_skip(&block, vm->layout.heap_block.bytes) < 0 || block.left == 0)
		return false;
	*ret = cursor_of(block.at, MIN(block.left, vm->layout.nmethod.bytes));
	return true;
}

/* An address that some releases store as a pointer, and others as an offset from `base`. Returns 0 if neither field
 * exists. */
static uint64_t address_in(const struct blob *blob, struct vm_field pointer, struct vm_field offset, uint64_t base)
{
	if (pointer.width)
		return blob_field(blob, pointer);
	return offset.width ? base + blob_field(blob, offset) : 0;
}

static void read_landmarks(const struct vm *vm, struct blob *blob)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	const struct vm_field none = { 0 };
	uint64_t *landmarks = blob->landmarks;
	landmarks[LANDMARK_ENTRY] = address_in(blob, fields->entry_point, fields->entry_offset, blob->code_begin);
	landmarks[LANDMARK_VERIFIED_ENTRY] =
		address_in(blob, fields->verified_entry_point, fields->verified_entry_offset, blob->code_begin);
	landmarks[LANDMARK_OSR_ENTRY] = blob->osr_bci < 0 ? 0 : blob_field(blob, fields->osr_entry_point);
	landmarks[LANDMARK_STUB_CODE] = address_in(blob, none, fields->stub_offset, blob->address);
	landmarks[LANDMARK_EXCEPTION_HANDLER] = address_in(blob, none, fields->exception_offset, blob->address);
	landmarks[LANDMARK_DEOPT_HANDLER] =
		address_in(blob, fields->deopt_handler_begin, fields->deopt_handler_offset, blob->address);
	landmarks[LANDMARK_DEOPT_MH_HANDLER] =
		address_in(blob, fields->deopt_mh_handler_begin, fields->deopt_mh_handler_offset, blob->address);
	/* HotSpot marks an absent landmark with null, or with an offset of 0 or -1. All lie outside the code. */
	for (size_t i = 0; i < LANDMARK_COUNT; i++)
		if (landmarks[i] < blob->code_begin || landmarks[i] >= blob->code_end)
			landmarks[i] = 0;
}

static enum compiler find_compiler(const struct vm *vm, const struct blob *blob)
{
	if (blob->comp_level < MAX_COMP_LEVEL)
		return blob->comp_level ? COMPILER_C1 : COMPILER_UNKNOWN;
	if (!vm->layout.has_jvmci)
		return COMPILER_C2;
	uint64_t type = blob_field(blob, vm->layout.nmethod.compiler_type);
	if (type == COMPILER_C2 || type == COMPILER_JVMCI)
		return (enum compiler)type;
	return vm->layout.has_graal ? COMPILER_JVMCI : COMPILER_UNKNOWN;
}

static bool read_nmethod(struct method_cache *methods, struct blob *blob)
{
	const struct vm *vm = methods->vm;
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	blob->compile_id = (uint32_t)blob_field(blob, fields->compile_id);
	blob->comp_level = (uint8_t)blob_field(blob, fields->comp_level);
	blob->osr_bci = (int32_t)blob_field(blob, fields->entry_bci);
	blob->compiler = find_compiler(vm, blob);
	read_landmarks(vm, blob);
	/* The nmethod may be newer than the sample, and its Method may have replaced another at the same address. */
	if (methods->sample_ns)
		method_cache_doubt(methods, blob_field(blob, fields->method));
	/* A dead nmethod has a null _method, and one under construction a negative _state. Neither can be running. */
	const struct java_method *method = method_cache_get(methods, blob_field(blob, fields->method));
	if (!method || blob->comp_level > MAX_COMP_LEVEL || (int8_t)blob_field(blob, fields->state) < 0)
		return false;
	blob->method = method->method;
	blob->name = method->name;
	return true;
}

/* Makes a blob of the header in a copy of a HeapBlock. Returns NULL unless its code contains the address. */
static struct blob *parse_header(struct blob_reader *reader, struct vm_copy block, uint64_t address)
{
	const struct vm *vm = reader->methods->vm;
	const struct vm_layout *layout = &vm->layout;
	struct cursor header;
	if (!find_header(vm, block.bytes, &header))
		return NULL;
	_cleanup_(blob_freep) struct blob *blob = xcalloc(1, sizeof(*blob));
	blob->address = block.address + layout->heap_block.bytes;
	blob->header = (byte_vec){ xcopy(header.at, header.left), header.left, header.left };
	uint64_t size = blob_field(blob, layout->blob.size), frame_words = blob_field(blob, layout->blob.frame_size);
	blob->end = blob->address + size;
	blob->code_begin = address_in(blob, layout->blob.code_begin, layout->blob.code_offset, blob->address);
	blob->code_end = address_in(blob, layout->blob.code_end, layout->blob.data_offset, blob->address);
	blob->frame_bytes = frame_words < MIB ? (uint32_t)(frame_words * sizeof(uint64_t)) : 0;
	if (size > MAX_BLOB_BYTES || blob->code_begin <= blob->address || address < blob->code_begin ||
	    address >= blob->code_end || blob->code_end > blob->end)
		return NULL;

	char name[128] = "nmethod";
	uint64_t name_address = blob_field(blob, layout->blob.name);
	bool is_known = name_address && name_address == reader->nmethod_name;
	if (!is_known && !vm_read_text(vm->process, name_address, name, sizeof(name)))
		return NULL;
	if (streq(name, "nmethod"))
		reader->nmethod_name = name_address;
	blob->is_nmethod = streq(name, "nmethod") || streq(name, "native nmethod");
	if (!blob->is_nmethod)
		blob->name = catalog_string(vm->catalog, name);
	return take_ptr(blob);
}

/* Copies up to max_bytes of the HeapBlock around an address, but at least its blob's header, and parses that.
 *
 * An old copy of the segment map is good enough to find an nmethod, whose header proves what it is. If it leads to
 * anything else, the map is read again. */
static struct blob *find_blob(struct blob_reader *reader, uint64_t address, size_t max_bytes, byte_vec *buffer)
{
	struct vm *vm = reader->methods->vm;
	uint64_t header_bytes = vm->layout.heap_block.bytes + vm->layout.nmethod.bytes, now = now_ns();
	const uint64_t since_ns[] = { vm->epoch_changed_ns, now };
	for (size_t i = 0; i < ARRAY_SIZE(since_ns); i++) {
		struct heap_block block;
		if (!segment_maps_find(&reader->segment_maps, vm, address, since_ns[i], max_bytes, &block))
			continue;
		size_t size = MAX(MIN(block.end - block.address, max_bytes), header_bytes);
		buffer->count = 0;
		vec_reserve(buffer, size);
		buffer->count = process_read_some(vm->process, block.address, buffer->items, size);
		struct vm_copy copy = { block.address, cursor_of(buffer->items, buffer->count) };
		struct blob *blob = parse_header(reader, copy, address);
		if (block.seen_ns >= now || (blob && blob->is_nmethod))
			return blob;
		blob_free(blob);
	}
	return NULL;
}

static struct scopes *read_scopes(const struct vm *vm, const struct blob *blob, struct vm_copy copy)
{
	struct scope_spans spans = blob_scope_spans(vm, blob);
	return scopes_read(vm, &spans, blob_field(blob, vm->layout.nmethod.method), copy);
}

struct blob *blob_read(struct blob_reader *reader, uint64_t address)
{
	struct vm *vm = reader->methods->vm;
	vm->last_nmethod = (struct vm_copy){ 0 };
	_cleanup_(blob_freep) struct blob *blob = find_blob(reader, address, MAX_COPY_BYTES, &reader->buffer);
	if (!blob || !blob->is_nmethod)
		return take_ptr(blob);
	if (!read_nmethod(reader->methods, blob))
		return NULL;
	struct vm_copy copy = { blob->address - vm->layout.heap_block.bytes,
				cursor_of(reader->buffer.items, reader->buffer.count) };
	blob->scopes = read_scopes(vm, blob, copy);
	/* This one check covers the copy, the Method and the debug information. */
	if (!blob_is_intact(vm, blob))
		return NULL;
	vm->last_nmethod = copy;
	vm->scope_desc_bytes += scopes_droppable_bytes(blob->scopes);
	return take_ptr(blob);
}

struct blob *blob_read_header(struct blob_reader *reader, uint64_t address)
{
	_cleanup_vec_ byte_vec buffer = { 0 };
	_cleanup_(blob_freep) struct blob *blob = find_blob(reader, address, 0, &buffer);
	if (!blob || !blob->is_nmethod)
		return take_ptr(blob);
	return read_nmethod(reader->methods, blob) && blob_is_intact(reader->methods->vm, blob) ? take_ptr(blob) : NULL;
}

void blob_reader_clear(struct blob_reader *reader)
{
	segment_maps_clear(&reader->segment_maps);
	vec_free(&reader->buffer);
}

bool blob_is_intact(const struct vm *vm, const struct blob *blob)
{
	const struct vm_layout *layout = &vm->layout;
	const struct vm_field identity[] = { layout->blob.name, layout->blob.size, layout->nmethod.compile_id,
					     layout->nmethod.method, layout->nmethod.immutable_data };
	uint8_t block[2 * MAX_STRUCTURE_BYTES];
	size_t size = process_read_some(vm->process, blob->address - layout->heap_block.bytes, block,
					layout->heap_block.bytes + layout->nmethod.bytes);
	struct cursor header;
	if (!find_header(vm, cursor_of(block, size), &header))
		return false;
	size_t count = blob->is_nmethod ? ARRAY_SIZE(identity) : 2; /* other blobs have only a name and a size */
	for (size_t i = 0; i < count; i++)
		if (vm_field_get(identity[i], header) != blob_field(blob, identity[i]))
			return false;
	return true;
}

void blob_free(struct blob *blob)
{
	if (!blob)
		return;
	scopes_free(blob->scopes);
	scope_table_free(blob->scope_table);
	map_clear(&blob->unwind_facts);
	map_clear(&blob->call_sites);
	vec_free(&blob->header);
	free(blob);
}

/* Up to JDK 21 the PcDescs and ScopeDescs lie inside the blob. From JDK 23 they are in the nmethod's immutable data, on
 * the C heap, and in the opposite order. */
static void find_scopes(const struct vm *vm, const struct blob *blob, struct span *ret_pcs, struct span *ret_data)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	uint64_t base = fields->immutable_data.width ? blob_field(blob, fields->immutable_data) : blob->address;
	uint64_t pcs = base + blob_field(blob, fields->scopes_pcs_offset);
	uint64_t data = address_in(blob, fields->scopes_data_begin, fields->scopes_data_offset, base);
	if (fields->immutable_data.width) {
		*ret_pcs = (struct span){ pcs, data };
		*ret_data = (struct span){ data, base + blob_field(blob, fields->immutable_data_size) };
	} else {
		*ret_data = (struct span){ data, pcs };
		*ret_pcs = (struct span){ pcs, base + blob_field(blob, fields->dependencies_offset) };
	}
}

/* The metadata comes before the ScopeDescs up to JDK 21, and at the end of the blob in JDK 23. In JDK 25 it follows the
 * relocations in the blob's mutable data, on the C heap. */
static struct span find_metadata(const struct vm *vm, const struct blob *blob, struct span scopes_data)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	if (fields->mutable_data.width) {
		uint64_t data = blob_field(blob, fields->mutable_data);
		return (struct span){ data + blob_field(blob, fields->relocation_size),
				      data + blob_field(blob, fields->mutable_data_size) };
	}
	uint64_t begin = blob->address + blob_field(blob, fields->metadata_offset);
	if (fields->immutable_data.width)
		return (struct span){ begin + blob_field(blob, vm->layout.blob.data_offset), blob->end };
	return (struct span){ begin, scopes_data.begin };
}

struct scope_spans blob_scope_spans(const struct vm *vm, const struct blob *blob)
{
	struct scope_spans spans = { 0 };
	if (vm_layout_lacking_for_scopes(&vm->layout))
		return spans;
	find_scopes(vm, blob, &spans.scopes_pcs, &spans.scopes_data);
	spans.metadata = find_metadata(vm, blob, spans.scopes_data);
	return spans;
}

const struct scope_table *blob_scope_table(struct blob *blob, struct method_cache *methods)
{
	if (blob->scope_table)
		return blob->scope_table;
	struct scopes *scopes = read_scopes(methods->vm, blob, (struct vm_copy){ 0 });
	blob->scope_table = scope_table_new(scopes, methods);
	scopes_free(scopes);
	return blob->scope_table;
}

void blob_drop_scope_table(struct blob *blob)
{
	scope_table_free(take_ptr(blob->scope_table));
}

/* Reads the ScopeDescs again if they were dropped. Returns false if they were and the nmethod is gone. */
static bool restore_scope_descs(struct vm *vm, struct blob *blob)
{
	if (!scopes_lack_scope_descs(blob->scopes))
		return true;
	struct scopes *scopes = read_scopes(vm, blob, (struct vm_copy){ 0 });
	if (!blob_is_intact(vm, blob)) {
		scopes_free(scopes);
		return false;
	}
	scopes_free(blob->scopes);
	blob->scopes = scopes;
	vm->scope_desc_bytes += scopes_droppable_bytes(scopes);
	return true;
}

/* An nmethod keeps the Methods in its ScopeDescs alive. So what has been read of them holds if it still exists, or if
 * it did until the JVM exited. */
static bool has_kept_methods(struct vm *vm, const struct blob *blob)
{
	if (blob_is_intact(vm, blob))
		return true;
	vm_poll(vm, UINT64_MAX);
	return vm->is_gone && blob->ran_ns > MAX(vm->epoch_changed_ns, vm->collected_ns);
}

uint32_t blob_frame_at(struct blob *blob, struct method_cache *methods, uint64_t offset)
{
	if (!restore_scope_descs(methods->vm, blob))
		return 0;
	uint64_t unproven = methods->unproven_answers;
	methods->alive_since_ns = blob->read_ns;
	uint32_t frame = scopes_frame_at(blob->scopes, methods, offset);
	methods->alive_since_ns = 0;
	bool is_proven = methods->unproven_answers == unproven && unloading_spares(&methods->unloading, blob->ran_ns);
	if (!is_proven && !has_kept_methods(methods->vm, blob)) {
		scopes_invalidate(blob->scopes);
		return 0;
	}
	return frame;
}

bool blob_has_pc_desc(const struct vm *vm, struct blob *blob, uint64_t offset)
{
	return scopes_has_pc_desc(blob->scopes, offset);
}

/* -XX:+DebugNonSafepoints cannot tell: a profiler that attaches sets it for later compilations only, and a JVMTI agent
 * can have its effect without it. Each safepoint has one PcDesc and one oop map, so any further PcDesc is proof. */
bool blob_has_exact_lines(struct vm *vm, struct blob *blob)
{
	const __typeof__(vm->layout.blob) *fields = &vm->layout.blob;
	const char *lacking = vm_layout_lacking_for_scopes(&vm->layout);
	if (lacking) {
		vm_warn_lacking(vm, "the lines and inlined methods of compiled Java code", lacking);
		return false;
	}
	if (!fields->oop_maps.width || !fields->oop_map_count.width) {
		vm_warn_lacking(vm, "exact Java lines",
				fields->oop_maps.width ? "ImmutableOopMapSet::_count" : "CodeBlob::_oop_maps");
		return false;
	}
	uint64_t oop_maps = blob_field(blob, fields->oop_maps);
	uint64_t safepoints = oop_maps ? vm_read(vm, fields->oop_map_count, oop_maps) : 0;
	return scopes_count(blob->scopes) > safepoints && blob_is_intact(vm, blob);
}

static bool read_code(const struct vm *vm, const struct blob *blob, const struct code *code, uint8_t *ret)
{
	struct cursor copy;
	bool is_just_read = vm->last_nmethod.address == blob->address - vm->layout.heap_block.bytes &&
			    blob->read_ns == vm->polled_ns;
	if (is_just_read && vm_copy_find(vm->last_nmethod, code->address, code->size, &copy) == 0)
		return cursor_copy(&copy, ret, code->size) == 0;
	return process_read(vm->process, code->address, ret, code->size) == 0 && blob_is_intact(vm, blob);
}

bool blob_copy_code(const struct vm *vm, const struct blob *blob, struct code *code)
{
	uint8_t *bytes = xreallocarray(NULL, code->size, 1);
	code->is_sampled = true;
	if (!read_code(vm, blob, code, bytes)) {
		free(bytes);
		if (code->data.count == 0)
			code->caveat = live_code_explain_no_bytes(vm->process);
		return false;
	}
	vec_free(&code->data);
	code->data = (byte_vec){ bytes, code->size, code->size };
	return true;
}

bool blob_add_lines(struct blob *blob, struct method_cache *methods, struct code *code)
{
	struct code draft = { .size = code->size };
	if (!restore_scope_descs(methods->vm, blob))
		return false;
	methods->alive_since_ns = blob->read_ns;
	scopes_add_lines(blob->scopes, methods, &draft);
	scopes_drop_scope_descs(blob->scopes);
	methods->alive_since_ns = 0;
	bool is_whole = has_kept_methods(methods->vm, blob);
	struct code *dropped = is_whole ? code : &draft;
	vec_free(&dropped->line_offsets);
	vec_free(&dropped->line_frames);
	if (!is_whole) {
		scopes_invalidate(blob->scopes);
		return false;
	}
	code->line_offsets = draft.line_offsets;
	code->line_frames = draft.line_frames;
	return true;
}
