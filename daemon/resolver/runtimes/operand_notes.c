#include "daemon/resolver/runtimes/operand_notes.h"

#include <math.h>

#include "daemon/resolver/runtimes/constant_types.h"
#include "daemon/resolver/runtimes/variable_access.h"

#define MAX_VECTOR_BYTES 64
/* Bytes are taken for a string only if a NUL ends them within this many, or if their stated length is no more. */
#define MAX_STRING_BYTES 512
/* Shorter runs of printable bytes are as likely to be small numbers. */
#define MIN_STRING_BYTES 2
#define MIN_COPIED_STRING_BYTES 8
/* How many instructions may lie from the one that passes a counted string to the one that passes its length. */
#define MAX_LENGTH_DISTANCE 3

/* The instruction that is being described. */
struct site {
	struct catalog *catalog;
	struct code *code;
	const struct program_data *data;
	step_vec steps;
	size_t index;
	struct operands operands;
};

static size_t read_constant(const struct site *site, uint64_t address, void *buffer, size_t size)
{
	return site->data->read_constant(site->data->context, address, buffer, size);
}

static bool find_type(const struct site *site, const struct operand *operand, struct lanes *ret)
{
	return constant_type_find(site->code, site->data, &site->steps, site->index, &site->operands, operand, ret);
}

/* Whether bits make a float of everyday size. Small integers and most masks make tiny or huge ones. */
static bool is_everyday_float(struct cursor bytes)
{
	float single = 0;
	double value = 0;
	if (bytes.left == sizeof(single) && cursor_read(&bytes, &single) == 0)
		value = single;
	else if (bytes.left == sizeof(value))
		cursor_read(&bytes, &value);
	return fabs(value) > 1e-20 && fabs(value) < 1e20;
}

/* A constant that nothing is seen to compute with, such as an argument or a part of an initial value. */
static char *describe_cargo(const struct site *site, const struct operand *operand, struct cursor bytes)
{
	const struct operand *destination = &site->operands.items[0];
	if (operand->element_type == ELEMENT_FLOAT && operand->element_count == 1 && is_everyday_float(bytes))
		return constant_text_of_number(bytes, (struct lanes){ ELEMENT_FLOAT, operand->bytes });
	bool is_varied = bytes.left >= MIN_COPIED_STRING_BYTES && memcmp(bytes.at, bytes.at + 4, bytes.left - 4) != 0;
	char *text = is_varied ? constant_text_of_string(bytes) : NULL;
	if (text)
		return text;
	bool is_integer = destination->kind == OPERAND_REGISTER && destination->reg.bytes <= 8;
	return constant_text_of_number(bytes, (struct lanes){ ELEMENT_SIGNED, is_integer ? operand->bytes : 0 });
}

static char *describe_number(const struct site *site, const struct operand *operand, uint64_t address)
{
	uint8_t buffer[MAX_VECTOR_BYTES];
	enum flow flow = site->steps.items[site->index].flow;
	if (operand->is_written || flow != FLOW_NEXT || operand->bytes == 0 || operand->bytes > sizeof(buffer))
		return NULL;
	if (read_constant(site, address, buffer, operand->bytes) != operand->bytes)
		return NULL;
	struct cursor bytes = cursor_of(buffer, operand->bytes);
	struct lanes lanes;
	if (!find_type(site, operand, &lanes))
		return describe_cargo(site, operand, bytes);
	return constant_text_of_number(bytes, lanes);
}

/* The length of a counted string that is passed in registers: the number that an instruction close by puts in the next
 * argument's register. `direction` is 1 or -1. */
static uint64_t length_in_register(const struct site *site, int direction)
{
	int pointer = site->steps.items[site->index].destination;
	int wanted = site->code->isa->pointer_bytes == 8
			     ? site->code->isa->next_argument_register(pointer, site->data->is_go)
			     : -1;
	size_t index = site->index;
	for (int count = 0; count < MAX_LENGTH_DISTANCE && wanted >= 0; count++) {
		index += (size_t)direction;
		if (index >= site->steps.count || site->steps.items[index].flow != FLOW_NEXT)
			break;
		const struct step *step = &site->steps.items[index];
		if (step->overwrites & UINT64_C(1) << wanted)
			return step->destination == wanted && step->constant.is_known ? step->constant.value : 0;
	}
	return 0;
}

