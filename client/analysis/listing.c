#include "client/analysis/listing.h"

#include "client/analysis/boundaries.h"
#include "client/analysis/regions.h"

#define DATA_BYTES_PER_LINE 8

/* A line before it is formatted. */
struct piece {
	uint32_t offset, length;
	bool is_data;
	const struct tally *tally;
};

typedef VEC(struct piece) piece_vec;

static void cut_into_pieces(const struct summary *summary, uint32_t code_index, piece_vec *pieces)
{
	const Hotasm__Code *code = summary->profile->data->codes[code_index];
	struct region whole = regions_whole(summary, code_index);
	const struct spot *spot = summary->spots.items + whole.first_spot, *spots_end = spot + whole.spot_count;
	_cleanup_free_ uint8_t *lengths = boundaries_find(code, spot, whole.spot_count);

	for (uint32_t offset = 0, size = (uint32_t)MIN(code->size, code->data.len); offset < size;) {
		struct piece piece = { offset, lengths[offset], lengths[offset] == 0, NULL };
		if (spot < spots_end && spot->offset == offset)
			piece.tally = spot++->tally;
		uint32_t limit = MIN(spot < spots_end ? spot->offset : size, size);
		while (piece.is_data && piece.length < DATA_BYTES_PER_LINE && offset + piece.length < limit &&
		       lengths[offset + piece.length] == 0)
			piece.length++;
		vec_add(pieces, piece);
		offset += piece.length;
	}
}

static char *format_data(struct cursor bytes)
{
	char text[16 + 5 * DATA_BYTES_PER_LINE] = ".byte  ";
	size_t length = strlen(text);
	for (uint8_t byte; cursor_read(&bytes, &byte) == 0;)
		length +=
			(size_t)snprintf(text + length, sizeof(text) - length, "0x%02x%s", byte, bytes.left ? "," : "");
	return xstrdup(text);
}

static char *describe_operand(const struct profile *profile, const Hotasm__Code *code, const struct decoded *decoded)
{
	uint64_t address = decoded->target ? decoded->target : decoded->reference;
	int64_t offset = (int64_t)(address - code->address);
	if (address == 0)
		return NULL;
	if (address - code->address < code->size)
		return xasprintf("%s+0x%" PRIx64, profile_method(profile, code->method),
				 (uint64_t)offset + code->entry_distance);
	size_t index = partition_point(code->target_offsets, code->n_target_offsets, *it < offset);
	if (index < code->n_target_offsets && code->target_offsets[index] == offset)
		return xstrdup(profile_string(profile, code->target_names[index]));
	return NULL;
}

static char *find_mark(const struct profile *profile, const Hotasm__Code *code, uint32_t offset)
{
	size_t index = partition_point(code->comment_offsets, code->n_comment_offsets, *it < offset);
	if (index < code->n_comment_offsets && code->comment_offsets[index] == offset)
		return xstrdup(profile_string(profile, code->comment_texts[index]));
	return NULL;
}

static struct instruction format_piece(const struct summary *summary, const Hotasm__Code *code,
				       const struct piece *piece)
{
	struct instruction instruction = { code->address + piece->offset, 0,
					   cursor_of(code->data.data + piece->offset, piece->length), piece->tally };
	size_t below = partition_point(code->line_offsets, code->n_line_offsets, *it <= piece->offset);
	instruction.frame = below ? code->line_frames[below - 1] : 0;
	instruction.mark = find_mark(summary->profile, code, piece->offset);

	enum disasm_mode mode = code->is_32_bit ? DISASM_32_BIT : DISASM_64_BIT;
	struct decoded decoded;
	char text[256];
	if (piece->is_data || disasm_decode(mode, instruction.bytes, instruction.address, &decoded) < 0 ||
	    disasm_format(mode, summary->view->syntax, instruction.bytes, instruction.address, text, sizeof(text)) <
		    0) {
		instruction.bytes.left = MIN(instruction.bytes.left, DATA_BYTES_PER_LINE);
		instruction.text = format_data(instruction.bytes);
		instruction.operand = piece->tally ? xstrdup("an instruction that hotasm cannot decode") : NULL;
		return instruction;
	}
	instruction.text = xstrdup(text);
	instruction.operand = describe_operand(summary->profile, code, &decoded);
	if (decoded.flow == FLOW_BRANCH || decoded.flow == FLOW_JUMP)
		instruction.target = decoded.target;
	return instruction;
}

static bool is_context(const Hotasm__Code *code, const struct piece *piece)
{
	/* In a fragment, bytes that were not decoded are most likely code, and tell a reader nothing. */
	return !piece->tally && !(piece->is_data && code->layout == HOTASM__CODE__LAYOUT__FRAGMENT);
}

void listing_make(const struct summary *summary, const struct region *region, struct listing *ret)
{
	const Hotasm__Code *code = summary->profile->data->codes[region->code];
	_cleanup_vec_ piece_vec pieces = { 0 };
	cut_into_pieces(summary, region->code, &pieces);
	size_t first = vec_partition_point(&pieces, it->offset < region->start);
	size_t end = vec_partition_point(&pieces, it->offset < region->end);
	for (uint64_t n = summary->view->context_lines;
	     n > 0 && first > 0 && is_context(code, &pieces.items[first - 1]); n--)
		first--;
	for (uint64_t n = summary->view->context_lines;
	     n > 0 && end < pieces.count && is_context(code, &pieces.items[end]); n--)
		end++;

	*ret = (struct listing){ code };
	for (size_t i = first; i < end; i++)
		if (pieces.items[i].tally || !region->is_sparse)
			vec_add(&ret->instructions, format_piece(summary, code, &pieces.items[i]));
}

void listing_clear(struct listing *listing)
{
	vec_foreach(instruction, &listing->instructions) {
		free(instruction->text);
		free(instruction->mark);
		free(instruction->operand);
	}
	vec_free(&listing->instructions);
}

ssize_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t index = vec_partition_point(&listing->instructions, it->address < address);
	return index < listing->instructions.count && listing->instructions.items[index].address == address
		       ? (ssize_t)index
		       : -1;
}

char *instruction_comment(const struct instruction *instruction)
{
	const char *mark = instruction->mark, *operand = instruction->operand;
	return xasprintf("%s%s%s", mark ? mark : "", mark && operand ? "; " : "", operand ? operand : "");
}
