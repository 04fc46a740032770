#include "client/analysis/code/call_targets.h"

static int compare_with(const struct call_target *target, const char *name, uint64_t jit_address)
{
	int order = strcmp(target->name, name);
	return order ? order : COMPARE(target->code->path ? 0 : target->code->address, jit_address);
}

static int compare_targets(const void *a, const void *b)
{
	const struct call_target *x = a, *y = b;
	int order = compare_with(x, y->name, y->code->path ? 0 : y->code->address);
	return order ? order : COMPARE(x->code, y->code);
}

void call_targets_find(const struct profile *profile, struct call_targets *ret)
{
	*ret = (struct call_targets){ 0 };
	vec_foreach(code, &profile->codes)
		if (code->size > 0)
			vec_add(&ret->list, { profile_method_name(profile, code->method), code });
	vec_sort(&ret->list, compare_targets);
}

void call_targets_clear(struct call_targets *targets)
{
	vec_free(&targets->list);
}

/* Of the codes with a name, the JIT's last one that starts at or before an address, or else one in a file; or NULL. */
static const struct profile_code *find_code(const struct call_targets *targets, const char *name, uint64_t jit_address)
{
	size_t end = vec_partition_point(&targets->list, compare_with(it, name, jit_address) <= 0);
	return end > 0 && streq(targets->list.items[end - 1].name, name) ? targets->list.items[end - 1].code : NULL;
}

uint32_t call_targets_method(const struct call_targets *targets, const struct profile_code *code,
			     const struct instruction *instruction)
{
	uint64_t address = instruction->is_call ? instruction->call_target : instruction->target;
	if (address == 0 || !instruction->name)
		return NO_METHOD;
	if (address - code->address < code->size)
		return instruction->is_call && address == code->address && !code->entry_distance ? code->method
												 : NO_METHOD;

	/* Overloads share a name, so a JIT's code must be at the address too. */
	const struct profile_code *found = find_code(targets, instruction->name, address);
	if (found && !found->path && address - found->address < found->size)
		return found->method;

	/* A reader wants the function behind a stub, and the stub only if that has no samples. */
	size_t length = strlen(instruction->name) - (ends_with(instruction->name, "@plt") ? strlen("@plt") : 0);
	_cleanup_free_ char *function = xstrndup(instruction->name, length);
	found = find_code(targets, function, 0);
	if (!found)
		found = find_code(targets, instruction->name, 0);
	return found && found->path ? found->method : NO_METHOD;
}
