#include "daemon/resolver/runtimes/hotspot/explain/explain.h"

#include "daemon/resolver/runtimes/hotspot/explain/allocations.h"
#include "daemon/resolver/runtimes/hotspot/explain/bytecodes.h"
#include "daemon/resolver/runtimes/hotspot/explain/constants.h"
#include "daemon/resolver/runtimes/hotspot/explain/history.h"
#include "daemon/resolver/runtimes/hotspot/explain/runtime_fields.h"
#include "daemon/resolver/runtimes/hotspot/explain/side_exits.h"

/* A landmark always starts an instruction, so none is decoded across one. That brings the sweep back in step after
 * embedded data. */
static void decode_instructions(struct hot_nmethod *nmethod)
{
	const struct code *code = nmethod->code;
	for (uint32_t offset = 0; offset < code->data.count;) {
		uint64_t address = code->address + offset, size = code->data.count - offset;
		for (size_t i = 0; i < LANDMARK_COUNT; i++)
			if (nmethod->blob->landmarks[i] > address)
				size = MIN(size, nmethod->blob->landmarks[i] - address);
		struct decoded decoded = { .length = 1 };
		if (code->isa->decode(cursor_of(code->data.items + offset, size), address, &decoded) == 0)
			vec_add(&nmethod->instructions, { offset, decoded });
		offset += decoded.length;
	}
}

static void free_explanations(struct code *code)
{
	vec_free(&code->operand_notes);
	vec_free(&code->allocations);
	vec_free(&code->traps);
}

void explain_nmethod(struct method_cache *methods, struct blob *blob)
{
	struct code draft = *blob->code;
	draft.operand_notes = draft.allocations = (annotation_vec){ 0 };
	draft.traps = (trap_count_vec){ 0 };
	struct hot_nmethod nmethod = { methods->vm, methods, blob, &draft };
	decode_instructions(&nmethod);
	process_cache_reads(nmethod.vm->process);
	bytecodes_explain(&nmethod);
	constants_explain(&nmethod);
	side_exits_explain(&nmethod);
	runtime_fields_explain(&nmethod);
	allocations_explain(&nmethod);
	history_explain(&nmethod);
	process_uncache_reads(nmethod.vm->process);
	vec_free(&nmethod.instructions);

	if (!blob_is_intact(nmethod.vm, blob)) {
		free_explanations(&draft);
		return;
	}
	free_explanations(blob->code);
	*blob->code = draft;
}
