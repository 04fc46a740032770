#include "daemon/resolver/runtimes/hotspot/explain/bytecodes.h"

#include <fnmatch.h>

#include "daemon/resolver/runtimes/hotspot/explain/constant_pool.h"

#define OPCODE_COUNT 256
#define MAX_CODELETS 1024    /* the interpreter has about 280 */
#define MAX_BYTECODE_BYTES 5 /* an opcode and the longest operand that is read */

/* What follows an opcode. A rewritten operand is in the machine's byte order, and any other is big-endian. */
enum operand_form {
	FORM_NONE,
	FORM_FIELD,          /* two bytes, rewritten */
	FORM_METHOD,         /* two bytes, rewritten */
	FORM_CALL_SITE,      /* four bytes, rewritten, and inverted before JDK 23 */
	FORM_CLASS,          /* an index into the pool in two bytes */
	FORM_ELEMENT_TYPE,   /* a primitive type in one byte */
	FORM_LITERAL,        /* an index into the pool in one byte */
	FORM_WIDE_LITERAL,   /* the same in two bytes */
	FORM_REFERENCE,      /* one byte, rewritten */
	FORM_WIDE_REFERENCE, /* two bytes, rewritten */
	FORM_OPCODE,         /* the bytecode that `wide` widens */
};

/* The first rule whose pattern matches HotSpot's name for a bytecode applies. With no rule it has no operand to show.
 */
static const struct {
	const char *pattern;
	const char *name; /* the class file's name, if that differs; empty if it cannot be known */
	enum operand_form form;
} rules[] = {
	{ "*getfield", "getfield", FORM_FIELD },
	{ "*putfield", "putfield", FORM_FIELD },
	{ "[gp][eu]tstatic", NULL, FORM_FIELD },
	{ "invokedynamic", NULL, FORM_CALL_SITE },
	{ "invokehandle", "invokevirtual", FORM_METHOD },
	{ "fast_invokevfinal", "invokevirtual", FORM_METHOD },
	{ "invoke*", NULL, FORM_METHOD },
	{ "newarray", NULL, FORM_ELEMENT_TYPE },
	{ "new", NULL, FORM_CLASS },
	{ "*anewarray", NULL, FORM_CLASS },
	{ "checkcast", NULL, FORM_CLASS },
	{ "instanceof", NULL, FORM_CLASS },
	{ "ldc", NULL, FORM_LITERAL },
	{ "ldc*_w", NULL, FORM_WIDE_LITERAL },
	{ "fast_aldc", "ldc", FORM_REFERENCE },
	{ "fast_aldc_w", "ldc_w", FORM_WIDE_REFERENCE },
	{ "wide", NULL, FORM_OPCODE },
	{ "*fast_aload_0", "aload_0" },
	{ "fast_?access_0", "aload_0" },
	{ "*fast_iload*", "iload" },
	{ "fast_icaload", "iload" },
	{ "fast_*switch", "lookupswitch" },
	{ "return_register_finalizer", "return" },
	{ "breakpoint", "" },
	{ "*fast_*", "" },
	{ "_*", "" },
};

struct opcode {
	char name[32]; /* empty if the opcode is unknown */
	enum operand_form form;
};

struct bytecodes {
	struct opcode opcodes[OPCODE_COUNT];
	struct map disputed_frames; /* those that stand for different operations, and so get none */
};

static void apply_rules(struct opcode *opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (fnmatch(rules[i].pattern, opcode->name, 0) != 0)
			continue;
		if (rules[i].name)
			copy_text(opcode->name, sizeof(opcode->name), rules[i].name);
		opcode->form = rules[i].form;
		return;
	}
}

/* vmStructs does not list the bytecodes, and HotSpot renumbers its own. But the interpreter has a codelet for each,
 * which bears its number and its name. */
static void *read_opcodes(struct vm *vm)
{
	const __typeof__(vm->layout.interpreter) *fields = &vm->layout.interpreter;
	struct bytecodes *bytecodes = xcalloc(1, sizeof(*bytecodes));
	struct vm_field number_field = vm_structs_field(vm->tables, "InterpreterCodelet::_bytecode");
	if (number_field.width == 0) {
		vm_warn_lacking(vm, "bytecodes", "InterpreterCodelet::_bytecode");
		return bytecodes;
	}
	uint64_t queue = vm_read(vm, fields->code, 0), buffer = vm_read(vm, fields->stub_buffer, queue);
	uint64_t codelet = buffer + vm_read(vm, fields->queue_begin, queue);
	uint64_t end = buffer + vm_read(vm, fields->queue_end, queue);
	for (int i = 0; i < MAX_CODELETS && codelet < end; i++, codelet += vm_read(vm, fields->codelet_size, codelet)) {
		uint64_t number = vm_read(vm, number_field, codelet);
		if (number >= OPCODE_COUNT || bytecodes->opcodes[number].name[0])
			continue;
		struct opcode *opcode = &bytecodes->opcodes[number];
		uint64_t name = vm_read(vm, fields->codelet_description, codelet);
		if (vm_read_text(vm->process, name, opcode->name, sizeof(opcode->name)))
			apply_rules(opcode);
	}
	return bytecodes;
}

