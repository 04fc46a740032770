#include "elf/variables/variable_notes.h"

#include "common/map.h"
#include "elf/variables/variable_table.h"
#include "elf/variables/variable_type.h"

/* Each operand is compared with every open span. A function that has more at once gets no notes from there on. */
#define MAX_OPEN_SPANS 2048
/* A variable with a longer name is not named. */
#define MAX_VARIABLE_NAME_BYTES 128
#define NOTE_BYTES (2 * MAX_VARIABLE_NAME_BYTES + 64)
/* An operand has up to two registers, in its address. */
#define MAX_REGISTER_USES (2 * MAX_OPERANDS)

struct annotator {
	struct debug_info *info;
	const struct variable_query *query;
	struct variable_table table;
	size_t next_span;
	VEC(struct variable_span) open; /* the spans that may cover the instruction or the next */
	struct map part_names;          /* owned strings, by variable and size, and by offset */
	bool has_usual_frame;
	int32_t usual_frame_bytes;

	uint64_t vaddr; /* of the instruction */
	struct operands operands;
};

/* The bytes of a variable that an operand may stand for. */
struct match {
	const struct variable_span *span;
	struct variable *variable;
	uint64_t offset, bytes;
	bool is_exact; /* the operand is as large as the place */
};

/* All that one instruction does with a register. */
struct register_use {
	struct operand_register reg;
	uint16_t read_bytes, written_bytes;
};

static bool is_stack_pointer(const struct isa *isa, int dwarf_number)
{
	return dwarf_number == isa->stack_pointer;
}

static bool is_vector(const struct isa *isa, const struct operand_register *reg)
{
	return reg->bytes > isa->pointer_bytes;
}

static bool covers(const struct variable_span *span, uint64_t vaddr)
{
	return span->start <= vaddr && vaddr < span->end;
}

/* Starts a match with a span's variable, and gives the size of the span's place; 0 if the variable cannot be named. */
static uint64_t begin_match(struct annotator *annotator, const struct variable_span *span, struct match *ret)
{
	struct variable *variable = &annotator->table.variables.items[span->variable];
	variable_describe(variable);
	*ret = (struct match){ span, variable, span->place.part_offset };
	if (!variable->name || !variable->name[0] ||
	    strnlen(variable->name, MAX_VARIABLE_NAME_BYTES) == MAX_VARIABLE_NAME_BYTES)
		return 0;
	return span->place.part_bytes ? span->place.part_bytes : variable->bytes;
}

/* C and C++ keep such names for libraries, and for what the compiler makes up, as in a range-based for. */
static bool is_reserved(const char *name)
{
	return name[0] == '_' && name[1] == '_';
}

/* The later rules prefer the variable that the code is busy with, and make the choice the same on every run. */
static bool is_better(const struct match *match, const struct match *best)
{
	if (!best->variable)
		return true;
	const struct variable *a = match->variable, *b = best->variable;
	if (is_reserved(a->name) != is_reserved(b->name))
		return is_reserved(b->name);
	if (a->inline_depth != b->inline_depth)
		return a->inline_depth < b->inline_depth;
	if (match->is_exact != best->is_exact)
		return match->is_exact;
	if (a->scope_depth != b->scope_depth)
		return a->scope_depth > b->scope_depth;
	return a > b;
}

static const char *name_of(struct annotator *annotator, const struct match *match)
{
	if (!match->variable)
		return NULL;
	if (match->offset == 0 && match->bytes >= match->variable->bytes)
		return match->variable->name;
	uint64_t key = (uint64_t)match->span->variable << 32 | (uint32_t)match->bytes;
	char *name = map_get_pointer(&annotator->part_names, key, match->offset);
	if (!name) {
		name = variable_type_name_part(&match->variable->die, match->variable->name, match->offset,
					       match->bytes, &annotator->table.steps_left);
		map_put_pointer(&annotator->part_names, key, match->offset, name);
	}
	return name;
}

