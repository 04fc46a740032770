#include "client/analysis/code/callee_names.h"

static int compare_with(const struct callee_name *callee, const char *name, uint64_t jit_address)
{
	int order = strcmp(callee->name, name);
	return order ? order : COMPARE(callee->jit_address, jit_address);
}

static int compare_names(const void *a, const void *b)
{
	const struct callee_name *x = a, *y = b;
	int order = compare_with(x, y->name, y->jit_address);
	return order ? order : COMPARE(x->code, y->code);
}

void callee_names_find(const struct profile *profile, struct callee_names *ret)
{
	*ret = (struct callee_names){ 0 };
	vec_foreach(code, &profile->codes)
		if (code->size > 0 && !code->whole)
			vec_add(&ret->list,
				{ profile_method_name(profile, code->method), code->path ? 0 : code->address, code });
	vec_sort(&ret->list, compare_names);
}

void callee_names_clear(struct callee_names *callees)
{
	vec_free(&callees->list);
}

/* Of the codes with a name, the JIT's last one that starts at or before an address, or else one in a file; or NULL. */
static const struct profile_code *find_code(const struct callee_names *callees, const char *name, uint64_t jit_address)
{
	size_t end = vec_partition_point(&callees->list, compare_with(it, name, jit_address) <= 0);
	return end > 0 && streq(callees->list.items[end - 1].name, name) ? callees->list.items[end - 1].code : NULL;
}

uint32_t callee_names_method(const struct callee_names *callees, const struct profile_code *code,
			     const struct instruction *instruction)
{
	uint64_t address = instruction->is_call ? instruction->call_target : instruction->target;
	if (address == 0 || !instruction->name)
		return NO_METHOD;
	if (address - code->address < code->size)
		return instruction->is_call && address == code->address && !code->entry_distance ? code->method
												 : NO_METHOD;

	/* Overloads share a name, so a JIT's code must be at the address too. */
	const struct profile_code *found = find_code(callees, instruction->name, address);
	if (found && !found->path && address - found->address < found->size)
		return found->method;

	/* A reader wants the function behind a stub, and the stub only if that has no samples. */
	size_t length = strlen(instruction->name) - (ends_with(instruction->name, "@plt") ? strlen("@plt") : 0);
	_cleanup_free_ char *function = xstrndup(instruction->name, length);
	found = find_code(callees, function, 0);
	if (!found)
		found = find_code(callees, instruction->name, 0);
	return found && found->path ? found->method : NO_METHOD;
}
