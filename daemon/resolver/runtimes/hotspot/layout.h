/* Where one JVM keeps what hotasm reads. Releases differ in which fields exist, and that alone decides how they are
 * read; only the encoding of numbers goes by the version. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/tables.h"

struct vm_layout {
	uint64_t symbols[VM_SYMBOL_COUNT];
	unsigned major_version;
	bool has_exact_lines;
	const char *top_tier; /* the source of code at level 4 */

	struct {
		struct vm_field single, list, list_items, memory, map, segment_bits, low, end, is_used;
		uint64_t block_bytes;
	} heap;
	struct {
		struct vm_field name, size, frame_words, code_begin, code_end, code_offset, data_offset;
	} blob;
	struct {
		struct vm_field method, compile_id, level, state, entry_bci, original_pc_offset;
		struct vm_field entry, entry_offset, verified_entry, verified_entry_offset, osr_entry;
		struct vm_field stub_offset, exception_offset, deopt, deopt_offset, handle_deopt, handle_deopt_offset;
		struct vm_field metadata_offset, scopes, scopes_offset, pcs_offset, pcs_end_offset;
		struct vm_field side, side_size, mutable_side, mutable_side_size, relocation_size;
		struct vm_field pc_offset, pc_scope;
		uint64_t bytes, pc_bytes;
	} nmethod;
	struct {
		struct vm_field constant_part, pool, words, flags, code_size, name_index, signature_index;
		struct vm_field pool_class, pool_length, pool_source_index, class_name, class_pool, class_source_index;
		struct vm_field symbol_length, symbol_length_and_count, symbol_text;
		uint64_t constant_part_bytes, pool_bytes;
	} method;
	struct {
		struct vm_field queue, buffer, begin, end, size, description, call_stub_return;
		uint64_t codelet_bytes;
	} interpreter;
	struct {
		struct vm_field first, next, list, list_length, list_items, os_thread, tid, object;
		struct vm_field thread_class, holder_class, string_class, field_array, field_count, field_stream;
		struct vm_field reference_base, reference_shift;
		unsigned array_length_offset;
		bool has_handles, has_narrow_references, has_coloured_references;
	} thread;
	struct {
		struct vm_field heap, collections;
	} gc;
};

/* Returns NULL, or the name of the first thing that this JVM lacks. */
const char *vm_layout_read(struct vm_layout *layout, const struct process *process);
