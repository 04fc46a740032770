/* Code in a HotSpot JVM's code cache. */

#include "daemon/resolver/runtimes/hotspot/hotspot_code.h"

#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/hotspot/comments.h"
#include "daemon/resolver/runtimes/hotspot/java_threads.h"
#include "daemon/resolver/runtimes/hotspot/routines.h"
#include "daemon/resolver/runtimes/hotspot/scopes.h"
#include "daemon/resolver/runtimes/live_code.h"

#define STUB_ORIGIN "runtime stub"
/* By then the JVM has patched the calls on the hot path to go to their targets. */
#define SAMPLES_BEFORE_SECOND_COPY 64

struct hotspot {
	struct vm *vm; /* NULL if there is none that can be read */
	struct map windows, stub_names, interpreted;
	/* The samples from before the first look at the JVM. If it turns out to be freeing code all the time, it may
	 * have done so then too, and they lose their names. */
	u32_vec early_locations;
};

static struct hotspot *hotspot_of(struct process *process)
{
	return *runtime_state(process, &hotspot_runtime);
}

struct vm *hotspot_vm(struct process *process)
{
	void **state = runtime_state(process, &hotspot_runtime);
	struct hotspot *hotspot = *state;
	if (!hotspot) {
		const char *lacking;
		*state = hotspot = xcalloc(1, sizeof(*hotspot));
		hotspot->vm = vm_attach(process, &lacking);
		if (lacking)
			catalog_warn(&process->context->catalog, "unknown-jvm", 0,
				     "hotasm cannot read this JVM from outside: it does not describe %.*s. Its code is "
				     "named by its perf "
				     "map instead, which \"jcmd PID Compiler.perfmap\" writes.",
				     (int)strcspn(lacking, " "), lacking);
	}
	return hotspot->vm;
}

struct vm *hotspot_vm_for(struct process *process, const struct mapping *mapping, uint64_t address)
{
	struct vm *vm = mapping->path ? NULL : hotspot_vm(process);
	return vm && vm_heap_of(vm, address) ? vm : NULL;
}

/* A process can run other JIT code before it loads a JVM. */
static void notice_mapping(struct process *process, const struct mapping *mapping)
{
	if (hotspot_of(process) && !hotspot_of(process)->vm && mapping->image &&
	    streq(base_name(mapping->image->path), "libjvm.so"))
		free(take_ptr(*runtime_state(process, &hotspot_runtime)));
}

static uint32_t in_doubt(const struct vm *vm)
{
	return catalog_placeholder(
		vm->catalog, UNKNOWN_NAME, UNKNOWN_NAME,
		catalog_caveat(vm->catalog, "code-replaced",
			       "were in compiled code that the JVM freed, or may have freed, before it could be read. "
			       "Profile once it has warmed up, or give it a larger -XX:ReservedCodeCacheSize."));
}

static uint32_t explain_lines(struct catalog *catalog, const struct code *code)
{
	if (!code->has_approximate_lines)
		return 0;
	return catalog_caveat(catalog, "approximate-lines",
			      "are in compiled Java code whose lines and inlined methods are only approximate. "
			      "Listings mark them ~ and the "
			      "tables of lines and inlined methods omit them, but stacks and totals show them "
			      "unmarked. For exact ones, "
			      "start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
}

static struct code *make_method_code(struct vm *vm, const struct blob *blob)
{
	char origin[32], detail[96];
	snprintf(origin, sizeof(origin), "c1, level %u", blob->level);
	int length = snprintf(detail, sizeof(detail), "%scompile id %u", blob->level ? "" : "native wrapper, ",
			      blob->compile_id);
	if (blob->osr_bytecode >= 0)
		snprintf(detail + length, sizeof(detail) - (size_t)length, ", OSR at bci %d", blob->osr_bytecode);

	struct code *code =
		catalog_add_code(vm->catalog,
				 blob->level == 0  ? STUB_ORIGIN
				 : blob->level < 4 ? origin
						   : vm->layout.top_tier,
				 blob->method, blob->code_begin, (uint32_t)(blob->code_end - blob->code_begin));
	code->detail = catalog_string(vm->catalog, detail);
	code->layout = HOTASM__CODE__LAYOUT__SOLID;
	code->has_approximate_lines = blob->level > 0 && !vm->layout.has_exact_lines;
	code->caveat = explain_lines(vm->catalog, code);
	return code;
}

static void copy_bytes(struct vm *vm, struct blob *blob, struct code *code, uint64_t time_ns)
{
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, code->size, 1);
	code->is_sampled = true;
	vm->process->context->has_new_jit_code = true;
	if (process_read(vm->process, code->address, bytes, code->size) < 0 || !blob_is_intact(vm, blob)) {
		if (code->data.count == 0)
			code->caveat = live_code_explain_no_bytes(vm->process->context);
		return;
	}
	code->caveat = explain_lines(vm->catalog, code);
	code->data.count = code->branch_targets.count = code->comments.count = 0;
	vec_append(&code->data, bytes, code->size);
	if (blob->is_nmethod)
		comments_add(vm, blob, code, time_ns);
	else
		branch_targets_name_live(vm->process, code, time_ns);
}