static void add_note(const struct annotator *annotator, const char *text)
{
	const struct variable_query *query = annotator->query;
	query->add_note(query->context, (uint32_t)(annotator->vaddr - query->code.vaddr), text);
}

/* Whether the instruction copies one register to another, or sets one to a constant. */
static bool is_copy_or_constant(const struct operands *operands)
{
	for (size_t i = 0; i < operands->count; i++)
		if (operands->items[i].kind != OPERAND_REGISTER || (operands->items[i].is_read && !operands->is_move))
			return false;
	return true;
}

/* Whether an operand is still a variable that fills only its low bytes. A 32-bit index is used as 64 bits, and a scalar
 * is copied with its whole vector register; but a vector is not its first element, nor a word its low byte. */
static bool may_be_wider(const struct annotator *annotator, const struct register_use *use, uint64_t place_bytes,
			 bool is_written)
{
	const struct operands *operands = &annotator->operands;
	if (is_vector(annotator->query->isa, &use->reg))
		return use->reg.bytes <= 16 && is_copy_or_constant(operands);
	return place_bytes >= 4 || (is_written && (operands->is_move || is_copy_or_constant(operands)));
}

static const char *name_register(struct annotator *annotator, const struct register_use *use, bool is_written)
{
	uint64_t vaddr = annotator->vaddr + (is_written ? annotator->operands.length : 0);
	uint64_t bytes = is_written ? use->written_bytes : use->read_bytes;
	struct match best = { 0 }, match;
	if (bytes == 0)
		return NULL;
	vec_foreach(span, &annotator->open) {
		if (span->place.dwarf_number != use->reg.dwarf_number || span->place.kind != PLACE_REGISTER ||
		    !covers(span, vaddr))
			continue;
		uint64_t place_bytes = begin_match(annotator, span, &match);
		if (place_bytes == 0 || (bytes > place_bytes && !may_be_wider(annotator, use, place_bytes, is_written)))
			continue;
		match.bytes = MIN(bytes, place_bytes);
		match.is_exact = bytes == place_bytes;
		if (is_better(&match, &best))
			best = match;
	}
	return name_of(annotator, &best);
}

static void note_register(struct annotator *annotator, const struct register_use *use)
{
	const char *before = name_register(annotator, use, false), *after = name_register(annotator, use, true);
	char text[NOTE_BYTES];
	if (before && after && !streq(before, after))
		snprintf(text, sizeof(text), "%s=%s (was %s)", use->reg.name, after, before);
	else if (before && !after && use->written_bytes > 0)
		snprintf(text, sizeof(text), "%s was %s", use->reg.name, before);
	else if (before || after)
		snprintf(text, sizeof(text), "%s=%s", use->reg.name, after ? after : before);
	else
		return;
	add_note(annotator, text);
}

static Dwarf *dwarf_of(void *info)
{
	return debug_info_dwarf(info);
}

/* The CFI row of a vaddr, if it gives the canonical frame address as that register plus a constant. */
static const struct cfi_row *row_based_on(const struct annotator *annotator, uint64_t vaddr, int dwarf_number)
{
	const struct isa *isa = annotator->query->isa;
	if (dwarf_number != isa->stack_pointer && dwarf_number != isa->frame_pointer)
		return NULL;
	const struct cfi_row *row = cfi_table_find(annotator->query->cfi, vaddr, dwarf_of, annotator->info);
	return row && !row->expressions && row->cfa_dwarf_number == dwarf_number ? row : NULL;
}

static struct cursor bytes_at(const struct variable_query *query, uint64_t vaddr)
{
	struct cursor bytes = query->bytes;
	return cursor_skip(&bytes, vaddr - query->code.vaddr) == 0 ? bytes : cursor_of(NULL, 0);
}

