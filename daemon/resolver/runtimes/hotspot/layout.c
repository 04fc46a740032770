#include "daemon/resolver/runtimes/hotspot/layout.h"

#define MAX_STRUCTURE_BYTES 1024

#define NMETHOD(name) "nmethod::" name " CompiledMethod::" name
#define FIELD(member, names) \
	{ \
		offsetof(struct vm_layout, member), names, true \
	}
#define OPTIONAL(member, names) \
	{ \
		offsetof(struct vm_layout, member), names, false \
	}

static const struct {
	size_t offset;
	const char *names;
	bool is_required;
} fields[] = {
	OPTIONAL(heap.single, "CodeCache::_heap"),
	OPTIONAL(heap.list, "CodeCache::_heaps"),
	OPTIONAL(heap.list_items, "GrowableArray<int>::_data"),
	FIELD(heap.memory, "CodeHeap::_memory"),
	FIELD(heap.map, "CodeHeap::_segmap"),
	FIELD(heap.segment_bits, "CodeHeap::_log2_segment_size"),
	FIELD(heap.low, "VirtualSpace::_low"),
	FIELD(heap.end, "VirtualSpace::_high_boundary"),
	FIELD(heap.is_used, "HeapBlock::Header::_used"),

	FIELD(blob.name, "CodeBlob::_name"),
	FIELD(blob.size, "CodeBlob::_size"),
	FIELD(blob.frame_words, "CodeBlob::_frame_size"),
	OPTIONAL(blob.code_begin, "CodeBlob::_code_begin"),
	OPTIONAL(blob.code_end, "CodeBlob::_code_end"),
	OPTIONAL(blob.code_offset, "CodeBlob::_code_offset"),
	FIELD(blob.data_offset, "CodeBlob::_data_offset"),

	FIELD(nmethod.method, NMETHOD("_method")),
	FIELD(nmethod.compile_id, NMETHOD("_compile_id")),
	FIELD(nmethod.level, NMETHOD("_comp_level")),
	FIELD(nmethod.state, NMETHOD("_state")),
	FIELD(nmethod.entry_bci, NMETHOD("_entry_bci")),
	OPTIONAL(nmethod.original_pc_offset, NMETHOD("_orig_pc_offset")),
	OPTIONAL(nmethod.entry, NMETHOD("_entry_point")),
	OPTIONAL(nmethod.entry_offset, NMETHOD("_entry_offset")),
	OPTIONAL(nmethod.verified_entry, NMETHOD("_verified_entry_point")),
	OPTIONAL(nmethod.verified_entry_offset, NMETHOD("_verified_entry_offset")),
	OPTIONAL(nmethod.osr_entry, NMETHOD("_osr_entry_point")),
	OPTIONAL(nmethod.stub_offset, NMETHOD("_stub_offset")),
	OPTIONAL(nmethod.exception_offset, NMETHOD("_exception_offset")),
	OPTIONAL(nmethod.deopt, NMETHOD("_deopt_handler_begin")),
	OPTIONAL(nmethod.deopt_offset,
		 "nmethod::_deoptimize_offset nmethod::_deopt_handler_offset nmethod::_deopt_handler_entry_offset"),
	OPTIONAL(nmethod.handle_deopt, NMETHOD("_deopt_mh_handler_begin")),
	OPTIONAL(nmethod.handle_deopt_offset, "nmethod::_deoptimize_mh_offset nmethod::_deopt_mh_handler_offset"),
	OPTIONAL(nmethod.metadata_offset, NMETHOD("_metadata_offset")),
	OPTIONAL(nmethod.scopes, NMETHOD("_scopes_data_begin")),
	OPTIONAL(nmethod.scopes_offset, NMETHOD("_scopes_data_offset")),
	FIELD(nmethod.pcs_offset, NMETHOD("_scopes_pcs_offset")),
	OPTIONAL(nmethod.pcs_end_offset, NMETHOD("_dependencies_offset")),
	OPTIONAL(nmethod.side, NMETHOD("_immutable_data")),
	OPTIONAL(nmethod.side_size, NMETHOD("_immutable_data_size")),
	OPTIONAL(nmethod.mutable_side, "CodeBlob::_mutable_data"),
	OPTIONAL(nmethod.mutable_side_size, "CodeBlob::_mutable_data_size"),
	OPTIONAL(nmethod.relocation_size, "CodeBlob::_relocation_size"),
	FIELD(nmethod.pc_offset, "PcDesc::_pc_offset"),
	FIELD(nmethod.pc_scope, "PcDesc::_scope_decode_offset"),

	FIELD(method.constant_part, "Method::_constMethod"),
	FIELD(method.pool, "ConstMethod::_constants"),
	FIELD(method.words, "ConstMethod::_constMethod_size"),
	FIELD(method.flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
	FIELD(method.code_size, "ConstMethod::_code_size"),
	FIELD(method.name_index, "ConstMethod::_name_index"),
	FIELD(method.signature_index, "ConstMethod::_signature_index"),
	FIELD(method.pool_class, "ConstantPool::_pool_holder"),
	FIELD(method.pool_length, "ConstantPool::_length"),
	OPTIONAL(method.pool_source_index, "ConstantPool::_source_file_name_index"),
	FIELD(method.class_name, "Klass::_name"),
	FIELD(method.class_pool, "InstanceKlass::_constants"),
	OPTIONAL(method.class_source_index, "InstanceKlass::_source_file_name_index"),
	OPTIONAL(method.symbol_length, "Symbol::_length"),
	OPTIONAL(method.symbol_length_and_count, "Symbol::_length_and_refcount"),
	FIELD(method.symbol_text, "Symbol::_body Symbol::_body[0]"),

	FIELD(interpreter.queue, "AbstractInterpreter::_code"),
	FIELD(interpreter.buffer, "StubQueue::_stub_buffer"),
	FIELD(interpreter.begin, "StubQueue::_queue_begin"),
	FIELD(interpreter.end, "StubQueue::_queue_end"),
	FIELD(interpreter.size, "InterpreterCodelet::_size"),
	FIELD(interpreter.description, "InterpreterCodelet::_description"),
	OPTIONAL(interpreter.call_stub_return, "StubRoutines::_call_stub_return_address"),

	OPTIONAL(thread.first, "Threads::_thread_list"),
	OPTIONAL(thread.next, "JavaThread::_next"),
	OPTIONAL(thread.list, "ThreadsSMRSupport::_java_thread_list"),
	OPTIONAL(thread.list_length, "ThreadsList::_length"),
	OPTIONAL(thread.list_items, "ThreadsList::_threads"),
	OPTIONAL(thread.os_thread, "JavaThread::_osthread Thread::_osthread"),
	OPTIONAL(thread.tid, "OSThread::_thread_id"),
	OPTIONAL(thread.object, "JavaThread::_threadObj"),
	OPTIONAL(thread.thread_class, "class::Thread"),
	OPTIONAL(thread.holder_class, "class::Thread_FieldHolder"),
	OPTIONAL(thread.string_class, "class::String"),
	OPTIONAL(thread.field_array, "InstanceKlass::_fields"),
	OPTIONAL(thread.field_count, "InstanceKlass::_java_fields_count"),
	OPTIONAL(thread.field_stream, "InstanceKlass::_fieldinfo_stream"),
	OPTIONAL(thread.reference_base,
		 "Universe::_narrow_oop._base CompressedOops::_narrow_oop._base CompressedOops::_base"),
	OPTIONAL(thread.reference_shift,
		 "Universe::_narrow_oop._shift CompressedOops::_narrow_oop._shift CompressedOops::_shift"),

	OPTIONAL(gc.heap, "Universe::_collectedHeap"),
	OPTIONAL(gc.collections, "CollectedHeap::_total_collections"),
};

static const char *read_sizes(struct vm_layout *layout, const struct vm_tables *tables)
{
	const struct {
		uint64_t *size;
		const char *type;
	} sizes[] = {
		{ &layout->heap.block_bytes, "HeapBlock" },
		{ &layout->nmethod.bytes, "nmethod" },
		{ &layout->nmethod.pc_bytes, "PcDesc" },
		{ &layout->method.constant_part_bytes, "ConstMethod" },
		{ &layout->method.pool_bytes, "ConstantPool" },
		{ &layout->interpreter.codelet_bytes, "InterpreterCodelet" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		*sizes[i].size = vm_tables_size(tables, sizes[i].type);
		if (*sizes[i].size == 0 || *sizes[i].size > MAX_STRUCTURE_BYTES)
			return sizes[i].type;
	}
	return NULL;
}

static void read_settings(struct vm_layout *layout, const struct process *process, struct vm_tables *tables)
{
	/* JDK 8 calls itself 25, after its own HotSpot. */
	layout->major_version = 8;
	if (vm_tables_field(tables, "Abstract_VM_Version::_vm_security_version").width)
		layout->major_version = (unsigned)vm_field_read(
			process, vm_tables_field(tables, "Abstract_VM_Version::_vm_major_version"), 0);
	layout->has_exact_lines = vm_tables_flag(tables, "DebugNonSafepoints", false);
	layout->thread.has_handles = !layout->thread.first.width;
	layout->thread.has_narrow_references = vm_tables_flag(tables, "UseCompressedOops", false);
	layout->thread.array_length_offset = vm_tables_flag(tables, "UseCompactObjectHeaders", false) ? 8 : 12;
	/* The generational ZGC's references cannot be followed without its barriers. */
	layout->thread.has_coloured_references = vm_tables_flag(tables, "UseZGC", false) &&
						 vm_tables_flag(tables, "ZGenerational", layout->major_version > 21);
	if (!vm_tables_flag(tables, "UseCompressedClassPointers", true))
		layout->thread.array_length_offset = 16;
	/* With JVMCI merely enabled, a library such as Truffle can install code beside C2's, and no field tells whose.
	 */
	layout->top_tier = vm_tables_flag(tables, "UseJVMCICompiler", false) ? "jvmci, level 4"
			   : vm_tables_flag(tables, "EnableJVMCI", false)    ? "c2 or jvmci, level 4"
									     : "c2, level 4";
}

const char *vm_layout_read(struct vm_layout *layout, const struct process *process)
{
	if (!layout->symbols[VM_STRUCTS] || !layout->symbols[VM_TYPES])
		return "gHotSpotVMStructs";
	_cleanup_(vm_tables_freep) struct vm_tables *tables = vm_tables_read(process, layout->symbols);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct vm_field field = vm_tables_field(tables, fields[i].names);
		memcpy((uint8_t *)layout + fields[i].offset, &field, sizeof(field));
		if (fields[i].is_required && field.width == 0)
			return fields[i].names;
	}
	read_settings(layout, process, tables);
	if (!layout->heap.single.width && !(layout->heap.list.width && layout->heap.list_items.width))
		return "CodeCache::_heaps";
	if (!layout->blob.code_begin.width && !layout->blob.code_offset.width)
		return "CodeBlob::_code_offset";
	if (!layout->method.symbol_length.width && !layout->method.symbol_length_and_count.width)
		return "Symbol::_length";
	return read_sizes(layout, tables);
}