static uint32_t locate_in_method(struct vm *vm, struct blob *blob, const struct lookup *lookup)
{
	if (!blob->code)
		blob->code = make_method_code(vm, blob);
	struct code *code = blob->code;
	uint64_t offset = lookup->address - code->address;
	if (!lookup->is_caller && blob->samples++ == 0) {
		scopes_add_lines(vm, blob, code);
		copy_bytes(vm, blob, code, lookup->time_ns);
	} else if (!lookup->is_caller && blob->samples == SAMPLES_BEFORE_SECOND_COPY &&
		   (uint8_t)vm_read(vm, vm->layout.nmethod.state, blob->address) == 0) {
		copy_bytes(vm, blob, code, lookup->time_ns);
	}

	size_t known = vm->catalog->locations.count;
	uint32_t location = catalog_location(vm->catalog, code, offset);
	if (location >= known && !code->is_sampled) {
		uint32_t frame = scopes_frame_at(vm, blob, offset);
		vm->catalog->locations.items[location].frame = frame;
	}
	if (lookup->time_ns >= vm->attached_ns || lookup->is_caller)
		return location;
	vec_add(&vm->catalog->locations, vm->catalog->locations.items[location]);
	return *vec_add(&hotspot_of(vm->process)->early_locations, (uint32_t)vm->catalog->locations.count - 1);
}

static struct code *make_stub_code(struct vm *vm, const struct blob *blob, uint32_t name, uint64_t start, uint64_t end)
{
	const char *origin = streq(catalog_text(vm->catalog, blob->name), "Interpreter") ? "interpreter" : STUB_ORIGIN;
	return catalog_add_code(vm->catalog, origin, catalog_method(vm->catalog, catalog_text(vm->catalog, name), ""),
				start, (uint32_t)(end - start));
}

/* Only a blob that has no frame of its own can be a container of routines. */
static struct routine *routine_in(struct vm *vm, const struct blob *blob, uint64_t address, uint64_t time_ns)
{
	bool is_container =
		!blob->is_nmethod && blob->frame_bytes == 0 && !strstr(catalog_text(vm->catalog, blob->name), "I2C");
	struct routine *routine = is_container ? routines_find(vm, address, time_ns) : NULL;
	return routine && routine->start >= blob->code_begin ? routine : NULL;
}

static uint32_t locate_in_stub(struct vm *vm, struct blob *blob, const struct lookup *lookup)
{
	struct routine *routine = routine_in(vm, blob, lookup->address, lookup->time_ns);
	struct code *code = routine ? routine->code : NULL;
	if (routine && !code) {
		code = routine->code = make_stub_code(vm, blob, routine->name, routine->start, routine->end);
		/* A piece of the interpreter has several entries, after a header and padding. */
		bool is_interpreter = streq(catalog_text(vm->catalog, code->origin), "interpreter");
		code->layout = is_interpreter ? HOTASM__CODE__LAYOUT__FRAGMENT : HOTASM__CODE__LAYOUT__ENTERED;
	} else if (!routine) {
		uint64_t start = lookup->address - (lookup->address - blob->code_begin) % CODE_WINDOW_BYTES;
		uint64_t end = MIN(start + CODE_WINDOW_BYTES, blob->code_end), key = (end - start) << 32 | blob->name;
		code = map_get_pointer(&hotspot_of(vm->process)->windows, start, key);
		if (!code) {
			code = make_stub_code(vm, blob, blob->name, start, end);
			code->layout = blob->frame_bytes && start == blob->code_begin ? HOTASM__CODE__LAYOUT__ENTERED
										      : HOTASM__CODE__LAYOUT__FRAGMENT;
			map_put_pointer(&hotspot_of(vm->process)->windows, start, key, code);
		}
	}
	/* A container fills up as the JVM runs, so its copy is renewed for each address that is new. */
	size_t known = vm->catalog->locations.count;
	uint32_t location = catalog_location(vm->catalog, code, lookup->address - code->address);
	if (!lookup->is_caller && (!code->is_sampled || (location >= known && !routine && !blob->frame_bytes)))
		copy_bytes(vm, blob, code, lookup->time_ns);
	return location;
}

