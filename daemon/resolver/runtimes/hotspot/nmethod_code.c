#include "daemon/resolver/runtimes/hotspot/nmethod_code.h"

#include "common/profile_check.h"
#include "daemon/resolver/runtimes/hotspot/explain/annotations.h"
#include "daemon/resolver/runtimes/hotspot/explain/explain.h"
#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"

#define NMETHOD_IN_USE 0 /* a value of nmethod::_state */
/* Making an nmethod not entrant overwrites this much of its verified entry with a jump. */
#define ENTRY_PATCH_BYTES 5

static uint32_t lines_caveat(struct catalog *catalog, const struct code *code)
{
	if (!code->has_approximate_lines)
		return 0;
	return catalog_caveat(catalog, "approximate-lines",
			      "are in compiled Java code whose lines and inlined methods are only approximate, and are "
			      "marked ~. For exact ones, start the JVM with "
			      "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
}

static const char *origin_of(const struct vm *vm, const struct blob *blob)
{
	static const char *const origins[] = { STUB_ORIGIN, "c1, level 1", "c1, level 2", "c1, level 3" };
	if (blob->comp_level < ARRAY_SIZE(origins))
		return origins[blob->comp_level];
	if (blob->compiler == COMPILER_JVMCI)
		return vm->layout.has_graal ? "graal, level 4" : "jvmci, level 4";
	return blob->compiler == COMPILER_C2 ? "c2, level 4" : "c2 or jvmci, level 4";
}

/* `omission` says what the nmethod's listing lacks and why, or is "". */
static uint32_t detail_of(struct vm *vm, const struct blob *blob, const char *omission)
{
	char osr[32] = "", detail[160];
	if (blob->osr_bci >= 0)
		snprintf(osr, sizeof(osr), ", OSR at bci %d", blob->osr_bci);
	snprintf(detail, sizeof(detail), "%scompile id %u%s%s%s", blob->comp_level ? "" : "native wrapper, ",
		 blob->compile_id, osr, omission[0] ? ", " : "", omission);
	return catalog_string(vm->catalog, detail);
}

struct code *nmethod_code_add(struct vm *vm, struct blob *blob, bool is_caller)
{
	struct code *code = catalog_add_code(vm->catalog, origin_of(vm, blob), blob->method, blob->code_begin,
					     (uint32_t)(blob->code_end - blob->code_begin));
	if (is_caller)
		code->detail = detail_of(vm, blob, "");
	code->layout = HOTASM__CODE__LAYOUT__SOLID;
	code->has_approximate_lines = blob->comp_level > 0 && !blob_has_exact_lines(vm, blob);
	code->caveat = lines_caveat(vm->catalog, code);
	return code;
}

/* Returns false if the code cannot be read; an earlier copy then stays. Its entry stays in any case, since the jump
 * that replaces it in a discarded nmethod is not what was sampled. */
static bool copy_code(struct vm *vm, struct blob *blob)
{
	struct code *code = blob->code;
	uint64_t entry = blob->landmarks[LANDMARK_VERIFIED_ENTRY] - code->address;
	uint8_t original[ENTRY_PATCH_BYTES];
	bool had_bytes = code->data.count > 0;
	bool had_entry = cursor_peek(cursor_of(code->data.items, code->data.count), entry, &original) == 0;
	bool lacked_bytes = code->is_sampled && !had_bytes;
	if (!blob_copy_code(vm, blob, code))
		return false;
	if (had_entry)
		memcpy(code->data.items + entry, original, sizeof(original));
	if (lacked_bytes)
		code->caveat = lines_caveat(vm->catalog, code);
	return true;
}

/* The length of the instruction at an offset, and whether it is a safepoint poll with a PcDesc of its own. */
static uint32_t inspect_instruction(const struct vm *vm, struct blob *blob, uint32_t offset, bool *ret_is_poll)
{
	const struct code *code = blob->code;
	struct cursor bytes = cursor_of(code->data.items, code->data.count);
	struct decoded instruction;
	*ret_is_poll = false;
	if (cursor_skip(&bytes, offset) < 0 || code->isa->decode(bytes, code->address + offset, &instruction) < 0)
		return 1;
	const char *poll = idioms_poll_at(vm, blob, offset, bytes, cursor_of(NULL, 0), &instruction);
	*ret_is_poll = poll && streq(poll, SAFEPOINT_POLL) && blob_has_pc_desc(vm, blob, offset);
	return instruction.length;
}

void nmethod_code_add_sample(struct method_cache *methods, struct blob *blob, uint32_t offset)
{
	struct code *code = blob->code;
	if (!code->is_sampled) {
		code->detail = detail_of(methods->vm, blob, UNANNOTATED_DETAIL);
		copy_code(methods->vm, blob);
	}
	if (code_frame_at(code, offset))
		return;
	bool is_poll;
	uint32_t length = inspect_instruction(methods->vm, blob, offset, &is_poll);
	/* A PcDesc describes the instructions that end at it, but that of a poll is at the poll's own pc. */
	code_insert_line(code, offset, length, blob_frame_at(blob, methods, is_poll ? offset - 1 : offset));
}

static void annotate(struct vm *vm, struct blob *blob, uint64_t time_ns)
{
	struct code *code = blob->code;
	code->branch_targets.count = code->comments.count = 0;
	annotations_add(vm, blob, code, time_ns);
}

void nmethod_code_expand(struct method_cache *methods, struct blob *blob, uint64_t time_ns)
{
	struct vm *vm = methods->vm;
	if (blob->is_expanded || !blob_add_lines(blob, methods, blob->code))
		return;
	blob->is_expanded = true;
	blob->code->detail = detail_of(vm, blob, "too few samples to explain");
	/* What an old copy calls may have been replaced by another nmethod. Once the JVM has exited, only its stubs and
	 * libraries can be named, and those stay where they are. */
	if (copy_code(vm, blob) || vm->is_gone)
		annotate(vm, blob, time_ns);
}

void nmethod_code_refresh(struct vm *vm, struct blob *blob, uint64_t time_ns)
{
	uint8_t state = (uint8_t)vm_read(vm, vm->layout.nmethod.state, blob->address);
	if (state != NMETHOD_IN_USE)
		return;
	const struct code *code = blob->code;
	bool was_annotated =
		code->data.count == code->size && code->comments.count > 0; /* each nmethod has an entry point */
	_cleanup_free_ uint8_t *old = xcopy(code->data.items, code->data.count);
	if (copy_code(vm, blob) && (!was_annotated || memcmp(old, code->data.items, code->size) != 0))
		annotate(vm, blob, time_ns);
}

void nmethod_code_explain(struct method_cache *methods, struct blob *blob, uint64_t time_ns)
{
	struct vm *vm = methods->vm;
	bool was_explained = blob->explained_samples > 0;
	blob->explained_samples = blob->samples;
	if (blob->is_expanded)
		nmethod_code_refresh(vm, blob, time_ns);
	else
		nmethod_code_expand(methods, blob, time_ns);
	bool is_readable = blob->is_expanded && blob->code->data.count > 0 && blob_is_intact(vm, blob);
	if (is_readable) {
		explain_nmethod(methods, blob);
		blob_drop_scope_table(blob);
		is_readable = blob_is_intact(vm, blob);
	}
	if (!was_explained && blob->is_expanded)
		blob->code->detail = detail_of(vm, blob, is_readable ? "" : "gone before it could be explained");
}
