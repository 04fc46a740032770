#include "daemon/resolver/runtimes/hotspot/stacks/java_steps.h"

/* The frames beyond change slowly, so earlier samples have fetched their steps. */
#define SCANNED_BYTES (4 * KIB)

/* Whether the JVM is known to have freed nothing between a step's sample and this one. `*freed_ns` is the time of the
 * last poll that found that it may have. */
static bool holds(struct vm *vm, const struct unwind *unwind, const struct cached_step *step, const uint64_t *freed_ns)
{
	if (vm->polled_ns <= unwind->time_ns)
		vm_poll(vm, unwind->time_ns);
	/* No poll covers the last samples of a JVM that has exited, so they rest on its having been quiet. */
	bool is_covered = vm->polled_ns > unwind->time_ns || !vm_is_freeing_code(vm);
	return is_covered && step->seen_ns > *freed_ns && step->seen_ns <= unwind->time_ns;
}

void java_steps_remember_nmethod(struct unwind *unwind, const struct blob *blob)
{
	uint32_t words = blob->frame_bytes / sizeof(uint64_t);
	if (words > UINT16_MAX)
		return;
	unwind_remember_step(unwind, (struct cached_step){ .kind = blob->osr_bci < 0 ? STEP_NMETHOD : STEP_OSR_NMETHOD,
							   .detail = (uint16_t)words,
							   .location = unwind_last_location(unwind),
							   .seen_ns = unwind->time_ns });
}

bool java_steps_confirm_nmethod(struct code_cache *cache, const struct unwind *unwind, struct cached_step *step)
{
	struct vm *vm = cache->vm;
	/* Only an OSR nmethod can be freed after a collection while the epoch stands; see code_cache.c. */
	if (vm_has_epoch(vm) && holds(vm, unwind, step, &vm->epoch_changed_ns) &&
	    (step->kind == STEP_NMETHOD || step->seen_ns > vm->collected_ns))
		return true;
	/* The cached blob is the step's own, since replacing one drops all steps. */
	struct blob *blob = code_cache_peek(cache, step->address);
	if (!blob || !code_cache_confirm(cache, blob, unwind->time_ns))
		return false;
	step->seen_ns = unwind->time_ns;
	return true;
}

static uint16_t bits_of_method(uint64_t method)
{
	return (uint16_t)(method / sizeof(uint64_t));
}

/* A native method has no bytecodes and its pointer is 0, so it is found by its Method. */
static uint64_t key_of_bytecode(uint64_t method, uint64_t bcp)
{
	return bcp ? bcp : method;
}

void java_steps_remember_bytecode(struct unwind *unwind, uint64_t method, uint64_t bcp)
{
	unwind_remember_step_at(unwind, key_of_bytecode(method, bcp),
				(struct cached_step){ .kind = STEP_BYTECODE,
						      .detail = bits_of_method(method),
						      .location = unwind_last_location(unwind),
						      .seen_ns = unwind->time_ns });
}

uint32_t java_steps_find_bytecode(struct vm *vm, const struct unwind *unwind, uint64_t method, uint64_t bcp)
{
	const struct cached_step *step = unwind_find_step(unwind, key_of_bytecode(method, bcp));
	if (!step || step->runtime != unwind->runtime || step->kind != STEP_BYTECODE)
		return NO_LOCATION;
	bool is_same = step->detail == bits_of_method(method) && holds(vm, unwind, step, &vm->collected_ns);
	return is_same ? step->location : NO_LOCATION;
}

void java_steps_prefetch(const struct vm *vm, struct unwind *unwind)
{
	const struct step_cache *steps = &unwind->process->context->steps;
	uint64_t low = UINT64_MAX, high = 0, version = unwind->process->code_version;
	unwind->has_prefetched_steps = true;
	vec_foreach(heap, &vm->heaps) {
		low = MIN(low, heap->low);
		high = MAX(high, heap->high_boundary);
	}
	/* Frames are aligned to 16 bytes, so return addresses lie 8 bytes past such a boundary. The loop has no branch
	 * to mispredict: for any other word it fetches the copy itself. That must be a page which is present: in a
	 * virtual machine, each prefetch from an absent one walks both page tables. */
	struct cursor words = unwind->stack;
	uint64_t first = unwind_register(unwind, REGISTER_SP) / 16 * 16 + 8, word;
	if (cursor_skip(&words, first - unwind->stack_start) < 0)
		return;
	for (size_t offset = 0; offset < SCANNED_BYTES && cursor_peek(words, offset, &word) == 0; offset += 16) {
		const void *targets[] = { words.at, step_cache_set(steps, word, version) };
		__builtin_prefetch(targets[word - low < high - low]);
	}
}
