#include "client/analysis/alignment/fingerprint.h"

#include "client/analysis/names/stable_name.h"
#include "common/text.h"
#include "isa/traits.h"

/* No field of an object or slot of a stack frame lies this far from its base, so such a displacement is an address. */
#define LEAST_ADDRESS (4 * MIB)
/* The range of the immediates that can be a JIT's pointers. Smaller ones are far more often numbers. */
#define LEAST_POINTER (UINT64_C(1) << 31)
#define POINTER_LIMIT (UINT64_C(1) << 48)
/* A crafted profile can give every instruction one huge name. */
#define MAX_COMPARED_NAME_BYTES 1024

static void mix(uint64_t *hash, uint64_t value)
{
	*hash = hash_pair(*hash, value);
}

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strnlen(text, MAX_COMPARED_NAME_BYTES)) : 0;
}

char *fingerprint_function(const char *symbol)
{
	_cleanup_free_ char *name = xstrndup(symbol, text_cut_length(symbol, MAX_COMPARED_NAME_BYTES));
	char *offset = strrchr(name, '+');
	if (offset && starts_with(offset, "+0x"))
		*offset = '\0';
	if (ends_with(name, "@plt") || ends_with(name, "@got"))
		*strrchr(name, '@') = '\0';
	return stable_name(name);
}

static uint64_t hash_function(const char *symbol)
{
	_cleanup_free_ char *name = symbol ? fingerprint_function(symbol) : NULL;
	return hash_text(name);
}

static bool is_named(const struct operand_register *reg, const char *word, size_t length)
{
	return reg->name && strncmp(reg->name, word, length) == 0 && reg->name[length] == '\0';
}

static bool is_register(const struct operands *operands, const char *word, size_t length)
{
	for (const struct operand *operand = operands->items; operand < operands->items + operands->count; operand++) {
		if (operand->kind == OPERAND_REGISTER && is_named(&operand->reg, word, length))
			return true;
		if (operand->kind != OPERAND_MEMORY && operand->kind != OPERAND_ADDRESS)
			continue;
		if (is_named(&operand->memory.base, word, length) || is_named(&operand->memory.index, word, length))
			return true;
	}
	return false;
}

/* The words of an instruction's text that are neither numbers nor registers. Only the text has prefixes such as "lock",
 * and modes of rounding and masking. */
static uint64_t hash_words(const char *text, const struct operands *operands)
{
	uint64_t hash = 0;
	while (*text) {
		size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");
		if (length > 0 && text[0] >= 'a' && !is_register(operands, text, length))
			mix(&hash, hash_bytes(text, length));
		text += MAX(length, 1);
	}
	return hash;
}

/* The length of the first of a note's parts, which commas divide outside brackets and quotes. */
static size_t part_length(const char *note)
{
	size_t length = 0;
	bool is_quoted = false;
	for (int depth = 0; note[length] && (note[length] != ',' || depth > 0 || is_quoted); length++) {
		is_quoted ^= note[length] == '"';
		depth += (strchr("{[(", note[length]) != NULL) - (strchr("}])", note[length]) != NULL);
	}
	return length;
}

/* Of the value in a note such as "scale = 0.5, sum", or 0. */
static uint64_t hash_value(const char *note)
{
	const char *value = note ? strstr(note, "= ") : NULL;
	return value ? hash_bytes(value, part_length(value)) : 0;
}

/* Of the part of a JIT's note that says what an immediate points to, or 0. */
static uint64_t hash_pointee(const char *note)
{
	static const char *const kinds[] = { "class ", "method ", "profile of ", "object ", "\"" };
	while (note && *note) {
		size_t length = part_length(note);
		_cleanup_free_ char *part = xstrndup(note, length);
		bool is_pointee = ends_with(part, ".class");
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			is_pointee |= starts_with(part, kinds[i]);
		if (is_pointee)
			return hash_function(part);
		note += length + strspn(note + length, ", ");
	}
	return 0;
}

/* An instruction whose fingerprint is being taken. */
struct subject {
	const struct profile_code *code;
	const struct instruction *instruction;
	const char *note;
	struct decoded decoded;
	bool has_piece_of_address;
};

static void add_register(struct fingerprint *print, const struct operand_register *reg)
{
	mix(&print->operands, reg->bytes);
	mix(&print->registers, (uintptr_t)reg->name);
}

static void add_memory(struct fingerprint *print, const struct subject *subject, const struct operand_memory *memory)
{
	add_register(print, &memory->base);
	add_register(print, &memory->index);
	mix(&print->operands, memory->scale);
	bool has_fixed_addresses = !subject->code->path || subject->code->address == subject->code->file_address;
	bool is_absolute = !memory->base.name && !memory->index.name && !memory->segment;
	if (is_absolute || subject->has_piece_of_address ||
	    (has_fixed_addresses && memory->displacement >= (int64_t)LEAST_ADDRESS))
		return;
	mix(&print->operands, (uint64_t)memory->displacement);
}

