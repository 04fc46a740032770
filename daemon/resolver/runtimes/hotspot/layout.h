/* The offsets and sizes, in one JVM, of the structures that hotasm reads. Members are named after HotSpot's fields, and
 * the table in layout.c gives each one's full name.
 *
 * Update releases add and move fields too, so readers choose a layout by which fields exist. Only what vmStructs does
 * not describe goes by `major_version`. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm_structs.h"

#define MAX_STRUCTURE_BYTES 1024 /* of any `bytes` below */

/* In each group, `bytes` is the size of that structure. */
struct vm_layout {
	uint64_t symbols[VM_SYMBOL_COUNT];
	unsigned major_version;
	bool has_jvmci; /* so level 4 code need not be C2's */
	bool has_graal; /* as the JVMCI compiler of tier 4 */

	struct {
		struct vm_field heap, heaps, heaps_data;
	} code_cache;
	struct {
		struct vm_field memory, segmap, log2_segment_size;
		struct vm_field low, high_boundary; /* of a VirtualSpace, which `memory` and `segmap` both are */
	} code_heap;
	struct {
		struct vm_field used;
		uint64_t bytes;
	} heap_block;
	struct {
		struct vm_field name, size, frame_size, code_begin, code_end, code_offset, data_offset, oop_maps;
		struct vm_field oop_map_count; /* in what oop_maps points to */
	} blob;
	struct {
		struct vm_field method, compile_id, comp_level, state, entry_bci, orig_pc_offset;
		struct vm_field compiler_type; /* found only with has_jvmci */
		struct vm_field entry_point, entry_offset, verified_entry_point, verified_entry_offset, osr_entry_point;
		struct vm_field stub_offset, exception_offset, deopt_handler_begin, deopt_handler_offset;
		struct vm_field deopt_mh_handler_begin, deopt_mh_handler_offset, metadata_offset;
		struct vm_field scopes_data_begin, scopes_data_offset, scopes_pcs_offset, dependencies_offset;
		struct vm_field immutable_data, immutable_data_size, mutable_data, mutable_data_size, relocation_size;
		uint64_t bytes;
	} nmethod;
	struct {
		struct vm_field pc_offset, scope_decode_offset, flags;
		uint64_t bytes;
	} pc_desc;
	struct {
		struct vm_field const_method;
	} method;
	struct {
		struct vm_field constants, size, flags, code_size, name_index, signature_index;
		uint64_t bytes;
	} const_method;
	struct {
		struct vm_field pool_holder, length, source_file_name_index;
		uint64_t bytes;
	} constant_pool;
	struct {
		struct vm_field name, constants, source_file_name_index;
	} klass;
	struct {
		struct vm_field length, length_and_refcount, body;
	} symbol;
	struct {
		struct vm_field code, stub_buffer, queue_begin, queue_end, codelet_size, codelet_description;
		struct vm_field call_stub_return_address;
		uint64_t codelet_bytes;
	} interpreter;
	struct {
		struct vm_field collected_heap, total_collections;
	} gc;
};

/* Fills in a layout. Returns NULL on success, or else the name of the first required field or
 * type that this JVM lacks, followed by its alternative names after spaces. */
const char *vm_layout_read(struct vm_layout *layout, const struct process *process, struct vm_structs *tables);

/* The name of a field that the JVM lacks, and without which the ScopeDescs of its nmethods cannot be found; or NULL. */
const char *vm_layout_lacking_for_scopes(const struct vm_layout *layout);
