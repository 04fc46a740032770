#include "daemon/resolver/runtimes/hotspot/explain/null_checks.h"

/* The table is a count and then these, as offsets in the code. */
struct implicit_exception {
	uint32_t fault, continuation;
};

/* Up to JDK 21 the table comes near the end of the blob. From JDK 23 it is in the immutable data, before the table of
 * exception handlers. */
static struct span find_table(const struct hot_nmethod *nmethod)
{
	struct vm *vm = nmethod->vm;
	const struct blob *blob = nmethod->blob;
	struct vm_field immutable_data = vm->layout.nmethod.immutable_data;
	const char *names[] = { "nmethod::_nul_chk_table_offset",
				immutable_data.width ? "nmethod::_handler_table_offset" : "CodeBlob::_size" };
	uint64_t bounds[ARRAY_SIZE(names)];
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct vm_field field = vm_structs_field(vm->tables, names[i]);
		if (!field.width) {
			vm_warn_lacking(vm, "implicit null checks", names[i]);
			return (struct span){ 0 };
		}
		bounds[i] = blob_field(blob, field);
	}
	uint64_t base = immutable_data.width ? blob_field(blob, immutable_data) : blob->address;
	return (struct span){ base + bounds[0], base + MAX(bounds[0], bounds[1]) };
}

/* A division is in the table because it faults on a zero divisor. It may have a memory operand too. */
static const char *describe(const struct operands *operands)
{
	if (ends_with(operands->mnemonic, "div"))
		return "implicit zero check";
	for (size_t i = 0; i < operands->count; i++)
		if (operands->items[i].kind == OPERAND_MEMORY)
			return "implicit null check";
	return NULL;
}

void null_checks_explain(struct hot_nmethod *nmethod)
{
	const struct process *process = nmethod->vm->process;
	struct span table = find_table(nmethod);
	uint32_t count;
	if (table.end - table.begin < sizeof(count) || process_read(process, table.begin, &count, sizeof(count)) < 0)
		return;
	uint64_t size = (uint64_t)count * sizeof(struct implicit_exception);
	if (count == 0 || count > nmethod->instructions.count || size > table.end - table.begin - sizeof(count))
		return;
	_cleanup_free_ struct implicit_exception *entries = xcalloc(count, sizeof(*entries));
	if (process_read(process, table.begin + sizeof(count), entries, size) < 0)
		return;
	/* An nmethod with no such checks has no table, not even a count, and what was read is then another section. */
	for (size_t i = 0; i < count; i++)
		if (entries[i].fault >= nmethod->code->size || entries[i].continuation >= nmethod->code->size)
			return;
	_cleanup_free_ bool *is_noted = xcalloc(nmethod->instructions.count, sizeof(*is_noted));
	for (size_t i = 0; i < count; i++) {
		ssize_t index = hot_nmethod_find(nmethod, entries[i].fault);
		if (index < 0 || is_noted[index])
			continue;
		is_noted[index] = true;
		struct operands operands = hot_nmethod_operands(nmethod, (size_t)index);
		const char *text = describe(&operands);
		if (text)
			hot_nmethod_note(nmethod, (size_t)index, "%s", text);
	}
}
