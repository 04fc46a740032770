#include "daemon/resolver/runtimes/hotspot/explain/explain.h"

#include "daemon/resolver/runtimes/hotspot/explain/allocations.h"
#include "daemon/resolver/runtimes/hotspot/explain/bytecodes.h"
#include "daemon/resolver/runtimes/hotspot/explain/constants.h"
#include "daemon/resolver/runtimes/hotspot/explain/history.h"
#include "daemon/resolver/runtimes/hotspot/explain/runtime_fields.h"
#include "daemon/resolver/runtimes/hotspot/explain/side_exits.h"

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
	hot_nmethod_decode(&nmethod);
	process_cache_reads(nmethod.vm->process);
	bytecodes_explain(&nmethod);
	constants_explain(&nmethod);
	side_exits_explain(&nmethod);
	runtime_fields_explain(&nmethod);
	allocations_explain(&nmethod);
	history_explain(&nmethod);
	process_uncache_reads(nmethod.vm->process);
	hot_nmethod_clear(&nmethod);

	if (!blob_is_intact(nmethod.vm, blob)) {
		free_explanations(&draft);
		return;
	}
	free_explanations(blob->code);
	*blob->code = draft;
}