uint32_t hotspot_interpreted_location(struct vm *vm, const struct java_method *method, uint64_t bytecode)
{
	struct map *known = &hotspot_of(vm->process)->interpreted;
	struct code *code = map_get_pointer(known, method->method, method->bytecode_count);
	if (!code) {
		code = catalog_add_code(vm->catalog, "interpreter", method->method, 0, method->bytecode_count);
		map_put_pointer(known, method->method, method->bytecode_count, code);
	}
	uint32_t location = catalog_location(vm->catalog, code, bytecode);
	if (vm->catalog->locations.items[location].frame == 0)
		vm->catalog->locations.items[location].frame = java_method_frame(vm, method, (uint32_t)bytecode, 0);
	return location;
}

static void review_early_samples(struct vm *vm, u32_vec *early)
{
	if (early->count == 0 || vm->early_changes < 2)
		return;
	uint32_t doubtful = in_doubt(vm);
	vec_foreach(location, early)
		vm->catalog->locations.items[*location] = vm->catalog->locations.items[doubtful];
	early->count = 0;
}

static uint32_t locate(const struct lookup *lookup)
{
	struct vm *vm = hotspot_vm_for(lookup->process, lookup->mapping, lookup->address);
	struct blob *blob;
	int r = vm ? blob_find(vm, lookup->address, lookup->time_ns, &blob) : -ENOENT;
	if (r == -ENOENT)
		return NO_LOCATION;
	review_early_samples(vm, &hotspot_of(lookup->process)->early_locations);
	if (r < 0 || (blob->is_nmethod && blob->code_end - blob->code_begin > MAX_CODE_BYTES))
		return in_doubt(vm);
	return blob->is_nmethod ? locate_in_method(vm, blob, lookup) : locate_in_stub(vm, blob, lookup);
}

/* Most calls go to a few stubs, which are never freed, so what is known of those is good enough. */
static char *name(const struct lookup *lookup)
{
	struct vm *vm = hotspot_vm_for(lookup->process, lookup->mapping, lookup->address);
	if (!vm)
		return NULL;
	vm->witness_ns = 0;
	const char *known = map_get_pointer(&hotspot_of(lookup->process)->stub_names, lookup->address, 0);
	_cleanup_(blob_freep) struct blob *blob = known ? NULL : blob_read(vm, lookup->address);
	if (!blob)
		return known ? xstrdup(known) : NULL;
	if (blob->is_nmethod)
		return xstrdup(catalog_text(vm->catalog, blob->name));

	const struct routine *routine = routine_in(vm, blob, lookup->address, lookup->time_ns);
	known = catalog_text(vm->catalog, routine ? routine->name : blob->name);
	map_put_pointer(&hotspot_of(lookup->process)->stub_names, lookup->address, 0, known);
	return xstrdup(known);
}

static void forget(struct process *process)
{
	_cleanup_free_ struct hotspot *hotspot = take_ptr(*runtime_state(process, &hotspot_runtime));
	if (!hotspot)
		return;
	vm_free(hotspot->vm);
	map_clear(&hotspot->windows);
	map_clear(&hotspot->interpreted);
	map_clear(&hotspot->stub_names);
	vec_free(&hotspot->early_locations);
}

static void prepare_snapshot(struct process *process)
{
	struct vm *vm = hotspot_vm(process);
	if (!vm)
		return;
	/* Unpacking libc's lines would take longer than all the rest. */
	process->skips_debug_files = true;
	routines_find(vm, 0, 0);
	mapping_tree_foreach(mapping, &process->mappings)
		if (mapping->image && ends_with(mapping->image->path, "/libjvm.so") && image_file(mapping->image))
			image_symbols(mapping->image);
}

static void describe_threads(struct process *process, thread_vec *threads)
{
	_cleanup_vec_ java_thread_vec java = { 0 };
	struct vm *vm = process->memory_fd >= 0 ? hotspot_vm(process) : NULL;
	if (vm)
		java_threads_read(vm, &java);
	for (size_t i = 1; i < threads->count && java.count > 0; i++) {
		struct thread *thread = &threads->items[i];
		size_t index = vec_partition_point(&java, it->tid < thread->inner_tid);
		if (thread->process != process->number || index == java.count ||
		    java.items[index].tid != thread->inner_tid)
			continue;
		thread->name = java.items[index].name ? java.items[index].name : thread->name;
		thread->java_state = java.items[index].state;
	}
}

static const struct runtime_hint hint = {
	"libjvm.so", "This JVM could not be read from outside. That needs \"read-memory\" on in hotasmd.conf and, "
		     "where kernel.yama.ptrace_scope is not 0, a daemon that runs as root. Or run \"jcmd PID "
		     "Compiler.perfmap\" during the trial."
};

const struct runtime hotspot_runtime = {
	.locate = locate,
	.name = name,
	.unwind = hotspot_unwind,
	.notice_mapping = notice_mapping,
	.forget = forget,
	.prepare_snapshot = prepare_snapshot,
	.describe_threads = describe_threads,
	.hint = &hint,
};
