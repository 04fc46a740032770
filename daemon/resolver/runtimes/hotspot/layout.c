#include "daemon/resolver/runtimes/hotspot/layout.h"

#define MAX_JVM_ARGUMENTS 4096

/* JDK 11 to 21 keep some of an nmethod's fields in its base class CompiledMethod. */
#define NMETHOD(name) "nmethod::" name " CompiledMethod::" name
#define FIELD(member, names) \
	{ \
		offsetof(struct vm_layout, member), names, true \
	}
#define OPTIONAL(member, names) \
	{ \
		offsetof(struct vm_layout, member), names, false \
	}

/* A JVM that lacks a FIELD cannot be read. An OPTIONAL field exists only in some releases, or names work without it. */
static const struct {
	size_t offset;
	const char *names;
	bool is_required;
} fields[] = {
	OPTIONAL(code_cache.heap, "CodeCache::_heap"),
	OPTIONAL(code_cache.heaps, "CodeCache::_heaps"),
	OPTIONAL(code_cache.heaps_data, "GrowableArray<int>::_data"),
	FIELD(code_heap.memory, "CodeHeap::_memory"),
	FIELD(code_heap.segmap, "CodeHeap::_segmap"),
	FIELD(code_heap.log2_segment_size, "CodeHeap::_log2_segment_size"),
	FIELD(code_heap.low, "VirtualSpace::_low"),
	FIELD(code_heap.high_boundary, "VirtualSpace::_high_boundary"),
	FIELD(heap_block.used, "HeapBlock::Header::_used"),

	FIELD(blob.name, "CodeBlob::_name"),
	FIELD(blob.size, "CodeBlob::_size"),
	FIELD(blob.frame_size, "CodeBlob::_frame_size"),
	OPTIONAL(blob.code_begin, "CodeBlob::_code_begin"),
	OPTIONAL(blob.code_end, "CodeBlob::_code_end"),
	OPTIONAL(blob.code_offset, "CodeBlob::_code_offset"),
	FIELD(blob.data_offset, "CodeBlob::_data_offset"),
	OPTIONAL(blob.oop_maps, "CodeBlob::_oop_maps"),
	OPTIONAL(blob.oop_map_count, "ImmutableOopMapSet::_count OopMapSet::_om_count"),

	FIELD(nmethod.method, NMETHOD("_method")),
	FIELD(nmethod.compile_id, NMETHOD("_compile_id")),
	FIELD(nmethod.comp_level, NMETHOD("_comp_level")),
	FIELD(nmethod.state, NMETHOD("_state")),
	FIELD(nmethod.entry_bci, NMETHOD("_entry_bci")),
	OPTIONAL(nmethod.orig_pc_offset, NMETHOD("_orig_pc_offset")),
	OPTIONAL(nmethod.entry_point, NMETHOD("_entry_point")),
	OPTIONAL(nmethod.entry_offset, NMETHOD("_entry_offset")),
	OPTIONAL(nmethod.verified_entry_point, NMETHOD("_verified_entry_point")),
	OPTIONAL(nmethod.verified_entry_offset, NMETHOD("_verified_entry_offset")),
	OPTIONAL(nmethod.osr_entry_point, NMETHOD("_osr_entry_point")),
	OPTIONAL(nmethod.stub_offset, NMETHOD("_stub_offset")),
	OPTIONAL(nmethod.exception_offset, NMETHOD("_exception_offset")),
	OPTIONAL(nmethod.deopt_handler_begin, NMETHOD("_deopt_handler_begin")),
	OPTIONAL(nmethod.deopt_handler_offset,
		 "nmethod::_deoptimize_offset nmethod::_deopt_handler_offset nmethod::_deopt_handler_entry_offset"),
	OPTIONAL(nmethod.deopt_mh_handler_begin, NMETHOD("_deopt_mh_handler_begin")),
	OPTIONAL(nmethod.deopt_mh_handler_offset, "nmethod::_deoptimize_mh_offset nmethod::_deopt_mh_handler_offset"),
	OPTIONAL(nmethod.metadata_offset, NMETHOD("_metadata_offset")),
	OPTIONAL(nmethod.scopes_data_begin, NMETHOD("_scopes_data_begin")),
	OPTIONAL(nmethod.scopes_data_offset, NMETHOD("_scopes_data_offset")),
	FIELD(nmethod.scopes_pcs_offset, NMETHOD("_scopes_pcs_offset")),
	OPTIONAL(nmethod.dependencies_offset, NMETHOD("_dependencies_offset")),
	OPTIONAL(nmethod.immutable_data, NMETHOD("_immutable_data")),
	OPTIONAL(nmethod.immutable_data_size, NMETHOD("_immutable_data_size")),
	OPTIONAL(nmethod.mutable_data, "CodeBlob::_mutable_data"),
	OPTIONAL(nmethod.mutable_data_size, "CodeBlob::_mutable_data_size"),
	OPTIONAL(nmethod.relocation_size, "CodeBlob::_relocation_size"),
	FIELD(pc_desc.pc_offset, "PcDesc::_pc_offset"),
	FIELD(pc_desc.scope_decode_offset, "PcDesc::_scope_decode_offset"),
	OPTIONAL(pc_desc.flags, "PcDesc::_flags"),

	FIELD(method.const_method, "Method::_constMethod"),
	FIELD(const_method.constants, "ConstMethod::_constants"),
	FIELD(const_method.size, "ConstMethod::_constMethod_size"),
	FIELD(const_method.flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
	FIELD(const_method.code_size, "ConstMethod::_code_size"),
	FIELD(const_method.name_index, "ConstMethod::_name_index"),
	FIELD(const_method.signature_index, "ConstMethod::_signature_index"),
	FIELD(constant_pool.pool_holder, "ConstantPool::_pool_holder"),
	FIELD(constant_pool.length, "ConstantPool::_length"),
	OPTIONAL(constant_pool.source_file_name_index, "ConstantPool::_source_file_name_index"),
	FIELD(klass.name, "Klass::_name"),
	FIELD(klass.constants, "InstanceKlass::_constants"),
	OPTIONAL(klass.source_file_name_index, "InstanceKlass::_source_file_name_index"),
	OPTIONAL(symbol.length, "Symbol::_length"),
	OPTIONAL(symbol.length_and_refcount, "Symbol::_length_and_refcount"),
	FIELD(symbol.body, "Symbol::_body Symbol::_body[0]"),

	FIELD(interpreter.code, "AbstractInterpreter::_code"),
	FIELD(interpreter.stub_buffer, "StubQueue::_stub_buffer"),
	FIELD(interpreter.queue_begin, "StubQueue::_queue_begin"),
	FIELD(interpreter.queue_end, "StubQueue::_queue_end"),
	FIELD(interpreter.codelet_size, "InterpreterCodelet::_size"),
	FIELD(interpreter.codelet_description, "InterpreterCodelet::_description"),
	OPTIONAL(interpreter.call_stub_return_address, "StubRoutines::_call_stub_return_address"),

	OPTIONAL(gc.collected_heap, "Universe::_collectedHeap"),
	OPTIONAL(gc.total_collections, "CollectedHeap::_total_collections"),
};

static const char *read_sizes(struct vm_layout *layout, const struct vm_structs *tables)
{
	const struct {
		uint64_t *size;
		const char *type;
	} sizes[] = {
		{ &layout->heap_block.bytes, "HeapBlock" },
		{ &layout->nmethod.bytes, "nmethod" },
		{ &layout->pc_desc.bytes, "PcDesc" },
		{ &layout->const_method.bytes, "ConstMethod" },
		{ &layout->constant_pool.bytes, "ConstantPool" },
		{ &layout->interpreter.codelet_bytes, "InterpreterCodelet" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		*sizes[i].size = vm_structs_size(tables, sizes[i].type);
		if (*sizes[i].size == 0 || *sizes[i].size > MAX_STRUCTURE_BYTES)
			return sizes[i].type;
	}
	return NULL;
}

/* vmStructs leaves out the CompilerType of an nmethod, so it is found beside a field that vmStructs has. The place is
 * known only for the releases that are tested. */
static struct vm_field find_compiler_type(const struct vm_layout *layout)
{
	switch (layout->major_version) {
	case 11:
	case 17: /* CodeBlob::_type, an int before _size */
		return (struct vm_field){ layout->blob.size.place - 4, 1, false };
	case 21: /* CodeBlob::_type, after _frame_size and two bools */
		return (struct vm_field){ layout->blob.frame_size.place + 6, 1, false };
	case 25: /* nmethod::_compiler_type, after _comp_level */
		return (struct vm_field){ layout->nmethod.comp_level.place + 1, 1, false };
	default:
		return (struct vm_field){ 0 };
	}
}

/* Whether the JVM's arguments choose a JVMCI compiler other than Graal, which is the one that JDKs come with. */
static bool names_other_compiler(const struct process *process, const struct vm_structs *tables)
{
	static const char option[] = "-Djvmci.Compiler=";
	uint64_t arguments = vm_field_read(process, vm_structs_field(tables, "Arguments::_jvm_args_array"), 0);
	uint64_t count = vm_field_read(process, vm_structs_field(tables, "Arguments::_num_jvm_args"), 0);
	for (uint64_t i = MIN(count, MAX_JVM_ARGUMENTS); i-- > 0;) {
		char text[64];
		vm_read_text(process, vm_read_word(process, arguments + i * sizeof(uint64_t)), text, sizeof(text));
		if (starts_with(text, option))
			return !streq(text + strlen(option), "graal");
	}
	return false;
}

static void read_settings(struct vm_layout *layout, const struct process *process, struct vm_structs *tables)
{
	/* JDK 8 runs HotSpot 25, so its _vm_major_version is 25 too. It is the only release with a single CodeHeap. */
	layout->major_version = 8;
	if (!layout->code_cache.heap.width)
		layout->major_version = (unsigned)vm_field_read(
			process, vm_structs_field(tables, "Abstract_VM_Version::_vm_major_version"), 0);
	layout->has_jvmci =
		vm_structs_flag(tables, "EnableJVMCI", false) || vm_structs_flag(tables, "UseJVMCICompiler", false);
	layout->has_graal =
		vm_structs_flag(tables, "UseJVMCICompiler", false) && !names_other_compiler(process, tables);
	if (layout->has_jvmci)
		layout->nmethod.compiler_type = find_compiler_type(layout);
}

const char *vm_layout_read(struct vm_layout *layout, const struct process *process, struct vm_structs *tables)
{
	if (!layout->symbols[VM_STRUCTS] || !layout->symbols[VM_TYPES])
		return "gHotSpotVMStructs";
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct vm_field field = vm_structs_field(tables, fields[i].names);
		memcpy((uint8_t *)layout + fields[i].offset, &field, sizeof(field));
		if (fields[i].is_required && field.width == 0)
			return fields[i].names;
	}
	read_settings(layout, process, tables);
	if (!layout->code_cache.heap.width && !(layout->code_cache.heaps.width && layout->code_cache.heaps_data.width))
		return "CodeCache::_heaps";
	if (!layout->blob.code_begin.width && !layout->blob.code_offset.width)
		return "CodeBlob::_code_offset";
	if (!layout->symbol.length.width && !layout->symbol.length_and_refcount.width)
		return "Symbol::_length";
	if (layout->major_version == 0)
		return "Abstract_VM_Version::_vm_major_version";
	return read_sizes(layout, tables);
}

const char *vm_layout_lacking_for_scopes(const struct vm_layout *layout)
{
	const __typeof__(layout->nmethod) *nmethod = &layout->nmethod;
	if (!nmethod->scopes_data_begin.width && !nmethod->scopes_data_offset.width)
		return "nmethod::_scopes_data_offset";
	if (nmethod->immutable_data.width && !nmethod->immutable_data_size.width)
		return "nmethod::_immutable_data_size";
	if (!nmethod->immutable_data.width && !nmethod->dependencies_offset.width)
		return nmethod->immutable_data_size.width ? "nmethod::_immutable_data"
							  : "nmethod::_dependencies_offset";
	if (!nmethod->mutable_data.width && !nmethod->metadata_offset.width)
		return nmethod->mutable_data_size.width ? "CodeBlob::_mutable_data" : "nmethod::_metadata_offset";
	if (nmethod->mutable_data.width && !nmethod->mutable_data_size.width)
		return "CodeBlob::_mutable_data_size";
	if (nmethod->mutable_data.width && !nmethod->relocation_size.width)
		return "CodeBlob::_relocation_size";
	return NULL;
}