/* The size that the frame has for most of the code, by a majority vote of evenly spread addresses. */
static int32_t find_usual_frame_bytes(const struct annotator *annotator, int stack_pointer)
{
	enum {
		VOTES = 16
	};
	const struct line_query *code = &annotator->query->code;
	int32_t leader = 0;
	for (unsigned i = 0, lead = 0; i < VOTES; i++) {
		uint64_t vaddr = code->vaddr + (uint64_t)code->size * (2 * i + 1) / VOTES / 2;
		const struct cfi_row *row = row_based_on(annotator, vaddr, stack_pointer);
		if (!row)
			continue;
		if (lead == 0)
			leader = row->cfa_offset;
		lead = row->cfa_offset == leader ? lead + 1 : lead - 1;
	}
	return leader;
}

/* LLVM gives offsets from the stack pointer as it is between the prologue and the epilogue. They are wrong outside
 * that, and while arguments are pushed. */
static bool is_base_settled(struct annotator *annotator, int dwarf_number)
{
	if (!is_stack_pointer(annotator->query->isa, dwarf_number))
		return true;
	const struct cfi_row *row = row_based_on(annotator, annotator->vaddr, dwarf_number);
	if (!row)
		return true;
	if (!annotator->has_usual_frame)
		annotator->usual_frame_bytes = find_usual_frame_bytes(annotator, dwarf_number);
	annotator->has_usual_frame = true;
	return row->cfa_offset == annotator->usual_frame_bytes;
}

/* How far an address lies past the start of a place. Returns false if that is not known. */
static bool find_distance(struct annotator *annotator, const struct operand_memory *memory, const struct place *place,
			  uint64_t *ret)
{
	int base = memory->base.dwarf_number;
	*ret = (uint64_t)memory->displacement - (uint64_t)place->offset;
	if (place->kind == PLACE_MEMORY)
		return place->dwarf_number == base && is_base_settled(annotator, base);
	const struct cfi_row *row = place->kind == PLACE_FRAME ? row_based_on(annotator, annotator->vaddr, base) : NULL;
	if (row)
		*ret -= (uint64_t)row->cfa_offset;
	return row;
}

/* Whether two variables may take turns in one slot. Each then claims it for all of its scope. */
static bool are_rivals(const struct variable *a, const struct variable *b)
{
	return a->has_one_location && b->has_one_location && !streq(a->name, b->name) &&
	       a->inline_depth == b->inline_depth;
}

static const char *name_memory(struct annotator *annotator, const struct operand *operand)
{
	/* With an index, the displacement may lie outside the variable, so only its very start tells. */
	bool is_address = operand->kind == OPERAND_ADDRESS || operand->memory.index.name;
	uint64_t list_vaddr = annotator->vaddr + (operand->is_written ? annotator->operands.length : 0);
	struct match best = { 0 }, match;
	vec_foreach(span, &annotator->open) {
		uint64_t distance;
		if (span->place.kind == PLACE_REGISTER)
			continue;
		bool has_one_location = annotator->table.variables.items[span->variable].has_one_location;
		if (!covers(span, has_one_location ? annotator->vaddr : list_vaddr) ||
		    !find_distance(annotator, &operand->memory, &span->place, &distance) || distance > INT32_MAX)
			continue;
		uint64_t place_bytes = begin_match(annotator, span, &match);
		match.bytes = is_address ? place_bytes : operand->bytes;
		if (match.bytes == 0 || distance + match.bytes > place_bytes)
			continue;
		match.offset += distance;
		match.is_exact = match.bytes == place_bytes;
		if (best.variable && are_rivals(best.variable, match.variable))
			return NULL;
		if (is_better(&match, &best))
			best = match;
	}
	return name_of(annotator, &best);
}

static void note_memory(struct annotator *annotator, const struct operand *operand)
{
	const struct operand_memory *memory = &operand->memory;
	if (memory->segment || memory->base.dwarf_number == NO_DWARF_NUMBER)
		return;
	const char *name = name_memory(annotator, operand);
	if (!name)
		return;
	char text[NOTE_BYTES];
	annotator->query->isa->format_slot(memory->base.name, memory->displacement, text, sizeof(text));
	snprintf(text + strlen(text), sizeof(text) - strlen(text), "=%s", name);
	add_note(annotator, text);
}