/* The length of a counted string that the next two instructions store: its address, and a number in the next word. */
static uint64_t length_in_memory(const struct site *site)
{
	struct operands stores[2];
	if (site->index + 2 >= site->steps.count)
		return 0;
	const struct step *step = &site->steps.items[site->index];
	for (size_t i = 0; i < 2; i++) {
		if (code_steps_operands(site->code, site->data, step[i + 1].offset, &stores[i]) < 0)
			return 0;
		if (site->code->isa->operation_of(&stores[i]) != OPERATION_COPY ||
		    stores[i].items[0].kind != OPERAND_MEMORY)
			return 0;
	}
	const struct operand_memory *first = &stores[0].items[0].memory, *second = &stores[1].items[0].memory;
	bool is_pair = first->base.name == second->base.name &&
		       (uint64_t)second->displacement - (uint64_t)first->displacement == site->code->isa->pointer_bytes;
	bool has_both = step[1].reads & step->overwrites && stores[1].items[1].kind == OPERAND_IMMEDIATE;
	return is_pair && has_both ? stores[1].items[1].immediate : 0;
}

/* 0 if the code is not seen to state it. */
static uint64_t stated_length(const struct site *site)
{
	uint64_t length = length_in_memory(site);
	if (length == 0)
		length = length_in_register(site, 1);
	return length ? length : length_in_register(site, -1);
}

static char *describe_string(const struct site *site, uint64_t address)
{
	char buffer[MAX_STRING_BYTES];
	/* Without a file, nothing tells a string from the instructions among which it lies. */
	size_t size = site->data->symbols ? read_constant(site, address, buffer, sizeof(buffer)) : 0;
	if (size == 0)
		return NULL;
	const struct symbol *symbol = symbols_find(site->data->symbols, address);
	if (symbol && symbol->kind != SYMBOL_DATA)
		return NULL;
	bool is_counted = site->data->has_counted_strings;
	uint64_t length = is_counted ? stated_length(site) : strnlen(buffer, size);
	if (length < MIN_STRING_BYTES || length + !is_counted > size)
		return NULL;
	/* A table of numbers may begin like a string, but a named string ends where its symbol does. */
	if (symbol && !is_counted && address + length + 1 != symbol->start + symbol->size)
		return NULL;
	return constant_text_of_string(cursor_of(buffer, length));
}

/* Either text may be NULL. */
static void add_note(const struct site *site, const char *name, const char *value)
{
	if (!name && !value)
		return;
	_cleanup_free_ char *text =
		value ? xasprintf("%s%s= %s", name ? name : "", name ? " " : "", value) : xstrdup(name);
	vec_add(&site->code->operand_notes,
		{ site->steps.items[site->index].offset, catalog_string(site->catalog, text) });
}

static void note_memory(const struct site *site, const struct operand *operand, const struct register_values *registers)
{
	struct variable_access access = variable_access_find(site->data, operand, registers);
	bool is_pc_relative = operand->memory.is_pc_relative;
	_cleanup_free_ char *name = access.symbol && !is_pc_relative ? variable_access_text(&access) : NULL;
	_cleanup_free_ char *value = NULL;
	if (access.address && operand->kind == OPERAND_MEMORY)
		value = describe_number(site, operand, access.address);
	else if (access.address && (is_pc_relative || access.completes_page))
		value = describe_string(site, access.address);
	add_note(site, name, value);
}

/* Whether the register that the instruction sets is first used in a comparison. It then marks the end of an array, and
 * the symbol at that address is a neighbour's. */
static bool is_loop_bound(const struct site *site)
{
	uint64_t bound = site->steps.items[site->index].overwrites;
	for (size_t next = site->index + 1; next < MIN(site->steps.count, site->index + MAX_FOLLOWED_STEPS); next++) {
		const struct step *step = &site->steps.items[next];
		struct operands user;
		if (step->reads & bound && code_steps_operands(site->code, site->data, step->offset, &user) == 0)
			return site->code->isa->operation_of(&user) == OPERATION_COMPARE;
		if ((step->address_registers | step->overwrites) & bound)
			break;
	}
	return false;
}

