#include "daemon/resolver/runtimes/hotspot/explain/history.h"

#include "daemon/resolver/runtimes/hotspot/explain/traps.h"

/* A JVM may exit before the next checkpoint, so a MethodData is also read again after this many samples. */
#define SAMPLES_BETWEEN_READINGS 256
#define MAX_REASONS 64
#define TOP_LEVEL 4
#define NMETHOD_IN_USE 0 /* a value of nmethod::_state */

struct compilation {
	struct code *code;
	uint32_t compile_id;
	bool was_in_use; /* it had not been discarded when it was first read, which is after the trial began */
};

/* The sampled compilations of one Method at one tier and entry bci. */
struct history {
	uint64_t address; /* of the Method */
	uint32_t method;  /* the catalog's id */
	bool is_hot, is_jvmci;
	VEC(struct compilation) compilations;
	trap_count_vec traps;
	uint32_t decompiles;
};

struct histories {
	struct vm_field method_data, owner, trap_counts, decompiles;
	size_t reason_count; /* 0 if MethodData cannot be read */
	struct map by_method;
};

static void *new_histories(struct vm *vm)
{
	struct histories *histories = xcalloc(1, sizeof(*histories));
	const struct {
		struct vm_field *field;
		const char *names;
	} wanted[] = {
		{ &histories->method_data, "Method::_method_data" },
		{ &histories->owner, "MethodData::_method" },
		{ &histories->trap_counts,
		  "MethodData::_compiler_counters._trap_hist._array[0] MethodData::_trap_hist._array[0]" },
		{ &histories->decompiles,
		  "MethodData::_compiler_counters._nof_decompiles MethodData::_nof_decompiles" },
	};
	const char *length = "Deoptimization::Reason_TRAP_HISTORY_LENGTH Deoptimization::Reason_tenured "
			     "Deoptimization::Reason_LIMIT";
	int64_t reason_count = vm_structs_constant(vm->tables, length, 0);
	const char *lacking = reason_count > 0 && reason_count <= MAX_REASONS ? NULL : length;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		*wanted[i].field = vm_structs_field(vm->tables, wanted[i].names);
		if (wanted[i].field->width == 0)
			lacking = wanted[i].names;
	}
	if (lacking)
		vm_warn_lacking(vm, "trap counts", lacking);
	else
		histories->reason_count = (size_t)reason_count;
	return histories;
}

static void free_history(struct history *history)
{
	vec_free(&history->compilations);
	vec_free(&history->traps);
	free(history);
}

static void free_histories(void *state)
{
	struct histories *histories = state;
	map_foreach(slot, &histories->by_method)
		free_history(map_slot_pointer(slot));
	map_clear(&histories->by_method);
	free(histories);
}

static struct histories *histories_of(struct vm *vm)
{
	return vm_part(vm, VM_PART_HISTORY, new_histories, free_histories);
}

/* Class unloading lets another Method take an address, so the method's name is part of the key. */
static struct history *history_of(struct vm *vm, const struct blob *blob)
{
	struct histories *histories = histories_of(vm);
	uint64_t address = blob_field(blob, vm->layout.nmethod.method);
	uint64_t key = (uint64_t)blob->method << 32 | (uint32_t)blob->osr_bci << 8 | (uint8_t)blob->comp_level;
	struct history *history = map_get_pointer(&histories->by_method, address, key);
	if (history)
		return history;
	history = xcopy(&(struct history){ address, blob->method }, sizeof(*history));
	map_put_pointer(&histories->by_method, address, key, history);
	return history;
}

static int compare_traps(const void *a, const void *b)
{
	const struct trap_count *x = a, *y = b;
	return x->count != y->count ? COMPARE(y->count, x->count) : COMPARE(x->reason, y->reason);
}