static bool may_be_pointer(const struct subject *subject, uint64_t value)
{
	const struct profile_code *code = subject->code;
	if (!code->path)
		return value == subject->decoded.reference && value >= LEAST_POINTER && value < POINTER_LIMIT &&
		       value % code->isa->pointer_bytes == 0;
	/* A program at a fixed address has its data just above its code. Only strings are not aligned. */
	return code->address == code->file_address && value > code->address &&
	       value - code->address < LEAST_ADDRESS + code->file_offset &&
	       (value % sizeof(uint32_t) == 0 || (subject->note && strchr(subject->note, '"')));
}

static void add_immediate(struct fingerprint *print, const struct subject *subject, uint64_t value)
{
	bool is_jit = !subject->code->path, is_wide = value == subject->decoded.reference;
	uint64_t pointee = is_jit ? hash_pointee(subject->note) : 0;
	if (pointee)
		print->data_name = pointee;
	else if (subject->has_piece_of_address)
		return;
	else if (may_be_pointer(subject, value))
		print->pointer = value;
	else if (!is_wide || !subject->instruction->name)
		mix(&print->operands, value);
}

static void add_operands(struct fingerprint *print, const struct subject *subject, const struct operands *operands)
{
	print->is_register_copy = operands->is_move;
	for (const struct operand *operand = operands->items; operand < operands->items + operands->count; operand++) {
		mix(&print->operation, operand->kind);
		mix(&print->operands, (uint64_t)operand->bytes << 8 | operand->kind << 1 | operand->is_read);
		print->is_register_copy &= operand->kind == OPERAND_REGISTER;
		if (operand->kind == OPERAND_REGISTER)
			add_register(print, &operand->reg);
		else if (operand->kind == OPERAND_IMMEDIATE)
			add_immediate(print, subject, operand->immediate);
		else
			add_memory(print, subject, &operand->memory);

		/* A slot of the stack in place of a field is more than another name of a register. */
		struct instruction_traits traits;
		if (operand->kind == OPERAND_MEMORY &&
		    subject->code->isa->traits(subject->instruction->bytes, &traits) == 0)
			mix(&print->operands, traits.stack_pointer_accesses);
	}
}

static void add_destination(struct fingerprint *print, const struct subject *subject)
{
	const struct decoded *decoded = &subject->decoded;
	const char *name = subject->instruction->name;
	mix(&print->operands, decoded->flow);
	if (decoded->flow == FLOW_NEXT) {
		print->data_name = print->data_name ?: hash_text(name);
		print->data_value = hash_value(subject->note);
	} else if (decoded->flow == FLOW_CALL || decoded->target - subject->code->address >= subject->code->size) {
		mix(&print->operands, hash_function(name));
	}
}

struct fingerprint fingerprint_of(const struct profile *profile, const struct profile_code *code,
				  const struct instruction *instruction)
{
	_cleanup_free_ char *note =
		profile_code_operand_note(profile, code, (uint32_t)(instruction->address - code->address));
	struct subject subject = { code, instruction, note };
	struct operands operands;
	if (instruction->is_data || code->isa->decode(instruction->bytes, instruction->address, &subject.decoded) < 0 ||
	    code->isa->operands(instruction->bytes, instruction->address, &operands) < 0) {
		uint64_t hash = hash_text(instruction->text);
		return (struct fingerprint){ .mnemonic = hash, .operation = hash, .operands = hash, .shape = hash };
	}

	subject.has_piece_of_address =
		code->isa->has_piece_of_address &&
		code->isa->has_piece_of_address(code->bytes, code->address, instruction->address - code->address);

	struct fingerprint print = { .mnemonic = hash_words(instruction->text, &operands),
				     .operation = hash_text(operands.mnemonic),
				     .operands = operands.other_bits,
				     .flow = subject.decoded.flow };
	add_operands(&print, &subject, &operands);
	add_destination(&print, &subject);
	print.shape = hash_pair(print.mnemonic, print.operands);
	return print;
}

/* People choose such numbers, and linkers and allocators seldom do. */
static bool is_round(uint64_t number)
{
	return number % 1000 == 0 || (number & (number - 1)) == 0 ||
	       (number < LEAST_POINTER && number % (64 * KIB) == 0);
}

static bool are_known_to_differ(uint64_t a, uint64_t b)
{
	return a && b && a != b;
}

bool fingerprint_is_same(const struct fingerprint *a, const struct fingerprint *b)
{
	if (a->shape != b->shape || are_known_to_differ(a->data_value, b->data_value))
		return false;
	if (are_known_to_differ(a->pointer, b->pointer) && (is_round(a->pointer) || is_round(b->pointer)))
		return false;
	/* Compilers number the labels of their constants, so equal values outweigh different names. */
	return (a->data_value && b->data_value) || !are_known_to_differ(a->data_name, b->data_name);
}
