#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

ssize_t hot_nmethod_find(const struct hot_nmethod *nmethod, uint64_t offset)
{
	size_t index = vec_partition_point(&nmethod->instructions, it->offset < offset);
	bool is_found = index < nmethod->instructions.count && nmethod->instructions.items[index].offset == offset;
	return is_found ? (ssize_t)index : -1;
}

struct operands hot_nmethod_operands(const struct hot_nmethod *nmethod, size_t index)
{
	const struct hot_instruction *instruction = &nmethod->instructions.items[index];
	const struct code *code = nmethod->code;
	struct cursor bytes = cursor_of(code->data.items + instruction->offset, instruction->decoded.length);
	struct operands operands;
	if (code->isa->operands(bytes, code->address + instruction->offset, &operands) < 0)
		return (struct operands){ .mnemonic = "" };
	return operands;
}

void hot_nmethod_note(struct hot_nmethod *nmethod, size_t index, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *text = xvasprintf(format, arguments);
	va_end(arguments);
	vec_add(&nmethod->code->operand_notes,
		{ nmethod->instructions.items[index].offset, catalog_string(nmethod->vm->catalog, text) });
}