/* Merges one mention of a register into the instruction's uses. Returns their new number. */
static size_t add_use(const struct isa *isa, struct register_use *uses, size_t count, struct register_use use)
{
	if (use.reg.dwarf_number == NO_DWARF_NUMBER || is_stack_pointer(isa, use.reg.dwarf_number))
		return count;
	for (size_t i = 0; i < count; i++) {
		if (uses[i].reg.dwarf_number != use.reg.dwarf_number)
			continue;
		uses[i].read_bytes = MAX(uses[i].read_bytes, use.read_bytes);
		uses[i].written_bytes = MAX(uses[i].written_bytes, use.written_bytes);
		return count;
	}
	uses[count] = use;
	return count + 1;
}

/* Whether the instruction pushes, pops, or otherwise builds or removes a frame. LLVM's ranges take no notice of the
 * registers that those save and restore. */
static bool changes_frame(const struct annotator *annotator)
{
	const struct isa *isa = annotator->query->isa;
	if (!(annotator->operands.overwrites & register_bit(isa->stack_pointer)))
		return false;
	struct decoded decoded;
	return isa->decode(bytes_at(annotator->query, annotator->vaddr), annotator->vaddr, &decoded) < 0 ||
	       decoded.flow != FLOW_CALL;
}

static void note_instruction(struct annotator *annotator)
{
	const struct isa *isa = annotator->query->isa;
	struct register_use uses[MAX_REGISTER_USES];
	size_t count = 0;
	for (size_t i = 0; i < annotator->operands.count; i++) {
		const struct operand *operand = &annotator->operands.items[i];
		if (operand->kind == OPERAND_REGISTER) {
			struct register_use use = { operand->reg, operand->is_read ? operand->bytes : 0,
						    operand->is_written ? operand->bytes : 0 };
			count = add_use(isa, uses, count, use);
		} else if (operand->kind != OPERAND_IMMEDIATE) {
			const struct operand_memory *memory = &operand->memory;
			note_memory(annotator, operand);
			count = add_use(isa, uses, count, (struct register_use){ memory->base, memory->base.bytes });
			count = add_use(isa, uses, count, (struct register_use){ memory->index, memory->index.bytes });
		}
	}
	if (changes_frame(annotator))
		return;
	for (size_t i = 0; i < count; i++)
		note_register(annotator, &uses[i]);
}

/* Closes the spans that end before the instruction, and opens those that begin by the next. */
static void update_open_spans(struct annotator *annotator)
{
	const struct variable_table *table = &annotator->table;
	uint64_t next = annotator->vaddr + annotator->operands.length;
	while (annotator->next_span < table->spans.count && table->spans.items[annotator->next_span].start <= next)
		vec_add(&annotator->open, table->spans.items[annotator->next_span++]);
	for (size_t i = annotator->open.count; i-- > 0;)
		if (annotator->open.items[i].end <= annotator->vaddr)
			annotator->open.items[i] = annotator->open.items[--annotator->open.count];
}

static void note_instructions(struct annotator *annotator)
{
	const struct variable_query *query = annotator->query;
	for (uint64_t offset = 0; offset < query->code.size; offset += annotator->operands.length) {
		annotator->vaddr = query->code.vaddr + offset;
		/* A window of a large function may start inside an instruction. */
		if (query->isa->operands(bytes_at(query, annotator->vaddr), annotator->vaddr, &annotator->operands) < 0)
			annotator->operands = (struct operands){ .length = 1 };
		update_open_spans(annotator);
		if (annotator->open.count > MAX_OPEN_SPANS)
			return;
		note_instruction(annotator);
	}
}

void variable_notes_read(struct debug_info *info, const struct variable_query *query)
{
	struct annotator annotator = { info, query };
	if (variable_table_read(info, &query->code, &annotator.table))
		note_instructions(&annotator);
	for (size_t i = 0; i < annotator.part_names.capacity; i++)
		free((char *)annotator.part_names.slots[i].value);
	map_clear(&annotator.part_names);
	vec_free(&annotator.open);
	variable_table_clear(&annotator.table);
}