/* If the Method is gone, the last reading stays. */
static void read_method_data(struct method_cache *methods, struct history *history)
{
	struct vm *vm = methods->vm;
	const struct histories *fields = histories_of(vm);
	uint64_t data = fields->reason_count ? vm_read(vm, fields->method_data, history->address) : 0;
	uint8_t counts[MAX_REASONS];
	if (data == 0 || process_read(vm->process, data + fields->trap_counts.place, counts, fields->reason_count) < 0)
		return;
	uint32_t decompiles = (uint32_t)vm_read(vm, fields->decompiles, data);
	const struct java_method *method = method_cache_get(methods, history->address);
	if (!method || method->method != history->method || vm_read(vm, fields->owner, data) != history->address)
		return;

	history->decompiles = decompiles;
	history->traps.count = 0;
	for (size_t reason = 0; reason < fields->reason_count; reason++) {
		const char *name = counts[reason] ? trap_reason_name(vm, (int64_t)reason, history->is_jvmci) : NULL;
		if (name)
			vec_add(&history->traps, { catalog_string(vm->catalog, name), counts[reason] });
	}
	vec_sort(&history->traps, compare_traps);
}

void history_count_sample(struct method_cache *methods, const struct blob *blob)
{
	struct vm *vm = methods->vm;
	if (blob->samples != 1 && blob->samples % SAMPLES_BETWEEN_READINGS != 0)
		return;
	struct history *history = history_of(vm, blob);
	if (blob->samples == 1) {
		bool is_in_use = (uint8_t)blob_field(blob, vm->layout.nmethod.state) == NMETHOD_IN_USE;
		vec_add(&history->compilations, { blob->code, blob->compile_id, is_in_use });
		history->is_jvmci = vm->layout.has_jvmci && blob->comp_level == TOP_LEVEL &&
				    vm_structs_flag(vm->tables, "UseJVMCICompiler", false);
		history->is_hot |= history->compilations.count > 1;
	}
	if (history->is_hot)
		read_method_data(methods, history);
}

void history_explain(struct hot_nmethod *nmethod)
{
	struct history *history = history_of(nmethod->vm, nmethod->blob);
	history->is_hot = true;
	read_method_data(nmethod->methods, history);
}

static int compare_compilations(const void *a, const void *b)
{
	return COMPARE(((const struct compilation *)a)->compile_id, ((const struct compilation *)b)->compile_id);
}

/* A discarded nmethod goes on running in the frames that it has, so one of those may have been replaced before the
 * trial. What follows one that was still in use was certainly compiled during it. */
static uint32_t count_recompiles(struct history *history)
{
	uint32_t count = 0, last_id = 0;
	bool follows_one_in_use = false;
	vec_sort(&history->compilations, compare_compilations);
	vec_foreach(compilation, &history->compilations) {
		count += follows_one_in_use && compilation->compile_id != last_id;
		follows_one_in_use |= compilation->was_in_use;
		last_id = compilation->compile_id;
	}
	return count;
}

void history_flush(struct method_cache *methods)
{
	struct histories *histories = methods->vm->part_states[VM_PART_HISTORY];
	if (!histories)
		return;
	methods->sample_ns = 0;
	vm_poll(methods->vm, UINT64_MAX);
	map_foreach(slot, &histories->by_method) {
		struct history *history = map_slot_pointer(slot);
		if (!history->is_hot)
			continue;
		read_method_data(methods, history);
		uint32_t recompiles = count_recompiles(history);
		vec_foreach(compilation, &history->compilations) {
			struct code *code = compilation->code;
			code->recompiles = recompiles;
			code->decompiles = history->decompiles;
			code->traps.count = 0;
			vec_foreach(trap, &history->traps)
				vec_add(&code->traps, *trap);
		}
	}
}

/* Returns false if it has freed the history. */
static bool keep_or_free(struct history *history, struct marks *marks)
{
	size_t kept = 0;
	vec_foreach(compilation, &history->compilations)
		if (marks_has_code(marks, compilation->code))
			history->compilations.items[kept++] = *compilation;
	history->compilations.count = kept;
	if (kept == 0) {
		free_history(history);
		return false;
	}
	marks_keep_method(marks, history->method);
	vec_foreach(trap, &history->traps)
		marks_keep_string(marks, trap->reason);
	return true;
}

void history_collect(struct vm *vm, struct marks *marks)
{
	struct histories *histories = vm->part_states[VM_PART_HISTORY];
	if (histories)
		map_retain(&histories->by_method, keep_or_free(map_slot_pointer(it), marks));
}