static void free_bytecodes(void *state)
{
	struct bytecodes *bytecodes = state;
	map_clear(&bytecodes->disputed_frames);
	free(bytecodes);
}

static char *element_type_name(uint8_t type)
{
	static const char *const names[] = {
		[4] = "boolean", "char", "float", "double", "byte", "short", "int", "long"
	};
	return type < ARRAY_SIZE(names) && names[type] ? xstrdup(names[type]) : NULL;
}

static char *describe_operand(struct vm *vm, const struct bytecodes *bytecodes, uint64_t method,
			      const uint8_t bytes[MAX_BYTECODE_BYTES])
{
	enum operand_form form = bytecodes->opcodes[bytes[0]].form;
	uint64_t pool = form == FORM_NONE ? 0 : constant_pool_of(vm, method);
	uint32_t big_endian = (uint32_t)bytes[1] << 8 | bytes[2];
	uint16_t row;
	int32_t call_site;
	memcpy(&row, bytes + 1, sizeof(row));
	memcpy(&call_site, bytes + 1, sizeof(call_site));
	switch (form) {
	case FORM_FIELD:
		return constant_pool_member(vm, pool, constant_pool_index(vm, pool, POOL_FIELDS, row));
	case FORM_METHOD:
		return constant_pool_member(vm, pool, constant_pool_index(vm, pool, POOL_METHODS, row));
	case FORM_CALL_SITE:
		call_site = call_site < 0 ? ~call_site : call_site;
		return constant_pool_member(vm, pool,
					    constant_pool_index(vm, pool, POOL_CALL_SITES, (uint32_t)call_site));
	case FORM_CLASS:
		return constant_pool_class(vm, pool, big_endian);
	case FORM_ELEMENT_TYPE:
		return element_type_name(bytes[1]);
	case FORM_LITERAL:
		return constant_pool_literal(vm, pool, bytes[1]);
	case FORM_WIDE_LITERAL:
		return constant_pool_literal(vm, pool, big_endian);
	case FORM_REFERENCE:
		return constant_pool_literal(vm, pool, constant_pool_index(vm, pool, POOL_REFERENCES, bytes[1]));
	case FORM_WIDE_REFERENCE:
		return constant_pool_literal(vm, pool, constant_pool_index(vm, pool, POOL_REFERENCES, row));
	case FORM_OPCODE:
		return bytecodes->opcodes[bytes[1]].name[0] ? xstrdup(bytecodes->opcodes[bytes[1]].name) : NULL;
	default:
		return NULL;
	}
}

/* A catalog string, or 0. */
static uint32_t read_operation(struct hot_nmethod *nmethod, const struct bytecodes *bytecodes,
			       const struct scope *scope)
{
	struct vm *vm = nmethod->vm;
	const struct java_method *method = method_cache_get(nmethod->methods, scope->method);
	uint8_t bytes[MAX_BYTECODE_BYTES] = { 0 };
	uint32_t bci = (uint32_t)scope->bci;
	if (!method || bci >= method->code_size)
		return 0;
	if (process_read(vm->process, method->bytecodes + bci, bytes, MIN(sizeof(bytes), method->code_size - bci)) < 0)
		return 0;
	const char *name = bytecodes->opcodes[bytes[0]].name;
	if (!name[0])
		return 0;
	_cleanup_free_ char *operand = describe_operand(vm, bytecodes, scope->method, bytes);
	_cleanup_free_ char *text = operand ? xasprintf("%s %s", name, operand) : xstrdup(name);
	return catalog_string(vm->catalog, text);
}

/* Frames go by name, line and bci. So two versions of a redefined method can share one, as can the classes of one name
 * in two loaders. */
static void set_operation(struct catalog *catalog, struct bytecodes *bytecodes, uint32_t frame, uint32_t operation)
{
	uint32_t *present = &catalog->frames.items[frame].operation;
	if (operation == 0 || (*present && *present != operation))
		map_put(&bytecodes->disputed_frames, frame, 0, 1);
	*present = map_get(&bytecodes->disputed_frames, frame, 0) ? 0 : operation;
}

void bytecodes_explain(struct hot_nmethod *nmethod)
{
	struct vm *vm = nmethod->vm;
	struct bytecodes *bytecodes = vm_part(vm, VM_PART_BYTECODES, read_opcodes, free_bytecodes);
	const struct scope_table *table = blob_scope_table(nmethod->blob, nmethod->methods);
	_cleanup_vec_ u32_vec operations = { 0 };
	vec_foreach(scope, &table->scopes)
		vec_add(&operations, scope->frame ? read_operation(nmethod, bytecodes, scope) : 0);

	/* Frames outlive the nmethod, so they must get nothing that was read after the JVM freed it. */
	process_uncache_reads(vm->process);
	bool is_intact = blob_is_intact(vm, nmethod->blob);
	process_cache_reads(vm->process);
	for (size_t i = 1; i < operations.count && is_intact; i++)
		set_operation(vm->catalog, bytecodes, table->scopes.items[i].frame, operations.items[i]);
}

void bytecodes_collect(struct vm *vm, const struct marks *marks)
{
	struct bytecodes *bytecodes = vm->part_states[VM_PART_BYTECODES];
	if (bytecodes)
		map_retain(&bytecodes->disputed_frames, marks->frames[it->a]);
}