/* A number may equal an address by chance, so it counts as one only at the very start of a symbol or a string. */
static void note_absolute_address(const struct site *site, uint64_t address)
{
	enum operation operation = site->code->isa->operation_of(&site->operands);
	bool is_passed = operation == OPERATION_COPY || operation == OPERATION_PUSH;
	if (!is_passed && operation != OPERATION_ADD)
		return;
	const struct symbol *symbol = symbols_find(site->data->symbols, address);
	if (symbol && (symbol->start != address || (operation == OPERATION_COPY && is_loop_bound(site))))
		return;
	char before = 0;
	bool may_be_string = symbol || (read_constant(site, address - 1, &before, 1) == 1 && before == '\0');
	_cleanup_free_ char *name = symbol ? symbol_display_name(symbol) : NULL;
	_cleanup_free_ char *value = is_passed && may_be_string ? describe_string(site, address) : NULL;
	add_note(site, name, value);
}

/* JIT compilers, and gcc for some processors, build a float in a general register. */
static void note_float_bits(const struct site *site, const struct operand *operand)
{
	const struct operand *destination = &site->operands.items[0];
	struct lanes lanes;
	if (site->code->isa->operation_of(&site->operands) != OPERATION_COPY || destination->kind != OPERAND_REGISTER)
		return;
	if (!find_type(site, operand, &lanes) || lanes.type != ELEMENT_FLOAT || lanes.bytes > destination->reg.bytes)
		return;
	struct cursor bytes = cursor_of(&operand->immediate, MIN(destination->reg.bytes, sizeof(operand->immediate)));
	_cleanup_free_ char *value = constant_text_of_number(bytes, lanes);
	add_note(site, NULL, value);
}

static void note_called_register(const struct site *site, const struct operand_register *reg,
				 const struct register_values *registers)
{
	if (!is_tracked(reg))
		return;
	const struct register_value *value = &registers->of[reg->dwarf_number];
	if (!value->is_known || value->varies || !value->anchor ||
	    value->value != (value->is_imported ? 0 : value->anchor))
		return;
	const struct symbol *symbol = symbols_find(site->data->symbols, value->anchor);
	if (!symbol || symbol->start != value->anchor)
		return;
	_cleanup_free_ char *name = variable_access_text(&(struct variable_access){ symbol, true });
	add_note(site, name, NULL);
}

static bool uses_known_address(const struct step *step, const struct register_values *registers)
{
	for (unsigned left = step->address_registers; left; left &= left - 1) {
		const struct register_value *value = &registers->of[__builtin_ctz(left)];
		if (value->is_known && value->anchor)
			return true;
	}
	return false;
}

static void note_step(void *context, size_t index, const struct register_values *registers)
{
	struct site *site = context;
	const struct step *step = &site->steps.items[index];
	if (!step->has_operand_of_note && !uses_known_address(step, registers))
		return;
	if (step->constant.is_page)
		return;
	site->index = index;
	if (code_steps_operands(site->code, site->data, step->offset, &site->operands) < 0)
		return;
	for (size_t i = 0; i < site->operands.count; i++) {
		const struct operand *operand = &site->operands.items[i];
		if (operand->kind == OPERAND_MEMORY || operand->kind == OPERAND_ADDRESS)
			note_memory(site, operand, registers);
		else if (operand->kind == OPERAND_IMMEDIATE && is_absolute_address(site->data, operand->immediate))
			note_absolute_address(site, operand->immediate);
		else if (operand->kind == OPERAND_IMMEDIATE)
			note_float_bits(site, operand);
		else if (step->flow == FLOW_CALL || step->flow == FLOW_JUMP)
			note_called_register(site, &operand->reg, registers);
	}
}

void operand_notes_add(struct catalog *catalog, struct code *code, const struct program_data *data)
{
	struct site site = { catalog, code, data };
	bool should_track = code_steps_make(code, data, &site.steps);
	register_values_visit(&site.steps, data->symbols, should_track, note_step, &site);
	vec_free(&site.steps);
}
