#include "client/render/html/listings_block.h"

#include "client/analysis/inlining/operation.h"
#include "client/render/html/columns.h"
#include "client/render/html/packed_column.h"

/* Addresses compress badly, so this stands in an instruction's text for that of its target. No text has a tab. */
#define TARGET_MARK "\t"

/* Which of the columns that most instructions have no value for have one for this. */
enum field {
	FIELD_JUMP = 1 << 0,
	FIELD_CALL = 1 << 1,
	FIELD_FRAME = 1 << 2, /* it differs from the instruction before's, as does FIELD_LOOP's */
	FIELD_BYTECODE = 1 << 3,
	FIELD_COMMENT = 1 << 4,
	FIELD_CALLEE = 1 << 5,
	FIELD_ANNOTATION = 1 << 6,
	FIELD_LOOP = 1 << 7,
	FIELD_GAP = 1 << 8,
};

struct listings_block {
	const struct summary *summary;
	const struct callee_names *names;
	struct lines_block *lines;
	json_t *codes;
	struct packed_column fields, gaps, jumps, frames, callees, loops;
	struct packed_texts forms, bytecodes, comments, annotations;
};

/* A code that is being added, and what its last instruction had. */
struct progress {
	uint32_t id;
	struct listing listing;
	struct loop_layout layout;
	uint32_t end, frame, loop;
};

struct listings_block *listings_block_new(const struct summary *summary, const struct callee_names *callees,
					  struct lines_block *lines)
{
	struct listings_block *block = xcalloc(1, sizeof(*block));
	*block = (struct listings_block){ summary, callees, lines, json_array() };
	return block;
}

/* An instruction's form is its length and its text, as in "2 jne \t". The one mostly follows from the other. */
static void add_form(struct listings_block *block, const struct instruction *instruction, bool is_jump_inside)
{
	char address[24] = "";
	if (is_jump_inside)
		snprintf(address, sizeof(address), " 0x%" PRIx64, instruction->target);
	bool is_marked = is_jump_inside && ends_with(instruction->text, address);
	size_t kept = strlen(instruction->text) - (is_marked ? strlen(address + 1) : 0);
	_cleanup_free_ char *form = xasprintf("%zu %.*s%s", instruction->bytes.left, (int)kept, instruction->text,
					      is_marked ? TARGET_MARK : "");
	packed_texts_add(&block->forms, form);
}

/* A comment is the whole name that it starts with, the short one, and the rest, with tabs between. One that
 * would only give a jump's offset in its own code is left out. */
static unsigned add_comment(struct listings_block *block, const struct instruction *instruction, bool is_jump_inside)
{
	const char *operand = instruction->operand;
	if (!operand || !operand[0] || (is_jump_inside && instruction->name))
		return 0;
	const char *name = instruction->name && starts_with(operand, instruction->name) ? instruction->name : "";
	_cleanup_free_ char *comment = xasprintf(
		"%s\t%s\t%s", name, *name ? short_names_get(block->summary->names, name) : "", operand + strlen(name));
	packed_texts_add(&block->comments, comment);
	return FIELD_COMMENT;
}

static unsigned add_text(struct packed_texts *column, const char *text, enum field field)
{
	if (text)
		packed_texts_add(column, text);
	return text ? field : 0;
}

static unsigned add_change(struct packed_column *column, uint32_t *last, uint32_t value, enum field field)
{
	if (value == *last)
		return 0;
	packed_add_signed(column, (int64_t)value - *last);
	*last = value;
	return field;
}

static void add_instruction(struct listings_block *block, struct progress *at, const struct instruction *instruction)
{
	const struct profile_code *code = at->listing.code;
	uint32_t offset = (uint32_t)(instruction->address - code->address);
	unsigned fields = add_change(&block->gaps, &at->end, offset, FIELD_GAP);
	at->end += (uint32_t)instruction->bytes.left;

	bool is_jump_inside = instruction->target && instruction->target - code->address < code->size;
	add_form(block, instruction, is_jump_inside);
	if (is_jump_inside) {
		packed_add_signed(&block->jumps, (int64_t)(instruction->target - instruction->address));
		fields |= FIELD_JUMP;
	}
	uint32_t callee = callee_names_method(block->names, code, instruction);
	if (callee != NO_METHOD) {
		packed_add(&block->callees, callee);
		fields |= FIELD_CALLEE;
	}

	_cleanup_free_ char *bytecode = operation_text(block->summary->profile, code, instruction);
	uint32_t loop = loop_layout_at(&at->layout, (struct profile_location){ at->id, offset });
	fields |= add_change(&block->frames, &at->frame, lines_block_frame(block->lines, instruction->frame),
			     FIELD_FRAME);
	fields |= add_change(&block->loops, &at->loop, loop, FIELD_LOOP);
	fields |= add_text(&block->bytecodes, bytecode, FIELD_BYTECODE);
	fields |= add_text(&block->annotations, instruction->annotation, FIELD_ANNOTATION);
	fields |= add_comment(block, instruction, is_jump_inside);
	packed_add(&block->fields, fields | (instruction->is_call ? FIELD_CALL : 0));
}

static json_t *make_loop(struct listings_block *block, const struct loop *loop)
{
	const struct {
		const char *key;
		uint32_t value;
	} figures[] = {
		{ "outer", loop->outer_number },
		{ "depth", loop->depth },
		{ "header", loop->header },
		{ "latch", loop->latch },
		{ "frame", lines_block_frame(block->lines, loop->frame) },
		{ "instructions", loop->instructions },
		{ "loads", loop->loads },
		{ "stores", loop->stores },
		{ "stackAccesses", loop->stack_accesses },
		{ "calls", loop->calls },
		{ "divisions", loop->divisions },
		{ "locked", loop->locked },
		{ "vectorBits", loop->vector_bits },
		{ "isScalable", loop->has_scalable_vectors },
	};
	json_t *object = json_pack("{sb sb sb}", "computesInVectors", loop->computes_in_vectors, "hasSideEntry",
				   loop->has_side_entry, "hasJumpTable", loop->has_jump_table);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_object_set_new(object, figures[i].key, json_count(figures[i].value));
	return object;
}

size_t listings_block_add(struct listings_block *block, uint32_t code, bool is_whole)
{
	struct progress at = { code };
	struct region region = regions_whole(block->summary, code);
	region.is_sparse = !is_whole;
	listing_make_without_call_costs(block->summary, &region, &at.listing);
	_cleanup_vec_ loop_vec loops = { 0 };
	if (is_whole)
		loops_of_code(block->summary, code, &loops, &at.layout);
	vec_foreach(instruction, &at.listing.instructions)
		add_instruction(block, &at, instruction);

	size_t count = at.listing.instructions.count;
	json_t *header =
		json_pack("{so so so sb}", "code", json_count(code), "address", json_address(at.listing.code->address),
			  "count", json_count(count), "isWhole", is_whole && !at.listing.code->whole);
	json_t *loop_list = column_new(header, "loops");
	vec_foreach(loop, &loops)
		json_array_append_new(loop_list, make_loop(block, loop));
	json_array_append_new(block->codes, header);
	loop_layout_clear(&at.layout);
	listing_clear(&at.listing);
	return count;
}

json_t *listings_block_finish(struct listings_block *block)
{
	json_t *result = json_pack("{so}", "codes", block->codes);
	packed_finish(&block->fields, result, "fields");
	packed_finish(&block->gaps, result, "gaps");
	packed_finish(&block->jumps, result, "jumps");
	packed_finish(&block->frames, result, "frames");
	packed_finish(&block->callees, result, "callees");
	packed_finish(&block->loops, result, "loops");
	packed_texts_finish(&block->forms, result, "forms");
	packed_texts_finish(&block->bytecodes, result, "bytecodes");
	packed_texts_finish(&block->comments, result, "comments");
	packed_texts_finish(&block->annotations, result, "annotations");
	free(block);
	return result;
}
